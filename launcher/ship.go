package launcher

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/ringmr/ringmr/core/command"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/launcher/config"
)

// prepareCommands lists the files to ship, and puts the commands into the settings.
func prepareCommands(c *config.Job) (shipped []input.File, err error) {
	sources := map[string]string{}
	for _, s := range c.Files {
		files, err := input.ListAll(s.Path)
		if err != nil {
			return nil, c.Blame("files", err.Error())
		}
		for _, f := range files {
			below, _ := filepath.Rel(s.Path, f.Path)
			name := filepath.Join(s.Name, below)
			if other, taken := sources[name]; other == f.Path {
				continue
			} else if taken || !filepath.IsLocal(name) {
				return nil, c.Blame("files", fmt.Sprintf("%s cannot be called %s in a task's directory: give it another name, as in \"FILE#name\"", f.Path, name))
			}
			sources[name], shipped = f.Path, append(shipped, f)
			c.Commands.Files = append(c.Commands.Files, command.Shipped{
				File: f, Name: name, Unpack: s.Unpack && below == ".", Executable: s.Executable || unix.Access(f.Path, unix.X_OK) == nil,
			})
		}
	}
	c.Settings.Commands, err = c.Commands.Encode()
	return shipped, err
}
