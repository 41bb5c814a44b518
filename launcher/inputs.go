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

func (r *run) listInputs() (map[string][]input.File, error) {
	c, inputs := r.config, map[string][]input.File{}
	for _, name := range slices.Sorted(maps.Keys(c.Inputs)) {
		files, err := input.List(c.Inputs[name].Dir, c.Inputs[name].Entries)
		if missing, ok := errors.AsType[input.MissingError](err); ok {
			return nil, c.Blame(config.InputKey(name), describeMissing(missing))
		} else if err != nil {
			return nil, c.Blame(config.InputKey(name), err.Error())
		}
		if inputs[name] = files; len(files) == 0 && len(c.Inputs[name].Entries) > 0 {
			r.console.Warn("%s has no files; names that start with _ or . are passed over", config.InputKey(name))
		}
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
