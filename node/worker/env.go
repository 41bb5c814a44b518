package worker

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/blocks"
	"github.com/ringmr/ringmr/net/wire"
)

const (
	// maxLogged is how much a container's tasks may log.
	maxLogged = 4 * mem.MiB
	// reportEvery spaces a container's reports of status, and of progress.
	reportEvery = 100 * time.Millisecond
)

// env implements task.Env.
type env struct {
	ctx    context.Context
	link   *wire.Link
	start  wire.Start
	runner *task.Runner
	client *blocks.Client // nil if there is no other host

	seesOutput bool
	// servers has the daemons that hold files, by input.File.Host.
	servers sync.Map

	fetchedFrom counter.Shared
	copier      *copier
	shards      *shards
	watch       *watch

	syncing                  chan struct{}
	logged                   atomic.Int64
	lastStatus, lastProgress atomic.Int64

	mu     sync.Mutex
	cuts   map[int]*awaitedCuts
	hoards map[int][]kvbuffer.Size
	holds  map[int]wire.Hold
	// held is closed and replaced when holds changes.
	held       chan struct{}
	unfinished map[string]chan error
}

type awaitedCuts struct {
	cuts  bucket.Cuts
	known chan struct{}
}

// set may be repeated, with the same cuts.
func (a *awaitedCuts) set(cuts bucket.Cuts) {
	select {
	case <-a.known:
	default:
		a.cuts = cuts
		close(a.known)
	}
}

func newEnv(ctx context.Context, link *wire.Link, start wire.Start) *env {
	return &env{
		ctx: ctx, link: link, start: start, syncing: make(chan struct{}, maxSyncing),
		cuts: map[int]*awaitedCuts{}, hoards: map[int][]kvbuffer.Size{}, holds: map[int]wire.Hold{}, held: make(chan struct{}), unfinished: map[string]chan error{},
	}
}

func (e *env) cutsOf(stage int) *awaitedCuts {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.cuts[stage] == nil {
		e.cuts[stage] = &awaitedCuts{known: make(chan struct{})}
	}
	return e.cuts[stage]
}

func (e *env) Cuts(ctx context.Context, stage int, sample plan.Sample) (bucket.Cuts, error) {
	awaited := e.cutsOf(stage)
	select {
	case <-awaited.known:
	default:
		e.link.Send(wire.Sampled{Stage: stage, Sample: sample})
	}
	select {
	case <-awaited.known:
		return awaited.cuts, nil
	case <-ctx.Done():
		return bucket.Cuts{}, context.Cause(ctx)
	}
}

func (e *env) hold(m wire.Hold) {
	e.runner.Hold(m.Stage, m.Held)
	e.mu.Lock()
	defer e.mu.Unlock()
	close(e.held)
	e.holds[m.Stage], e.held = m, make(chan struct{})
	delete(e.cuts, m.Stage)
}

func (e *env) drop(stage int) {
	e.runner.Drop(stage)
	e.shards.drop(stage)
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.holds, stage)
	delete(e.cuts, stage)
	delete(e.hoards, stage)
}

func (e *env) WorkDir() (string, error) { return e.start.WorkDir, os.Mkdir(e.start.WorkDir, 0o700) }

func (e *env) Log(attempt int, line string) {
	const overhead = 64
	size := int64(len(line) + overhead)
	switch total := e.logged.Add(size); {
	case total <= maxLogged:
		e.link.Send(wire.Logged{Attempt: attempt, Line: line})
	case total-size <= maxLogged:
		e.link.Send(wire.Logged{Attempt: attempt, Line: "(this host has logged 4 MiB; the rest is not kept)"})
	}
}

func (e *env) Report(attempt int, status string, progress float64) {
	e.watch.noteProgress(attempt)
	last := &e.lastStatus
	if status == "" {
		last = &e.lastProgress
	}
	if now, then := time.Now().UnixNano(), last.Load(); now-then > int64(reportEvery) && last.CompareAndSwap(then, now) {
		e.link.Send(wire.Report{Attempt: attempt, Status: string([]byte(status[:min(len(status), 200)])), Progress: progress})
	}
}
