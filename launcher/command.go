package launcher

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/launcher/resume"
	"github.com/ringmr/ringmr/launcher/scaffold"
	"github.com/ringmr/ringmr/launcher/streaming"
)

type commandLine struct {
	Run        runCommand        `cmd:"" default:"withargs" help:"Run a job. The word run may be left out."`
	Streaming  struct{}          `cmd:"" help:"Run a job given by Hadoop Streaming's command line."`
	New        newCommand        `cmd:"" help:"Write a Go module with a job, its test and a job.toml."`
	Doctor     doctorCommand     `cmd:"" help:"Check the hosts, their disks and the network between them."`
	Tune       tuneCommand       `cmd:"" help:"Measure which settings suit the hosts, within about two minutes."`
	Report     reportCommand     `cmd:"" help:"Write a run's status page as one file, _report.html."`
	Logs       logsCommand       `cmd:"" help:"Print what a run's tasks logged, or the master of a standing cluster's job."`
	Rerun      rerunCommand      `cmd:"" help:"Run a task that failed again, alone and on this machine."`
	Version    versionCommand    `cmd:"" help:"Print the version."`
	Completion completionCommand `cmd:"" help:"Print what makes your shell complete commands and flags."`
	Unfinished unfinishedCommand `cmd:"" help:"List the work that stopped, failed or killed runs have left."`
	Clear      clearCommand      `cmd:"" help:"Remove such work."`

	Up     upCommand     `cmd:"" group:"standing" help:"Start the cluster, or make it what its file now says."`
	Submit submitCommand `cmd:"" group:"standing" help:"Give it a job, and print that one's number."`
	Status statusCommand `cmd:"" group:"standing" help:"Show its hosts, queues and jobs."`
	Wait   waitCommand   `cmd:"" group:"standing" help:"Wait for a job, and exit as it did."`
	Kill   killCommand   `cmd:"" group:"standing" help:"Stop a job, which saves its work."`
	Drain  drainCommand  `cmd:"" group:"standing" help:"Take hosts out as their tasks end."`
	Down   downCommand   `cmd:"" group:"standing" help:"Stop the cluster. Its jobs go on at the next up."`
}

// tool is a command that runs no job. It returns the exit status.
type tool interface {
	run(session) int
}

type session struct {
	console *console.Console
	stdout  io.Writer
	jobs    []mr.Job
	parsed  *kong.Context
}

type newCommand struct {
	Dir    string `arg:"" predictor:"path" type:"path" help:"The directory to make."`
	Source string `type:"path" placeholder:"CHECKOUT" help:"The checkout of ringmr to build on. Default: the one that this program was built from."`
}

func (c newCommand) run(s session) int {
	out := s.console
	name, err := scaffold.Write(c.Dir, c.Source)
	if err != nil {
		out.Warn("%v", err)
		return statusUsage
	}
	out.Note("wrote %s; there, run\n  go test\n  CGO_ENABLED=0 go build\n  ./%s job.toml", c.Dir, name)
	return statusDone
}

type runCommand struct {
	Files []string `arg:"" predictor:"path" name:"file" help:"cluster.toml and job.toml, or job.toml alone to run on this machine."`
	runFlags
}

type jobFlags struct {
	Set       []string `sep:"none" placeholder:"KEY=VALUE" help:"Set a key of either file, such as reducers=8, memory=4GiB or args.gap=60."`
	Overwrite bool     `help:"Replace the output, if a job wrote all that it holds."`
	resume.Choice
	SkipIfDone bool `help:"Succeed at once if this very job has made the output."`
}

type runFlags struct {
	jobFlags
	JSON   bool `help:"Print the result to stdout as one JSON object."`
	DryRun bool `help:"Show the hosts, stages and needs of the job, and run nothing."`
	NoPage bool `help:"Serve no status page."`
	Quiet  bool `help:"Print nothing but warnings and errors."`
}

const description = `Runs a MapReduce job, on this machine or on the hosts of cluster.toml.

  mrlaunch job.toml
  mrlaunch cluster.toml job.toml --set reducers=8 --overwrite

Exit status: 0 done, 1 the job failed, 2 bad usage, configuration or paths, 75 stopped.

Jobs: `

