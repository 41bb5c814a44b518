package launcher

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ringmr/ringmr/bench/tuner"
	"github.com/ringmr/ringmr/core/command"
	"github.com/ringmr/ringmr/core/commit"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/launcher/cluster"
	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/launcher/pool"
	"github.com/ringmr/ringmr/launcher/resume"
	"github.com/ringmr/ringmr/launcher/starter"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/node"
	"github.com/ringmr/ringmr/rm/journal"
	"github.com/ringmr/ringmr/rm/master"
)

// run takes one job from its files to its output.
type run struct {
	runFlags
	console   *console.Console
	inventory *config.Cluster
	config    *config.Job

	spec      cluster.Spec
	output    *commit.Transaction
	log       logFile
	placement pool.Options
	pool      *pool.Pool // nil on a standing cluster
	job       *cluster.Job
	summary   cluster.Summary
	stopper   *stopper
	stdout    io.Writer
	dryRun    *dryRun
	closePage func()
	// predecessor means that an earlier master of the job may not have ended yet.
	predecessor bool

	// launched means that a failure is no longer the fault of the configuration.
	launched, stopped bool
	// skipped means that the output was there already.
	skipped     bool
	fingerprint resume.Fingerprint
	head        journal.Head
	started     time.Time
}

// loader reads a job's configuration.
type loader func() (*config.Cluster, *config.Job, error)

// configure reads the files and returns their job, unless it hands over to another program.
func (r *run) configure(load loader, jobs []mr.Job) (job mr.Job, err error) {
	if r.inventory, r.config, err = load(); err != nil {
		return job, err
	}
	if err := handOver(r.config); err != nil {
		return job, err
	}
	return chooseJob(r.config, jobs)
}

func (r *run) run(load loader, jobs []mr.Job) (err error) {
	job, err := r.configure(load, jobs)
	if err != nil {
		return err
	}
	var scheduler starter.Scheduler
	if r.job == nil {
		if r.placement, scheduler, err = pool.Place(r.inventory); err != nil {
			return err
		}
	}
	if r.job == nil && scheduler == nil && !r.DryRun && !r.inventory.Listed {
		defer node.StartSpare()()
	}
	if err := r.begin(job); err != nil {
		return err
	}
	if scheduler != nil || r.job != nil {
		r.spec.Environment = os.Environ()
	}
	if scheduler != nil {
		go r.stopper.watchClock(scheduler)
	}
	if err = r.prepare(r.stopper.stop); err == nil && !r.skipped {
		err = r.drive(r.stopper.stop, job)
	}
	if r.DryRun {
		return r.endDryRun(err)
	}
	if err = errors.Join(r.blame(r.end(err)), r.log.Close()); err == nil && !r.skipped {
		err = r.publish()
	}
	return r.leave(err)
}

// end lets go of the hosts, after saving what it can if there is an error.
func (r *run) end(err error) error {
	if err != nil && r.placement.Sheltered && r.launched {
		// A scheduler may have killed the daemons a moment before it tells the launcher.
		select {
		case <-r.stopper.stop.Done():
		case <-time.After(time.Second):
		}
	}
	stop := &stopError{}
	if r.stopped = err != nil && errors.As(context.Cause(r.stopper.stop), &stop); r.stopped {
		err = stop
	}
	var running []string
	timedOut := stop.outOfTime && r.placement.Sheltered
	switch {
	case !r.job.Opened():
	case err == nil:
		err = r.job.Returned()
	case timedOut:
		running = r.job.Running()
		r.job.Halt(r.stopper.patience, err, cmp.Or(stop.left*2/3, master.HaltTime))
	default:
		r.job.Halt(r.stopper.patience, err, 0)
	}
	if r.closePage != nil {
		r.closePage()
	}
	if r.job != nil {
		r.summary = r.job.Close(err == nil)
	}
	if r.pool != nil {
		r.pool.Close()
	}
	if r.summary.Kept {
		r.head.Barren = 0
	} else if timedOut {
		r.head.Barren++
	}
	if timedOut && r.head.Barren >= maxBarren {
		r.stopped, r.launched = false, true
		return fmt.Errorf("%d allocations in a row have ended with nothing new to keep: ask for more time, or for shorter tasks with `split_size` or `reducers`\nstill running:\n%s",
			maxBarren, cmp.Or(strings.Join(running, "\n"), "the driver"))
	}
	return err
}

// maxBarren keeps a script that requeues itself from doing so for ever.
const maxBarren = 2

