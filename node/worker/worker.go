// Package worker is the process of a container. It replays the job's driver,
// runs attempts on its slots, and serves their output.
package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/proc"
	"github.com/ringmr/ringmr/core/scratch"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/blocks"
	"github.com/ringmr/ringmr/net/ring"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
)

// cleanupGrace is how long running tasks have to notice that the job has ended.
const cleanupGrace = time.Second

type worker struct {
	*env
	replay *replay
	slots  []chan command
	// aborts ends the latest attempt of each slot.
	aborts []abort
}

// command is an Assign or a Seal.
type command struct {
	ctx     context.Context
	message wire.Message
}

type abort struct {
	attempt int
	cancel  context.CancelCauseFunc
}

// Serve runs a container until its link ends. The process must exit afterwards.
func Serve(link *wire.Link, jobs []task.Job) error {
	m, err := link.Receive()
	if err != nil {
		return err
	}
	start, _ := m.(wire.Start)
	i := slices.IndexFunc(jobs, func(j task.Job) bool { return j.Name == start.Job.Name })
	if i < 0 {
		return fmt.Errorf("this program has no job %q", start.Job.Name)
	}
	forTasks := func(n plan.Need) int64 { return int64(n.Fit(start.CPUs, start.Memory)) * n.Memory }
	memory := start.Memory - max(forTasks(start.Job.Settings.MapNeed), forTasks(start.Job.Settings.ReduceNeed))
	budget := mem.Divide(int(max(memory, mem.MinContainer)), start.CPUs)
	tuneRuntime(budget)
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	w := &worker{env: newEnv(ctx, link, start)}
	if w.runner, err = task.NewRunner(budget, scratch.NewSpace(start.Scratch...), w.env); err != nil {
		return err
	}
	ready := wire.Ready{Slots: budget.Threads, MaxBuckets: kvbuffer.MaxBuckets(budget.Ring)}
	if start.Net.Credentials != nil {
		if ready.Address, err = w.listen(budget); err != nil {
			return err
		}
	}
	link.Send(ready)
	w.replay = startReplay(jobs[i], start.Job.Settings, w.runner)
	var working sync.WaitGroup
	for slot := range budget.Threads {
		w.slots = append(w.slots, make(chan command, 1))
		w.aborts = append(w.aborts, abort{cancel: func(error) {}})
		commands := w.slots[slot]
		working.Go(func() { w.work(slot, commands) })
	}
	w.dispatch()
	stop(errors.New("the job has ended"))
	idle := make(chan struct{})
	go func() { working.Wait(); close(idle) }()
	select {
	case <-idle:
	case <-time.After(cleanupGrace):
	}
	w.removeUnfinished("")
	proc.ClearUp(start.WorkDir, 0) // as the daemon does, if it is alive
	link.Flush()
	return nil
}

func tuneRuntime(b mem.Budget) {
	// Threads of work never yield, so I/O and the network need processors of their own.
	runtime.GOMAXPROCS(b.Threads + max(b.Threads/4, 2))
	debug.SetMemoryLimit(int64(b.Heap) + 4*mem.MiB)
	debug.SetGCPercent(400)
}

func (w *worker) listen(b mem.Budget) (transport.Address, error) {
	// Each thread has two fetches open, and packets take about twice their bytes.
	window := min(max(b.Heap/(b.Threads*2*ring.Ahead*4), 64*mem.KiB), 4*mem.MiB)
	server := blocks.Server{Buckets: func(r blocks.Buckets) (io.Reader, error) {
		return w.runner.Store.Open(r.Stage, r.Batches, r.From, r.To)
	}}
	endpoint, err := transport.Listen(w.start.Net, window, server.Serve)
	if err != nil {
		return transport.Address{}, err
	}
	endpoint.OnFallback = func(to transport.Address) { w.link.Send(wire.FellBack{To: to.Host}) }
	w.client = blocks.NewClient(endpoint)
	return endpoint.Address(), nil
}

func (w *worker) dispatch() {
	for {
		m, err := w.link.Receive()
		if err != nil {
			return
		}
		switch m := m.(type) {
		case wire.Assign:
			w.runner.Expect(m.Attempt)
			w.aborts[m.Slot].cancel(nil)
			ctx, cancel := context.WithCancelCause(w.ctx)
			w.aborts[m.Slot] = abort{m.Attempt.ID, cancel}
			w.slots[m.Slot] <- command{ctx, m}
		case wire.Seal:
			w.slots[m.Slot] <- command{w.ctx, m}
		case wire.Abort:
			for _, a := range w.aborts {
				if a.attempt == m.Attempt {
					a.cancel(errors.New("the attempt was given up"))
				}
			}
		case wire.Cuts:
			w.cutsOf(m.Stage).set(m.Cuts)
		case wire.Hold:
			w.hold(m)
		case wire.Drop:
			w.drop(m.Stage, m.Redo)
		case wire.Collected:
			w.replay.collected.Put(m.Records)
		}
	}
}

// work runs a slot's commands, and helps the other slots while it has none.
func (w *worker) work(slot int, commands <-chan command) {
	for {
		for len(commands) == 0 && w.runner.Help(slot) {
			continue
		}
		select {
		case c := <-commands:
			w.obey(slot, c)
		case <-w.runner.Offers:
		case <-w.ctx.Done():
			return
		}
	}
}

func (w *worker) obey(slot int, c command) {
	var failed wire.Failed
	var err error
	switch m := c.message.(type) {
	case wire.Seal:
		sealed := wire.Sealed{Batch: m.Batch}
		if sealed.Sizes, sealed.Counters, err = w.runner.Seal(slot); err == nil {
			w.link.Send(sealed)
		}
		failed.Batch = m.Batch
	case wire.Assign:
		failed.Attempt, err = m.Attempt.ID, w.run(c.ctx, slot, m.Attempt)
	}
	if err != nil {
		unfetched, _ := errors.AsType[fetchError](err)
		failed.Error, failed.Source = err.Error(), unfetched.source
		w.link.Send(failed)
	}
}

func (w *worker) run(ctx context.Context, slot int, a plan.Attempt) error {
	if err := w.replay.await(a.Stage); err != nil {
		w.runner.Forget(a)
		return err
	}
	result, err := w.runner.Run(ctx, slot, a)
	if err == nil {
		w.handIn(a.ID, result)
	} else {
		w.removeUnfinished(fmt.Sprint(a.ID, "."))
	}
	return err
}
