package launcher

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/ringmr/ringmr/bench/tuner"
	"github.com/ringmr/ringmr/core/proc"
	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/standing"
	"github.com/ringmr/ringmr/launcher/story"
)

type tuneCommand struct {
	Cluster string        `arg:"" predictor:"path" optional:"" help:"The cluster's file. Default: the allocation, or this machine."`
	Set     []string      `sep:"none" placeholder:"KEY=VALUE" help:"Set a key of that file."`
	Time    time.Duration `default:"90s" help:"After this, it starts on no further key."`
	JSON    bool          `help:"Print what was measured to stdout as one JSON object."`
}

func (tuneCommand) Help() string {
	return "It prints the TOML to keep. Nothing else should run on the hosts meanwhile. " + example("tune cluster.toml")
}

func (c tuneCommand) run(s session) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	outcomes, err := c.tune(ctx, s)
	if ctx.Err() != nil {
		err = errors.New("it was stopped")
	}
	return show(onCluster{JSON: c.JSON}, s, err, map[string][]tuner.Outcome{"outcomes": outcomes}, func() { printTuned(s.stdout, outcomes) })
}

func (c tuneCommand) tune(ctx context.Context, s session) ([]tuner.Outcome, error) {
	if _, err := config.LoadCluster(c.Cluster, c.Set); err != nil {
		return nil, err
	}
	// The directory that jobs are started from is likelier to be shared than $TMPDIR.
	dir, err := os.MkdirTemp(".", ".ringmr-tune-")
	if err != nil {
		return nil, standing.RefusedError{Problem: "it needs a directory to write in: " + err.Error()}
	}
	defer proc.RemoveDir(dir)
	first, err := c.runJob(ctx, dir, []string{"job=" + tuner.Job.Name, "args.records=1", "reducers=1"})
	if err != nil {
		return nil, err
	}
	cluster := tuner.Cluster{Hosts: len(first.Hosts), Note: s.console.Note, Run: func(settings []string) (float64, error) {
		told, err := c.runJob(ctx, dir, settings)
		if err != nil {
			return 0, err
		}
		_, seconds := told.Time()
		return seconds, nil
	}}
	for _, h := range first.Hosts {
		cluster.Threads += h.CPUs
	}
	return cluster.Tune(c.Time)
}

// runJob gives each run a process, as a user would.
func (c tuneCommand) runJob(ctx context.Context, dir string, settings []string) (*story.Story, error) {
	output := filepath.Join(dir, "out")
	cmd := exec.CommandContext(ctx, "/proc/self/exe", "run", "--quiet", "--overwrite", "--restart", "--set=output="+output)
	for _, setting := range slices.Concat(c.Set, settings) {
		cmd.Args = append(cmd.Args, "--set="+setting)
	}
	cmd.Args = append(cmd.Args, "--", cmp.Or(c.Cluster, os.DevNull), os.DevNull)
	cmd.Args[0] = os.Args[0]
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if printed, err := cmd.CombinedOutput(); err != nil {
		return nil, errors.Join(fmt.Errorf("a trial failed: %w", err), errors.New(string(bytes.TrimSpace(printed))))
	}
	told, _, err := readStory(output)
	return told, err
}

func printTuned(out io.Writer, outcomes []tuner.Outcome) {
	var top, table []string
	for _, o := range outcomes {
		switch {
		case len(o.Keep) > 0:
			fmt.Fprintf(out, "# %s: %.2f s in place of %.2f s, a gain of %.0f%%\n", o.Work, o.After, o.Before, 100*(1-o.After/o.Before))
		case o.Before > 0:
			fmt.Fprintf(out, "# %s: %.2f s, which no other value beat\n", o.Work, o.Before)
		}
		if len(o.Untried) > 0 {
			fmt.Fprintf(out, "# %s: not tried, for lack of --time: %s\n", o.Work, strings.Join(o.Untried, ", "))
		}
		for _, setting := range o.Keep {
			key, value, _ := strings.Cut(setting, "=")
			if _, err := strconv.Atoi(value); err != nil {
				value = strconv.Quote(value)
			}
			if key, nested := strings.CutPrefix(key, "tuning."); nested {
				table = append(table, key+" = "+value)
			} else {
				top = append(top, key+" = "+value+" # goes above any table")
			}
		}
	}
	if len(table) > 0 {
		top = slices.Concat(top, []string{"[tuning]"}, table)
	}
	if len(top) > 0 {
		fmt.Fprintf(out, "# Merge these into the cluster's file, which can have only one [tuning]:\n%s\n", strings.Join(top, "\n"))
	} else if outcomes[0].Before > 0 {
		fmt.Fprintln(out, "# Keep the settings as they are.")
	}
}
