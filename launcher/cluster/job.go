package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ringmr/ringmr/core/commit"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm"
	"github.com/ringmr/ringmr/rm/journal"
	"github.com/ringmr/ringmr/rm/master"
)

const maxLoggedRetries = 1000

// Spec describes a job.
type Spec struct {
	Name      string
	Settings  task.Settings
	Inputs    map[string][]input.File
	SplitSize int64
	// Served is the files that hosts may read through this one.
	Served []input.File
	// MaxAttempts is the `attempts` key.
	MaxAttempts int
	Speculate   bool
	Protect     master.Protection
	Output      *commit.Transaction
	// Journal holds Past so far.
	Journal *journal.Writer
	Past    *journal.Past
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

	finish                *master.Finish
	masterEnded, fellBack bool
	retries               []string
}

// Open gives the cluster its job.
func (c *Cluster) Open(spec Spec) *Job {
	j := &Job{
		cluster: c, spec: spec, master: master.New(master.Config{
			Job: spec.Name, Inputs: spec.Inputs, SplitSize: spec.SplitSize, Attempts: spec.MaxAttempts,
			Allowances: []plan.Allowance{spec.Settings.Skips(), spec.Settings.Failures()}, Speculate: spec.Speculate, Protect: spec.Protect,
		}, spec.Past),
		servers: map[string]transport.Address{"": c.own.Address}, byName: map[string]*host{}, containers: map[int]*host{},
	}
	for _, h := range c.workers {
		if j.byName[h.Name] = h; len(h.Shards) > 0 {
			j.servers[h.Name] = h.Address
		}
		j.manage(rm.NodeUp{Node: h.Name, Rack: h.Rack, Resources: rm.Resources{CPUs: h.Registered.CPUs, Memory: h.Registered.Memory}})
	}
	if len(c.workers) > 1 || c.workers[0] != c.own {
		c.own.link.Send(wire.Export{Files: spec.Served, Run: spec.Output.Dir()})
	}
	return j
}

// Execute runs stages.
func (j *Job) Execute(ctx context.Context, stages []plan.Stage) (task.Outcome, error) {
	if len(j.byName) == 0 {
		return task.Outcome{}, errors.New("no host is left")
	}
	return j.await(ctx, master.Submit{Stages: stages})
}

// End follows the driver's return. After an error, it saves what it can until ctx ends.
func (j *Job) End(ctx context.Context, err error) error {
	switch {
	case j.masterEnded:
	case err != nil:
		_, _ = j.await(ctx, master.Halt{Err: err}) // which gives err back
	default:
		j.finish = &master.Finish{}
		j.step(master.Returned{})
		return j.finish.Err
	}
	return err
}

