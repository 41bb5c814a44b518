// Package worker is the process of a container. It replays the job's driver,
// runs attempts on its slots, and serves their output.
package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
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
	slots  []chan wire.Message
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
	if w.runner, err = task.NewRunner(ctx, budget, scratch.NewSpace(start.Scratch...), w.env); err != nil {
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
		w.slots = append(w.slots, make(chan wire.Message, 1))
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
	w.removeUnfinished()
	_ = os.RemoveAll(start.WorkDir) // the daemon tries too, if it is alive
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
			w.slots[m.Slot] <- m
		case wire.Seal:
			w.slots[m.Slot] <- m
		case wire.Cuts:
			w.cutsOf(m.Stage).set(m.Cuts)
		case wire.Hold:
			w.hold(m)
		case wire.Drop:
			w.drop(m.Stage)
		case wire.Collected:
			w.replay.collected.Put(m.Records)
		}
	}
}

// work runs a slot's commands, and helps the other slots while it has none.
func (w *worker) work(slot int, commands <-chan wire.Message) {
	for {
		for len(commands) == 0 && w.runner.Help(slot) {
			continue
		}
		select {
		case m := <-commands:
			if err := w.obey(slot, m); err != nil {
				w.link.Send(wire.Failed{Slot: slot, Error: err.Error()})
			}
		case <-w.runner.Offers:
		case <-w.ctx.Done():
			return
		}
	}
}

func (w *worker) obey(slot int, m wire.Message) error {
	assign, ok := m.(wire.Assign)
	if !ok {
		sizes, counters, err := w.runner.Seal(slot)
		if err == nil {
			w.link.Send(wire.Sealed{Slot: slot, Sizes: sizes, Counters: counters})
		}
		return err
	}
	if err := w.replay.await(assign.Attempt.Stage); err != nil {
		return err
	}
	result, err := w.runner.Run(slot, assign.Attempt)
	if err == nil {
		w.handIn(slot, assign.Attempt.ID, result)
	}
	return err
}
