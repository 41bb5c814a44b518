package launcher

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/launcher/scaffold"
)

type commandLine struct {
	Run runCommand `cmd:"" default:"withargs" help:"Run a job. The word run may be left out."`
	New newCommand `cmd:"" help:"Write a Go module with a job, its test and a job.toml."`
}

type newCommand struct {
	Dir    string `arg:"" type:"path" help:"The directory to make."`
	Source string `type:"path" placeholder:"CHECKOUT" help:"The checkout of ringmr to build on. Default: the one that this program was built from."`
}

func (c newCommand) run(out *console.Console) int {
	name, err := scaffold.Write(c.Dir, c.Source)
	if err != nil {
		out.Warn("%v", err)
		return statusUsage
	}
	out.Note("wrote %s; there, run\n  go test\n  CGO_ENABLED=0 go build\n  ./%s job.toml", c.Dir, name)
	return statusDone
}

type runCommand struct {
	Files     []string `arg:"" name:"file" help:"cluster.toml and job.toml, or job.toml alone to run on this machine."`
	Set       []string `sep:"none" placeholder:"KEY=VALUE" help:"Set a key of either file, such as reducers=8, memory=4GiB or args.gap=60."`
	Overwrite bool     `help:"Replace the output, if a job wrote all that it holds."`
	JSON      bool     `help:"Print the result to stdout as one JSON object."`
	Quiet     bool     `help:"Print nothing but warnings and errors."`
}

const description = `Runs a MapReduce job, on this machine or on the hosts of cluster.toml.

  mrlaunch job.toml
  mrlaunch cluster.toml job.toml --set reducers=8 --overwrite

Exit status: 0 done, 1 the job failed, 2 bad usage, configuration or paths, 75 stopped.

Jobs: `

func command(arguments []string, jobs []mr.Job, stdout *os.File) int {
	started := time.Now()
	var line commandLine
	parser := kong.Must(&line, kong.Name("mrlaunch"), kong.Writers(stdout, os.Stderr),
		kong.Description(description+strings.Join(jobNames(jobs), ", ")), kong.Help(printHelp))
	parsed, err := parser.Parse(arguments)
	if err == nil && len(line.Run.Files) > 2 {
		err = errors.New("too many files")
	}
	out := console.New(os.Stderr, line.Run.Quiet)
	if err == nil && parsed.Selected().Name == "new" {
		return line.New.run(out)
	}
	r := &run{runCommand: line.Run, console: out}
	if err != nil {
		r.JSON = slices.Contains(arguments, "--json")
		err = errors.Join(err, errors.New("usage: mrlaunch [cluster.toml] job.toml [flags], or mrlaunch new DIR; --help says more"))
	} else {
		ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
		defer stop()
		if err = r.run(ctx, jobs); err != nil && ctx.Err() != nil {
			r.stopped, err = true, errors.New("stopped by a signal; the output is as it was")
		}
	}
	return r.report(err, time.Since(started), stdout)
}

// printHelp adds the flags of run to the program's own help.
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	options.NoExpandSubcommands = true
	if err := kong.DefaultHelpPrinter(options, ctx); err != nil || ctx.Selected() != nil {
		return err
	}
	fmt.Fprintln(ctx.Stdout)
	run, err := kong.Trace(ctx.Kong, []string{"run"})
	if err != nil {
		return err
	}
	return kong.DefaultHelpPrinter(options, run)
}

// stopSignals leaves a hang-up ignored under nohup.
func stopSignals() []os.Signal {
	return slices.DeleteFunc([]os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGHUP}, signal.Ignored)
}

func jobNames(jobs []mr.Job) (names []string) {
	for _, job := range jobs {
		names = append(names, job.Name)
	}
	return names
}