func (j *Job) await(ctx context.Context, request master.Event) (task.Outcome, error) {
	ticker := time.NewTicker(master.TickPeriod)
	defer ticker.Stop()
	j.finish = nil
	for j.step(request); j.finish == nil; {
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

// StartOver makes the job ready for its driver to run again, after master.ErrStartOver.
func (j *Job) StartOver() error {
	for id, h := range j.containers {
		h.link.Send(wire.Stop{Container: id})
	}
	clear(j.containers)
	j.manage(rm.JobDone{Job: j.spec.Name})
	if err := j.spec.Journal.Flush(); err != nil {
		return err
	}
	past, err := journal.Read(j.spec.Output.Journal())
	if err != nil {
		return err
	}
	j.master, j.masterEnded = j.master.Successor(past), false
	return j.spec.Output.Retain(past.Files())
}

// Counters sums those of the work accepted so far.
func (j *Job) Counters() counter.Set { return j.master.Counters }

// Hosts is the number of hosts that work on the job.
func (j *Job) Hosts() int { return len(j.cluster.workers) }

// Header is that of the job's `input`, if it is made of tables.
func (j *Job) Header() task.Header { return j.master.Header() }

// Close stops the cluster. The failures that a job got over go to its log; one that
// failed has its error, and needs no log for them alone.
func (j *Job) Close(succeeded bool) {
	for _, id := range j.master.Lagging() {
		j.containers[id].link.Send(wire.Stop{Container: id})
	}
	j.cluster.stop(func(e event) { j.record(e) })
	if succeeded {
		for _, problem := range j.retries {
			j.log("tried again", problem)
		}
	}
}

func (j *Job) handle(e event) {
	j.record(e)
	switch m := e.message.(type) {
	case nil:
		if slices.ContainsFunc(e.host.Shards, func(files []input.File) bool { return len(files) > 0 }) {
			j.step(master.Halt{Err: fmt.Errorf("lost %s, which has shards of the input: %s", e.host.Name, e.gone)})
		}
		j.withdraw(e.host.Name, e.gone)
	case wire.Exited:
		j.step(master.Lost{Container: m.Container, Reason: m.Reason, Crashed: true, OverMemory: m.OverMemory})
		if !j.masterEnded {
			j.manage(rm.Release{Container: m.Container})
		}
	case wire.Relay:
		j.step(master.Heard{Container: m.Container, Message: m.Message})
	}
}

func (j *Job) withdraw(host, reason string) {
	for _, action := range j.manager.Step(rm.NodeDown{Node: host}) {
		if revoke, ok := action.(rm.Revoke); ok {
			j.step(master.Lost{Container: revoke.ID, Reason: reason})
		}
	}
	if delete(j.byName, host); len(j.byName) == 0 {
		j.step(master.Halt{Err: fmt.Errorf("lost %s, the last host: %s", host, reason)})
	}
}

func (j *Job) log(source, text string) {
	for line := range strings.Lines(text) {
		_, _ = fmt.Fprintf(j.spec.Log, "%s: %s\n", source, strings.TrimSuffix(line, "\n")) // the log keeps its error
	}
}

// record passes on what is meant for the user.
func (j *Job) record(e event) {
	if printed, ok := e.message.(wire.Printed); ok {
		j.log(e.host.Name, printed.Text)
	}
	relay, _ := e.message.(wire.Relay)
	switch m := relay.Message.(type) {
	case wire.Logged:
		j.log(cmp.Or(j.master.Describe(relay.Container, m.Attempt), e.host.Name), m.Line)
	case wire.FellBack:
		if !j.fellBack {
			j.fellBack = true
			j.cluster.console.Warn("UDP does not get through from %s to %s: using TCP where it does not", e.host.Name, m.To)
		}
	}
}

func (j *Job) step(e master.Event) {
	if j.masterEnded {
		return
	}
	var expelled []master.Expel
	for _, action := range j.master.Step(e) {
		var err error
		switch a := action.(type) {
		case master.Ask:
			j.manage(a.Ask)
		case master.Send:
			j.containers[a.Container].link.Send(wire.Relay{Container: a.Container, Message: a.Message})
		case master.Record:
			err = j.commit(a)
		case master.Discard:
			err = j.spec.Output.Discard(a.Files)
		case master.Unsave:
			j.spec.Output.Unsave(a.Names)
		case master.Expel:
			j.containers[a.ID].link.Send(wire.Stop{Container: a.ID})
			expelled = append(expelled, a)
		case master.Warn:
			j.cluster.console.Warn("%s", a.Text)
		case master.Log:
			j.retries = append(j.retries[:min(len(j.retries), maxLoggedRetries-1)], a.Text)
		case master.Finish:
			j.finish, j.masterEnded = &a, a.Err != nil
		}
		if err != nil { // the master now believes what is not so
			j.finish, j.masterEnded = &master.Finish{Err: err}, true
			return
		}
	}
	for _, e := range expelled {
		if e.Withdraw {
			j.withdraw(e.Node, "it was given up")
		} else if !j.masterEnded {
			j.manage(rm.Release{Container: e.ID})
		}
	}
}

func (j *Job) commit(r master.Record) error {
	files, err := j.spec.Output.Commit(r.Files)
	if err != nil || r.Entry == (journal.Entry{}) {
		return err
	}
	if r.Result != nil {
		r.Result.SetFiles(files)
	}
	return j.spec.Journal.Add(r.Entry, r.WorthKeeping)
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
			Name: j.spec.Name, Settings: j.spec.Settings, Run: j.spec.Output.Dir(),
			AtLauncher: h == j.cluster.own, SeesOutput: h.SeesOutput, Servers: j.servers,
		}})
		j.step(master.Granted{Container: grant.Container})
	}
}
