// Package cluster does the I/O for a job's master: with the pool, the output and the journal.
package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/ringmr/ringmr/core/commit"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/launcher/story"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/node"
	"github.com/ringmr/ringmr/rm/journal"
	"github.com/ringmr/ringmr/rm/master"
)

const (
	maxLoggedRetries = 1000
	// closePatience is how long the containers have to end.
	closePatience = 4 * time.Second
)

// Spec describes a job.
type Spec struct {
	Name        string
	Settings    task.Settings
	Environment []string
	Inputs      map[string][]input.File
	SplitSize   int64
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
	Log     io.Writer
	Started time.Time
	Only    *master.Only
}

// Job is a job on a cluster. One goroutine calls its methods, while others serve the pool.
type Job struct {
	wire.Welcome
	link     *wire.Link
	console  *console.Console
	endpoint *transport.Endpoint
	files    node.Files
	surveys  chan wire.Surveys
	finishes chan master.Finish
	closed   chan struct{}
	close    func()

	mu       sync.Mutex
	spec     Spec
	master   *master.Master
	ended    error // why the master takes no more events
	hosts    map[string]wire.Host
	recorder *story.Recorder
	// told is how many attempts the pool has been told of.
	told       int
	shardHosts map[string]transport.Address
	containers map[int]string
	unshared   unshared
	fellBack   bool
	kept       bool
	retries    []string
}

// ErrPoolLost is the error of a job whose link has ended.
var ErrPoolLost = errors.New("the cluster's manager has gone")

// Connect serves a link to the pool. It calls stop when the job is told to, and with ErrPoolLost.
func Connect(link *wire.Link, out *console.Console, stop func(wire.Warned, error)) (*Job, error) {
	m, err := link.Receive()
	if err != nil {
		return nil, err
	}
	j := &Job{
		link: link, console: out, surveys: make(chan wire.Surveys, 1), finishes: make(chan master.Finish, 4), closed: make(chan struct{}),
		hosts: map[string]wire.Host{}, shardHosts: map[string]transport.Address{}, containers: map[int]string{},
	}
	j.Welcome, _ = m.(wire.Welcome)
	j.close = sync.OnceFunc(func() { close(j.closed) })
	for _, h := range j.Hosts {
		j.hosts[h.Name] = h
	}
	go func() {
		for m, err := link.Receive(); err == nil; m, err = link.Receive() {
			if warned, ok := m.(wire.Warned); ok {
				stop(warned, nil)
			}
			j.locked(func() { j.handle(m) })
		}
		select {
		case <-j.closed:
		default:
			stop(wire.Warned{}, ErrPoolLost)
		}
	}()
	return j, nil
}

func (j *Job) locked(do func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	do()
}

// Opened reports whether Open has been called.
func (j *Job) Opened() bool { return j != nil && j.master != nil }

// Open gives the pool the job.
func (j *Job) Open(spec Spec) (err error) {
	if j.Net.Credentials != nil {
		j.files.Export(spec.Served, spec.Output.Dir())
		if j.endpoint, err = j.files.Listen(j.Net); err != nil {
			return err
		}
	}
	config := master.Config{
		Job: spec.Name, Inputs: spec.Inputs, SplitSize: spec.SplitSize, Attempts: spec.MaxAttempts,
		Allowances: []plan.Allowance{spec.Settings.Skips(), spec.Settings.Failures()}, Speculate: spec.Speculate, Protect: spec.Protect, Only: spec.Only,
	}
	for _, h := range j.Hosts {
		if j.Shared {
			config.SharedSlots += h.CPUs
		}
	}
	j.locked(func() {
		j.recorder = story.NewRecorder(spec.Name, spec.Output.Path, spec.Started)
		spec.Log = io.MultiWriter(j.recorder, spec.Log)
		j.spec, j.master = spec, master.New(config, spec.Past)
		j.open()
	})
	go j.tick()
	return nil
}

func (j *Job) open() {
	s := j.spec
	job := wire.Job{
		Name: s.Name, Settings: s.Settings, Environment: s.Environment, Run: s.Output.Dir(), Launcher: j.Net.Host,
		Witnesses: wire.Witnesses{Files: s.Served[:min(len(s.Served), 1)], Marker: s.Output.Marker()},
	}
	if j.endpoint != nil {
		job.Server = j.endpoint.Address()
	}
	j.link.Send(wire.Open{Job: job})
}