func (r *run) publish() error {
	// Each file was checked as it was read. A second look must not cost much of a job's time.
	const worthALook = 100 * time.Microsecond
	if files := r.spec.Served; len(files) < 1000 || time.Since(r.started) > time.Duration(len(files))*worthALook {
		for _, f := range files {
			if err := f.Unchanged(); err != nil {
				return err
			}
		}
	}
	if c := r.summary.Counters; c[counter.FailedTasks]+c[counter.SkippedRecords] > 0 {
		r.output.Fingerprint = r.fingerprint.Tolerating(r.spec.Settings)
	}
	if err := r.tell(nil); err != nil {
		return err
	}
	return r.output.Publish()
}

// leave clears up, but for what a later run can use, and says in err what that is.
func (r *run) leave(err error) error {
	if r.spec.Journal == nil {
		r.output.Abort(!r.skipped && !r.output.JustPublished && r.output.HasJournal())
		return err
	}
	defer r.spec.Journal.Close()
	if err == nil {
		return nil
	}
	if !r.stopped && r.launched && !errors.Is(err, master.ErrNoHosts) {
		r.head.Failure = err.Error()
	}
	_ = r.spec.Journal.Add(journal.Entry{Head: &r.head}, false) // Flush has the same error
	if flushErr := r.spec.Journal.Flush(); flushErr != nil && !errors.Is(err, flushErr) {
		err = errors.Join(err, flushErr)
	}
	past, readErr := journal.Read(r.output.Journal())
	tasks, took := 0, time.Duration(0)
	if readErr == nil {
		tasks, took = past.SavedWork()
	}
	told := r.summary.Story != nil && (tasks > 0 || !r.stopped) && r.tell(err) == nil
	r.output.Abort(told || tasks > 0 || readErr != nil || r.stopped && r.head.Barren > 0)
	switch saved := resume.Describe(tasks, took); {
	case tasks > 0 && r.stopped:
		err = fmt.Errorf("%w; the same command goes on from %s", err, saved)
	case tasks > 0:
		err = fmt.Errorf("%w\n--resume keeps what it can of %s; `mrlaunch clear` removes that", err, saved)
	case r.stopped:
		err = fmt.Errorf("%w; the output is as it was", err)
	}
	if _, missing := os.Stat(r.output.Log()); missing == nil {
		err = fmt.Errorf("%w\nthe job's log is %s", err, r.output.Log())
	}
	if told && !r.stopped {
		err = fmt.Errorf("%w\n`mrlaunch report OUTPUT`, `mrlaunch logs OUTPUT` and `mrlaunch rerun JOB.toml` tell more", err)
	}
	return err
}

func chooseJob(c *config.Job, jobs []mr.Job) (mr.Job, error) {
	names := jobNames(jobs)
	switch i := slices.Index(names, c.Name); {
	case c.Commands != nil:
		return command.Job, nil
	case c.Name == tuner.Job.Name:
		return tuner.Job, nil
	case i >= 0 && slices.Contains(names[i+1:], c.Name):
		return mr.Job{}, c.Blame("job", fmt.Sprintf("this program has two jobs named %q", c.Name))
	case i >= 0:
		return jobs[i], nil
	case c.Name != "" && c.Program != "":
		return mr.Job{}, c.Blame("job", config.Suggest(fmt.Sprintf("`program` has no job %q", c.Name), c.Name, names))
	case c.Name != "":
		return mr.Job{}, c.Blame("job", config.Suggest(fmt.Sprintf("there is no job %q", c.Name), c.Name, names))
	case len(jobs) == 1:
		return jobs[0], nil
	}
	return mr.Job{}, c.Blame("job", "this key must name one of "+strings.Join(names, ", ")+", unless the job has a `mapper` or a `reducer`")
}

// begin lists the input and claims the output.
func (r *run) begin(job mr.Job) error {
	c := r.config
	inputs, err := r.listInputs()
	if err != nil {
		return err
	}
	if c.Adapt != nil {
		if err := c.Adapt(inputs[""]); err != nil {
			return err
		}
	}
	var shipped []input.File
	if c.Commands != nil {
		if shipped, err = prepareCommands(c); err != nil {
			return err
		}
	}
	if r.fingerprint, err = resume.Take(job.Name, c); err != nil {
		return err
	}
	if len(c.Shards.Entries) == 0 {
		r.fingerprint.AddInputs(inputs)
	}
	options := commit.Options{
		Path: c.Output, Job: job.Name, Run: strings.ToLower(rand.Text()[:12]), Prefix: c.Prefix,
		MayBeDone: r.SkipIfDone, Waiting: noteWait(r.console),
		Overwrite: r.Overwrite, Direct: c.Direct, Inputs: slices.Concat(append(slices.Collect(maps.Values(inputs)), shipped)...),
	}
	if c.Timestamp {
		options.Prefix += time.Now().UTC().Format("20060102T150405Z-")
	}
	if c.Direct && r.Overwrite {
		return c.Blame("direct", "a direct job adds to its output, so --overwrite does not go with it")
	}
	if c.Direct && r.SkipIfDone {
		return c.Blame("direct", "a direct job leaves no manifest, so --skip-if-done does not go with it")
	} else if c.Direct {
		options.Wanted = r.fingerprint.Wanted
	}
	r.output, err = commit.Begin(options)
	for end := time.Now().Add(3 * wire.Lease); r.predecessor && errors.Is(err, commit.ErrBusy) && time.Now().Before(end); time.Sleep(time.Second) {
		r.output, err = commit.Begin(options)
	}
	if err != nil {
		return c.Blame("output", err.Error())
	}
	r.log.path = r.output.Log()
	r.spec = cluster.Spec{
		Name: job.Name, Inputs: inputs, SplitSize: c.SplitSize, MaxAttempts: c.Attempts, Output: r.output, Log: &r.log,
		Started: r.started, Speculate: c.Speculate, Protect: c.Protect,
		Settings: c.Settings, Served: options.Inputs,
	}
	r.spec.Settings.Run, r.spec.Settings.Inputs = options.Run, slices.Sorted(maps.Keys(inputs))
	return nil
}

