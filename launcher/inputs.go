package launcher

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/launcher/config"
)

func listInputs(c *config.Job) (map[string][]input.File, error) {
	inputs := map[string][]input.File{}
	for _, name := range slices.Sorted(maps.Keys(c.Inputs)) {
		files, err := input.List(c.Inputs[name].Dir, c.Inputs[name].Entries)
		if missing, ok := errors.AsType[input.MissingError](err); ok {
			return nil, c.Blame(config.InputKey(name), describeMissing(missing))
		} else if err != nil {
			return nil, c.Blame(config.InputKey(name), err.Error())
		}
		inputs[name] = files
	}
	return inputs, nil
}

// describeMissing suggests a name for the first part of the path that is not there.
func describeMissing(missing input.MissingError) string {
	path := missing.Path
	entries, err := os.ReadDir(filepath.Dir(path))
	for err != nil && path != "/" {
		path = filepath.Dir(path)
		entries, err = os.ReadDir(filepath.Dir(path))
	}
	var names []string
	for _, entry := range entries {
		if !input.Hidden(entry.Name()) {
			names = append(names, entry.Name())
		}
	}
	return config.Suggest(missing.Error(), filepath.Base(path), names)
}
