package launcher

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ringmr/ringmr/core/command"
	"github.com/ringmr/ringmr/core/commit"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/launcher/cluster"
	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm/master"
)

// run takes one job from its files to its output.
type run struct {
	runFlags
	console   *console.Console
	inventory *config.Cluster
	config    *config.Job

	spec    cluster.Spec
	output  *commit.Transaction
	log     logFile
	cluster *cluster.Cluster
	job     *cluster.Job

	// launched means that a failure is no longer the fault of the configuration.
	launched, stopped bool
}

// loader reads a job's configuration.
type loader func() (*config.Cluster, *config.Job, error)

func (r *run) run(ctx context.Context, load loader, jobs []mr.Job) (err error) {
	if r.inventory, r.config, err = load(); err != nil {
		return err
	}
	if err := handOver(r.config); err != nil {
		return err
	}
	job, err := chooseJob(r.config, jobs)
	if err != nil {
		return err
	}
	if err := r.begin(job); err != nil {
		return err
	}
	err = r.drive(ctx, job)
	if r.job != nil {
		r.job.Close(err == nil)
	} else if r.cluster != nil {
		r.cluster.Close()
	}
	if err = errors.Join(r.blame(err), r.log.Close()); err == nil {
		err = r.output.Publish()
	}
	if err != nil && r.output.Abort() {
		err = fmt.Errorf("%w\nthe job's log is %s", err, r.output.Log())
	}
	return err
}

func chooseJob(c *config.Job, jobs []mr.Job) (mr.Job, error) {
	names := jobNames(jobs)
	switch i := slices.Index(names, c.Name); {
	case c.Commands != nil:
		return command.Job, nil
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
	options := commit.Options{
		Path: c.Output, Job: job.Name, Run: strings.ToLower(rand.Text()[:12]), Prefix: c.Prefix,
		Overwrite: r.Overwrite, Direct: c.Direct, Inputs: slices.Concat(append(slices.Collect(maps.Values(inputs)), shipped)...),
	}
	if c.Timestamp {
		options.Prefix += time.Now().UTC().Format("20060102T150405Z-")
	}
	if c.Direct && r.Overwrite {
		return c.Blame("direct", "a direct job adds to its output, so --overwrite does not go with it")
	}
	if r.output, err = commit.Begin(options); err != nil {
		return c.Blame("output", err.Error())
	}
	r.log.path = r.output.Log()
	r.spec = cluster.Spec{
		Name: job.Name, Inputs: inputs, SplitSize: c.SplitSize, MaxAttempts: c.Attempts, Output: r.output, Log: &r.log,
		Settings: c.Settings, Served: options.Inputs,
	}
	r.spec.Settings.Run, r.spec.Settings.Inputs = options.Run, slices.Sorted(maps.Keys(inputs))
	return nil
}

// drive runs the driver. Hosts are started at its first stage, so that its
// mistakes show before that, unless they must list shards first.
func (r *run) drive(ctx context.Context, job mr.Job) error {
	if len(r.config.Shards.Entries) > 0 {
		if err := r.startCluster(ctx); err != nil {
			return err
		}
		shards, err := r.cluster.Shards()
		if err != nil {
			return err
		}
		r.spec.Inputs[""] = append(r.spec.Inputs[""], shards...)
		if err := r.output.Protect(shards); err != nil {
			return r.config.Blame("output", err.Error())
		}
	}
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

func (r *run) startCluster(ctx context.Context) (err error) {
	survey := wire.Survey{Dir: r.config.Shards.Dir, Shards: r.config.Shards.Entries, Marker: r.output.Marker()}
	if files := r.output.Inputs; len(files) > 0 {
		survey.Input = &files[0]
	}
	r.cluster, err = cluster.Start(ctx, r.inventory, survey, r.console)
	r.launched = err != nil
	return err
}

// blame gives an error that a key caused the name of the key's file.
func (r *run) blame(err error) error {
	if refused, ok := errors.AsType[*cluster.RefusedError](err); ok && refused.Key == "shards" {
		return r.config.Blame(refused.Key, refused.Error())
	} else if ok {
		return r.inventory.Blame(refused.Key, refused.Error())
	}
	if bad, ok := errors.AsType[*task.KeyError](err); ok {
		return r.config.Blame(bad.Key, config.Suggest(bad.Problem, bad.Given, bad.Choices))
	}
	return err
}