// prepare completes the input, and decides what is kept of earlier runs. Hosts are started
// at the driver's first stage, so that its mistakes show before that, unless they must list shards.
func (r *run) prepare(ctx context.Context) (err error) {
	if len(r.config.Shards.Entries) > 0 {
		if err := r.connect(ctx); err != nil {
			return err
		}
		shards, err := r.job.Shards(ctx, r.config.Shards.Dir, r.config.Shards.Entries)
		if err != nil {
			return err
		}
		r.spec.Inputs[""], r.output.Inputs = append(r.spec.Inputs[""], shards...), slices.Concat(r.output.Inputs, shards)
		r.fingerprint.AddInputs(r.spec.Inputs)
	}
	r.output.Fingerprint = r.fingerprint.String()
	if r.skipped = (r.SkipIfDone || r.output.JustPublished) && !r.Restart && r.output.Done(r.output.Fingerprint, r.fingerprint.Tolerating(r.spec.Settings)); r.skipped {
		return nil
	}
	if r.SkipIfDone || r.output.JustPublished || len(r.config.Shards.Entries) > 0 {
		if err := r.output.Check(); err != nil && r.SkipIfDone {
			return r.config.Blame("output", "it is not what this job makes of this input, or has been changed since: "+err.Error())
		} else if err != nil {
			return r.config.Blame("output", err.Error())
		}
	}
	if r.DryRun {
		return nil
	}
	past, note, err := resume.Decide(r.output, journal.Head{Job: r.spec.Name, Fingerprint: r.fingerprint, Prefix: r.output.Prefix}, r.Choice)
	if err != nil {
		return r.config.Blame("output", err.Error())
	} else if note != "" {
		r.console.Note("%s", note)
	}
	if r.spec.Past, r.head = past, past.Head; len(past.Stages) == 0 {
		_ = os.Remove(r.output.Log()) // as a rule, there is none
	}
	_ = os.Remove(r.output.Events()) // likewise
	r.spec.Journal, err = resume.Open(r.output, past)
	return err
}

func (r *run) drive(ctx context.Context, job mr.Job) error {
	var bytes, unpacked int64
	for _, files := range r.spec.Inputs {
		for _, f := range files {
			bytes, unpacked = bytes+f.Size, unpacked+input.Span{File: f, End: f.Size}.Weight()
		}
	}
	if size := r.config.SplitSize; size > 0 && bytes/size > plan.MaxSplits {
		return r.config.Blame("split_size", fmt.Sprintf("it would cut the input into more than %d splits", plan.MaxSplits))
	}
	if r.config.Settings.Format.Kind == input.Names {
		unpacked = 0
	}
	r.spec.Settings.DefaultParts = plan.DefaultParts(unpacked)
	for {
		err := r.serveDriver(ctx, job)
		if !errors.Is(err, master.ErrStartOver) {
			return err
		}
		r.console.Warn("%v", err)
		if err := r.job.StartOver(); err != nil {
			return err
		}
	}
}

// blame gives an error that a key caused the name of the key's file.
func (r *run) blame(err error) error {
	if bad, ok := errors.AsType[*cluster.ShardsError](err); ok {
		return r.config.Blame("shards", bad.Error())
	}
	if refused, ok := errors.AsType[*pool.RefusedError](err); ok {
		return r.inventory.Blame(refused.Key, refused.Error())
	}
	if bad, ok := errors.AsType[*task.KeyError](err); ok {
		return r.config.Blame(bad.Key, config.Suggest(bad.Problem, bad.Given, bad.Choices))
	}
	return err
}