const usage = "usage: mrlaunch [cluster.toml] job.toml [flags]; --help says more"

// obey runs a command line, and returns the exit status.
func obey(arguments []string, jobs []mr.Job, stdout *os.File) int {
	started := time.Now()
	var line commandLine
	var load loader
	var parsed *kong.Context
	var err error
	if len(arguments) > 0 && arguments[0] == "streaming" {
		load, err = parseStreaming(arguments[1:], &line.Run.runFlags, stdout)
	} else {
		load, parsed, err = line.parse(arguments, jobs, stdout)
	}
	var chosen tool
	if parsed != nil {
		chosen, _ = parsed.Selected().Target.Interface().(tool)
	}
	r := &run{stdout: stdout, started: started, runFlags: line.Run.runFlags, console: console.New(os.Stderr, line.Run.Quiet)}
	switch {
	case err != nil:
		r.JSON = slices.Contains(arguments, "--json")
	case chosen != nil:
		return chosen.run(session{r.console, stdout, jobs, parsed})
	default:
		r.stopper = newStopper(r.console)
		err = r.run(load, jobs)
	}
	return r.report(err, time.Since(started), stdout)
}

func (line *commandLine) parse(arguments []string, jobs []mr.Job, stdout *os.File) (loader, *kong.Context, error) {
	if slices.Equal(arguments, []string{"help"}) {
		arguments = []string{"--help"}
	} else if slices.Equal(arguments, []string{"--version"}) {
		arguments = []string{"version"}
	}
	// Reflecting on all commands would take a twentieth of a small job's time.
	if len(arguments) > 0 && strings.ContainsAny(arguments[0], "./") && arguments[0][0] != '-' {
		if _, err := kong.Must(&line.Run, kong.NoDefaultHelp()).Parse(arguments); err == nil && len(line.Run.Files) <= 2 {
			return line.Run.load, nil, nil
		}
		line.Run = runCommand{}
	}
	parser := kong.Must(line, kong.Name("mrlaunch"), kong.Writers(stdout, os.Stderr),
		kong.Description(description+strings.Join(jobNames(jobs), ", ")), kong.Help(printHelp), kong.Groups{"standing": "A standing cluster, which several jobs share:"})
	completeLine(parser)
	parsed, err := parser.Parse(arguments)
	if err == nil && len(line.Run.Files) > 2 {
		err = errors.New("too many files")
	} else if err == nil && len(line.Run.Files) > 0 {
		err = mistypedCommand(parser, line.Run.Files[0])
	}
	if err != nil {
		return nil, nil, errors.Join(err, errors.New(usage))
	}
	return line.Run.load, parsed, nil
}

func (c *runCommand) load() (*config.Cluster, *config.Job, error) {
	files := append([]string{""}, c.Files...)
	return config.Load(files[len(files)-2], files[len(files)-1], c.Set)
}

// mistypedCommand takes a bare word that names no file for one.
func mistypedCommand(parser *kong.Kong, word string) error {
	if _, err := os.Stat(word); err == nil || strings.ContainsAny(word, "./") {
		return nil
	}
	var commands []string
	for _, c := range parser.Model.Children {
		commands = append(commands, c.Name)
	}
	return errors.New(config.Suggest(fmt.Sprintf("%q is neither a file nor a command", word), word, commands))
}

// parseStreaming takes an optional cluster.toml first, and mrlaunch's flags among Hadoop's.
func parseStreaming(arguments []string, flags *runFlags, stdout *os.File) (loader, error) {
	var inventory string
	if len(arguments) > 0 && strings.HasSuffix(arguments[0], ".toml") {
		inventory, arguments = arguments[0], arguments[1:]
	}
	line, own, err := streaming.Parse(arguments)
	if err == nil {
		_, err = kong.Must(flags, kong.Name("mrlaunch streaming [cluster.toml] OPTIONS"), kong.Writers(stdout, os.Stderr), kong.Description(streaming.Help)).Parse(own)
	}
	return func() (*config.Cluster, *config.Job, error) { return line.Load(inventory, flags.Set) }, err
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

func jobNames(jobs []mr.Job) (names []string) {
	for _, job := range jobs {
		names = append(names, job.Name)
	}
	return names
}
