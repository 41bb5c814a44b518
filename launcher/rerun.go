package launcher

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/ringmr/ringmr/core/command"
	"github.com/ringmr/ringmr/core/commit"
	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/core/proc"
	"github.com/ringmr/ringmr/launcher/cluster"
	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/launcher/pool"
	"github.com/ringmr/ringmr/launcher/story"
	"github.com/ringmr/ringmr/rm/journal"
	"github.com/ringmr/ringmr/rm/master"
)

type rerunCommand struct {
	File string   `arg:"" predictor:"path" name:"job" help:"The job's file."`
	Set  []string `sep:"none" placeholder:"KEY=VALUE" help:"As for the run that failed."`
	taskChoice
	Profile string `type:"path" placeholder:"FILE" help:"Write a CPU profile, for go tool pprof."`
}

func (rerunCommand) Help() string {
	return "It takes the last task that failed, among those chosen. All runs in this one process, and nothing is kept. For example:\n\n  mrlaunch rerun job.toml\n  dlv exec ./myjobs -- rerun job.toml --stage 2 --task 17"
}

func (c rerunCommand) run(s session) int {
	r := &run{started: time.Now(), console: s.console, stopper: newStopper(s.console)}
	switch err := c.rerun(r, s.jobs); {
	case errors.Is(err, master.ErrOnly):
		s.console.Note("task %d of stage %d has succeeded this time", r.spec.Only.Task, r.spec.Only.Stage)
		return statusDone
	case err == nil:
		s.console.Warn("the job no longer has a stage %d", r.spec.Only.Stage)
	case r.launched:
		s.console.Warn("%v", err)
		return statusFailed
	default:
		s.console.Warn("%v", err)
	}
	return statusUsage
}

func (c rerunCommand) rerun(r *run, jobs []mr.Job) (err error) {
	job, err := r.configure(func() (*config.Cluster, *config.Job, error) { return config.Load("", c.File, c.Set) }, jobs)
	if err != nil {
		return err
	}
	only, traces, err := c.choose(r.config.Output)
	if err != nil {
		return err
	}
	past, err := journal.Read(traces.Journal)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "ringmr-rerun-")
	if err != nil {
		return err
	}
	defer proc.RemoveDir(dir)
	// A debugger may hold the task for any time.
	r.config.Output, r.config.Direct, r.config.Attempts, r.config.Protect = dir+"/out", false, 1, master.ProtectNever
	r.config.Settings.Timeout, r.config.Settings.TimeLimit, r.config.Settings.MaxFailed = math.MaxInt64, 0, 0
	if err := r.begin(job); err != nil {
		return err
	}
	defer r.output.Abort(false)
	if len(r.config.Shards.Entries) > 0 || !r.fingerprint.SameInput(past.Fingerprint) {
		return errors.New("the input is in `shards`, or is no longer that of the run: give the same --set as then")
	}
	if changed := r.fingerprint.Changes(past.Fingerprint); len(changed) > 0 {
		r.console.Warn("not as in the run: %s", strings.Join(changed, ", "))
	}
	if r.spec.Journal, err = journal.Create(r.output.Journal(), &journal.Past{}); err != nil {
		return err
	}
	defer r.spec.Journal.Close()
	r.spec.Past, r.spec.Only, r.spec.Log = borrow(past, only.Stage, traces.Dir, r.output.Dir()), &only, console.Escaping{To: os.Stderr}
	link, err := pool.InProcess(append(jobs, command.Job), dir)
	if err != nil {
		return err
	}
	if r.job, err = cluster.Connect(link, r.console, r.stopper.heed); err != nil {
		return err
	}
	defer r.job.Close(false)
	if c.Profile != "" {
		file, err := os.Create(c.Profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	return r.drive(r.stopper.stop, job)
}

func (c rerunCommand) choose(output string) (master.Only, commit.Traces, error) {
	told, traces, err := readStory(output)
	switch {
	case err != nil:
	case traces.Journal == "":
		err = fmt.Errorf("the last run on %s succeeded, and how it was cut into tasks is gone", output)
	default:
		err = c.check(told)
	}
	if err != nil || c.Stage > 0 && c.Task >= 0 {
		return master.Only{Stage: c.Stage, Task: c.Task}, traces, err
	}
	for _, a := range slices.Backward(told.Attempts) {
		if (a.State == story.Failed || a.State == story.Lost) && c.wants(a.Stage, a.Task) {
			return master.Only{Stage: a.Stage, Task: a.Task}, traces, nil
		}
	}
	return master.Only{}, traces, errors.New("no such task has failed: name any with both --stage and --task")
}

// borrow leaves of a past the stages before one, and how that one was cut. Saved map output is linked, and stays as it is.
func borrow(past *journal.Past, stage int, from, to string) *journal.Past {
	for id, s := range past.Stages {
		if id > stage {
			delete(past.Stages, id)
		} else if id == stage {
			s.Results, s.Finish = nil, nil
		}
		for _, result := range s.Results {
			if result.Files = nil; result.Saved != nil {
				_ = os.Symlink(filepath.Join(from, result.Saved.Name), filepath.Join(to, result.Saved.Name)) // or else its tasks run again
			}
		}
	}
	return past
}
