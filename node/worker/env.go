package worker

import (
	"context"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/blocks"
	"github.com/ringmr/ringmr/net/ring"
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

	syncing                  chan struct{}
	logged                   atomic.Int64
	lastStatus, lastProgress atomic.Int64

	mu         sync.Mutex
	cuts       map[int]*awaitedCuts
	rings      map[int][]wire.Holder
	unfinished map[string]*outputFile
}

type awaitedCuts struct {
	cuts  bucket.Cuts
	known chan struct{}
}

func (a *awaitedCuts) set(cuts bucket.Cuts) {
	a.cuts = cuts
	close(a.known)
}

func newEnv(ctx context.Context, link *wire.Link, start wire.Start) *env {
	return &env{
		ctx: ctx, link: link, start: start, syncing: make(chan struct{}, maxSyncing),
		cuts: map[int]*awaitedCuts{}, rings: map[int][]wire.Holder{}, unfinished: map[string]*outputFile{},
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

func (e *env) Cuts(stage int, sample plan.Sample) (bucket.Cuts, error) {
	awaited := e.cutsOf(stage)
	select {
	case <-awaited.known:
	default:
		e.link.Send(wire.Sampled{Stage: stage, Sample: sample})
	}
	select {
	case <-awaited.known:
		return awaited.cuts, nil
	case <-e.ctx.Done():
		return bucket.Cuts{}, context.Cause(e.ctx)
	}
}

func (e *env) hold(m wire.Hold) {
	e.runner.Hold(m.Stage, m.Held)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.rings[m.Stage] = m.Ring
	delete(e.cuts, m.Stage)
}

func (e *env) drop(stage int) {
	e.runner.Drop(stage)
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.rings, stage)
}

func (e *env) Fetch(stage, from, to int, hosts []string) io.ReadCloser {
	e.mu.Lock()
	holders := e.rings[stage]
	e.mu.Unlock()
	rank := slices.IndexFunc(holders, func(h wire.Holder) bool { return h.Container == e.start.Container })
	return ring.Fetch(e.ctx, rank, len(holders), func(source int) ring.Request {
		h := holders[source]
		switch {
		case len(h.Batches) == 0 || len(hosts) > 0 && !slices.Contains(hosts, h.Host):
			return ring.Request{}
		case source == rank:
			return ring.Request{Local: true, Open: func(context.Context) (io.ReadCloser, error) {
				data, err := e.runner.Store.Open(stage, h.Batches, from, to)
				return io.NopCloser(data), err
			}}
		}
		return ring.Request{Open: func(ctx context.Context) (io.ReadCloser, error) {
			response, err := e.client.Buckets(ctx, h.Address, blocks.Buckets{Stage: stage, Batches: h.Batches, From: from, To: to})
			return countedResponse{response, &e.runner.Counters}, err
		}}
	})
}

type countedResponse struct {
	*blocks.Response
	counters *counter.Shared
}

func (r countedResponse) Close() error {
	plain, wire := r.Received()
	r.counters.Add(counter.FetchedBytes, plain)
	r.counters.Add(counter.WireBytes, wire)
	return r.Response.Close()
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
	last := &e.lastStatus
	if status == "" {
		last = &e.lastProgress
	}
	if now, then := time.Now().UnixNano(), last.Load(); now-then > int64(reportEvery) && last.CompareAndSwap(then, now) {
		e.link.Send(wire.Report{Attempt: attempt, Status: string([]byte(status[:min(len(status), 200)])), Progress: progress})
	}
}
