package launcher

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/scaffold"
)

const module = scaffold.Module

// handOver lets the job's `program` take over mrlaunch's process. A user's program
// passes over that key, so that `go run . job.toml` never runs an older build.
func handOver(c *config.Job) error {
	if own, ok := debug.ReadBuildInfo(); c.Program == "" || !ok || own.Path != module+"/cmd/mrlaunch" {
		return nil
	}
	if _, err := os.Stat(c.Program); err != nil {
		return c.Blame("program", fmt.Sprintf("%v: make it with `go build`", err))
	}
	info, err := buildinfo.ReadFile(c.Program)
	if err != nil || info.Main.Path != module && !slices.ContainsFunc(info.Deps, func(m *debug.Module) bool { return m.Path == module }) {
		return c.Blame("program", c.Program+" is not a Go program built on "+module)
	}
	if info.Path == module+"/cmd/mrlaunch" {
		return nil
	}
	err = syscall.Exec(c.Program, append([]string{c.Program}, os.Args[1:]...), os.Environ())
	return c.Blame("program", fmt.Sprintf("cannot run %s: %v", c.Program, err))
}
