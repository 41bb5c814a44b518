package cluster

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/output"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm"
	"github.com/ringmr/ringmr/rm/master"
)

// Spec describes a job.
type Spec struct {
	Name      string
	Settings  task.Settings
	Inputs    map[string][]input.File
	SplitSize int64
	// Served is the files that hosts may read through this one.
	Served []input.File
	// Attempts is the directory that tasks write in, and Commit accepts their files.
	Attempts string
	Commit   func([]output.Staged) error
	// Log takes what tasks log and print.
	Log io.Writer
}

// Job is a job on a cluster. It belongs to one goroutine.
type Job struct {
	cluster *Cluster
	spec    Spec
	servers map[string]transport.Address

	manager    rm.Manager
	master     *master.Master
	byName     map[string]*host
	containers map[int]*host

	finish   *master.Finish
	fellBack bool
}

// Open gives the cluster its job.
func (c *Cluster) Open(spec Spec) *Job {
	j := &Job{
		cluster: c, spec: spec, master: master.New(spec.Name, spec.Inputs, spec.SplitSize, spec.Settings.Skips(), spec.Settings.Failures()),
		servers: map[string]transport.Address{"": c.own.Address}, byName: map[string]*host{}, containers: map[int]*host{},
	}
	for _, h := range c.workers {
		if j.byName[h.Name] = h; len(h.Shards) > 0 {
			j.servers[h.Name] = h.Address
		}
		j.manage(rm.NodeUp{Node: h.Name, Resources: rm.Resources{CPUs: h.Registered.CPUs, Memory: h.Registered.Memory}})
	}
	if len(c.workers) > 1 || c.workers[0] != c.own {
		c.own.link.Send(wire.Export{Files: spec.Served, Attempts: spec.Attempts})
	}
	return j
}

// Execute runs stages.
func (j *Job) Execute(ctx context.Context, stages []plan.Stage) (task.Outcome, error) {
	ticker := time.NewTicker(master.TickPeriod)
	defer ticker.Stop()
	j.finish = nil
	for j.step(master.Submit{Stages: stages}); j.finish == nil; {
		select {
		case e := <-j.cluster.events:
			j.handle(e)
		case <-ticker.C:
			j.step(master.Tick{})
			if p, running := j.master.Progress(); running {
				j.cluster.console.Progress(func() string {
					return fmt.Sprintf("%s: %.0f%%, %d of %d tasks %s", p.Stage, 100*p.Fraction, p.Done, p.Tasks, p.Status)
				})
			}
		case <-ctx.Done():
			return task.Outcome{}, context.Cause(ctx)
		}
	}
	return j.finish.Outcome, j.finish.Err
}

// Counters sums those of the work accepted so far.
func (j *Job) Counters() counter.Set { return j.master.Counters }

// Hosts is the number of hosts that work on the job.
func (j *Job) Hosts() int { return len(j.cluster.workers) }

// Close stops the cluster.
func (j *Job) Close() { j.cluster.stop(func(e event) { j.record(e) }) }

func (j *Job) handle(e event) {
	j.record(e)
	switch m := e.message.(type) {
	case nil:
		for _, action := range j.manager.Step(rm.NodeDown{Node: e.host.Name}) {
			if revoke, ok := action.(rm.Revoke); ok {
				j.step(master.Lost{Container: revoke.ID, Reason: e.gone})
			}
		}
	case wire.Exited:
		j.manage(rm.Release{Container: m.Container})
		j.step(master.Lost{Container: m.Container, Reason: m.Reason})
	case wire.Relay:
		j.step(master.Heard{Container: m.Container, Message: m.Message})
	}
}

// record passes on what is meant for the user.
func (j *Job) record(e event) {
	log := func(source, text string) {
		for line := range strings.Lines(text) {
			_, _ = fmt.Fprintf(j.spec.Log, "%s: %s\n", source, strings.TrimSuffix(line, "\n")) // the log keeps its error
		}
	}
	if printed, ok := e.message.(wire.Printed); ok {
		log(e.host.Name, printed.Text)
	}
	relay, _ := e.message.(wire.Relay)
	switch m := relay.Message.(type) {
	case wire.Logged:
		log(j.master.Describe(relay.Container, m.Attempt), m.Line)
	case wire.FellBack:
		if !j.fellBack {
			j.fellBack = true
			j.cluster.console.Warn("UDP does not get through from %s to %s: using TCP where it does not", e.host.Name, m.To)
		}
	}
}

func (j *Job) step(e master.Event) {
	for _, action := range j.master.Step(e) {
		switch a := action.(type) {
		case master.Ask:
			j.manage(a.Ask)
		case master.Send:
			j.containers[a.Container].link.Send(wire.Relay{Container: a.Container, Message: a.Message})
		case master.Commit:
			if err := j.spec.Commit(a.Files); err != nil {
				j.finish = &master.Finish{Err: err}
				return
			}
		case master.Finish:
			j.finish = &a
		}
	}
}

func (j *Job) manage(e rm.Event) {
	for _, action := range j.manager.Step(e) {
		grant, ok := action.(rm.Grant)
		if !ok {
			continue
		}
		h := j.byName[grant.Node]
		j.containers[grant.ID] = h
		h.link.Send(wire.Start{Container: grant.ID, CPUs: grant.CPUs, Memory: grant.Memory, Job: wire.Job{
			Name: j.spec.Name, Settings: j.spec.Settings, Attempts: j.spec.Attempts,
			AtLauncher: h == j.cluster.own, SeesOutput: h.SeesOutput, Servers: j.servers,
		}})
		j.step(master.Granted{Container: grant.Container})
	}
}