func (j *Job) tick() {
	const ticksPerReport = 5
	for ticks, n := time.Tick(master.TickPeriod), 0; ; n++ {
		select {
		case <-j.closed:
			return
		case <-ticks:
		}
		j.locked(func() {
			j.step(master.Tick{})
			if n%ticksPerReport > 0 || j.ended != nil {
				return
			}
			if p, running := j.master.Progress(); running {
				j.showProgress(p)
			}
		})
	}
}

func (j *Job) showProgress(p master.Progress) {
	s := j.recorder.Progress(p)
	shown := console.Progress{
		Stage: p.Stage, Fraction: p.Fraction, Done: p.Done, Tasks: p.Tasks, Status: p.Status,
		Bytes: int64(p.Fraction * float64(p.Bytes)), Took: time.Duration((s.End - s.Start) * float64(time.Second)),
	}
	if j.console.Progress(shown); j.Shared {
		since := j.recorder.Since(j.told, j.master.Counters)
		text, _ := json.Marshal(since) // it is plain data
		j.told += len(since.Attempts)
		j.link.Send(wire.Progress{Line: shown.String(), Story: text})
	}
}

// Story returns the job's, without its first attempts.
func (j *Job) Story(since int) (s story.Story) {
	j.locked(func() { s = j.recorder.Since(since, j.master.Counters) })
	return s
}

// Execute runs stages.
func (j *Job) Execute(ctx context.Context, stages []plan.Stage) (task.Outcome, error) {
	j.locked(func() {
		j.recorder.Submitted(stages)
		j.step(master.Submit{Stages: stages})
	})
	// If the master has ended since the last stage, its Finish is waiting.
	select {
	case finish := <-j.finishes:
		return finish.Outcome, finish.Err
	case <-ctx.Done():
		return task.Outcome{}, context.Cause(ctx)
	}
}

// Halt saves what it can, until ctx ends. Within is as for master.Halt.
func (j *Job) Halt(ctx context.Context, cause error, within time.Duration) {
	for ended := false; !ended; {
		j.locked(func() {
			j.step(master.Halt{Err: cause, Within: within})
			ended = j.ended != nil
		})
		if !ended {
			select {
			case <-j.finishes:
			case <-ctx.Done():
				return
			}
		}
	}
}

// Returned follows the driver's success.
func (j *Job) Returned() (err error) {
	j.locked(func() {
		// What has failed since the last stage has cost the output nothing.
		j.ended = nil
		j.step(master.Returned{})
		err, j.ended = j.ended, errClosed
	})
	return err
}

var errClosed = errors.New("the job has ended")

// StartOver makes the job ready for its driver to run again, after master.ErrStartOver.
func (j *Job) StartOver() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.open()
	if err := j.spec.Journal.Flush(); err != nil {
		return err
	}
	past, err := journal.Read(j.spec.Output.Journal())
	if err != nil {
		return err
	}
	j.master, j.ended = j.master.Successor(past), nil
	return j.spec.Output.Retain(past.Files())
}

// Running describes the attempts that have run longest.
func (j *Job) Running() (described []string) {
	j.locked(func() { described = j.master.Running() })
	return described
}

// Summary is what is known of a job that has been closed.
type Summary struct {
	// Counters sums those of the work that counts.
	Counters counter.Set
	Story    *story.Story
	// Header is that of the job's `input`, if it is made of tables.
	Header task.Header
	// Kept means that the run has added to what a later one can use.
	Kept bool
}

// Close ends the job's containers. The failures that a job got over go to its log; one that
// failed has its error, and needs no log for them alone.
func (j *Job) Close(succeeded bool) (s Summary) {
	j.locked(func() {
		if j.ended = errClosed; j.master != nil {
			for _, id := range j.master.Lagging() {
				j.link.Send(wire.Stop{Container: id})
			}
		}
		j.link.Send(wire.Close{})
	})
	select {
	case <-j.closed:
	case <-time.After(closePatience):
		j.close()
	}
	if j.endpoint != nil {
		j.endpoint.Close()
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.master == nil {
		return s
	}
	for _, problem := range j.retries {
		if succeeded {
			j.log("tried again", problem)
		}
	}
	j.unshared.note(j.console)
	j.spec.Log = io.Discard
	j.console.EndProgress()
	return Summary{j.master.Counters, new(j.recorder.Since(0, j.master.Counters)), j.master.Header(), j.kept}
}
