package launcher

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"github.com/ringmr/ringmr/net/wire"
)

// The examples that --help shows for a command.
func (runCommand) Help() string {
	return example("job.toml", "cluster.toml job.toml --set reducers=8 --overwrite", "cluster.toml job.toml --dry-run")
}
func (newCommand) Help() string        { return example("new wordlengths") }
func (unfinishedCommand) Help() string { return example("unfinished /project/results") }
func (clearCommand) Help() string      { return example("clear out/words") }
func (upCommand) Help() string         { return example("up cluster.toml") }
func (submitCommand) Help() string {
	return example("submit cluster.toml job.toml --set queue=genomes --wait")
}
func (statusCommand) Help() string {
	return example("status cluster.toml", "status cluster.toml 4 --json")
}
func (waitCommand) Help() string       { return example("wait cluster.toml 4") }
func (killCommand) Help() string       { return example("kill cluster.toml 4") }
func (drainCommand) Help() string      { return example("drain cluster.toml 'n[03-04]'") }
func (downCommand) Help() string       { return example("down cluster.toml") }
func (versionCommand) Help() string    { return example("version") }
func (completionCommand) Help() string { return example("completion >>~/.bashrc") }

func example(lines ...string) string {
	return "For example:\n\n  mrlaunch " + strings.Join(lines, "\n  mrlaunch ")
}

type versionCommand struct{}

func (versionCommand) run(s session) int {
	version := "(unknown)"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module {
				version = m.Version
			}
		}
	}
	fmt.Fprintf(s.stdout, "ringmr %s, protocol %s, %s %s/%s\n", version, wire.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return statusDone
}

type completionCommand struct{}

func (completionCommand) run(s session) int {
	if err := new(kongplete.InstallCompletions).BeforeApply(s.parsed); err != nil {
		s.console.Warn("%v", err)
		return statusFailed
	}
	return statusDone
}

// completeLine answers a shell that asks, and then exits. What run takes is offered without that word too.
func completeLine(parser *kong.Kong) {
	files := complete.PredictFiles("*")
	root, _ := kongplete.Command(parser, kongplete.WithPredictor("path", files)) // no other predictor is named
	root.Args, root.Flags = files, root.Sub["run"].GlobalFlags
	completer := complete.New(parser.Model.Name, root)
	if completer.Out = parser.Stdout; completer.Complete() {
		parser.Exit(statusDone)
	}
}
