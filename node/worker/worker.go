// Package worker is the process of a container. It replays the job's driver,
// runs attempts on its slots, and serves their output.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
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
	replay        *replay
	slots         []*slot
	budget        mem.Budget
	active, peers atomic.Int64
	resizes       *wire.Queue[wire.Resize]
	// aborts ends what is being done, by its ID.
	aborts sync.Map
}

type slot struct {
	commands chan command
	// nudge follows a change of parked.
	nudge  chan struct{}
	parked atomic.Bool
}

// command is an Assign, a Seal or a Restore.
type command struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	message wire.Message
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
	endProfiles, err := startProfiles()
	if err != nil {
		return err
	}
	forTasks := func(n plan.Need) int64 { return int64(n.Fit(start.CPUs, start.Memory)) * n.Memory }
	memory := start.Memory - max(forTasks(start.Job.Settings.MapNeed), forTasks(start.Job.Settings.ReduceNeed))
	budget := mem.Divide(int(max(memory, mem.MinContainer)), start.CPUs)
	start.Tuning = start.Tuning.OnThisHost()
	debug.SetGCPercent(400)
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	w := &worker{env: newEnv(ctx, link, start), budget: budget, resizes: wire.NewQueue[wire.Resize]()}
	w.active.Store(int64(budget.Threads))
	w.tune()
	space := scratch.NewSpace(start.Scratch...)
	if w.runner, err = task.NewRunner(budget, start.Tuning, space, w.env); err != nil {
		return err
	}
	w.shards = &shards{space: space, stages: map[int]*shardSet{}}
	w.copier = &copier{env: w.env, coding: make(chan struct{}, 1+budget.Threads/4)}
	w.watch = &watch{link: link, runner: w.runner, settings: start.Job.Settings, running: map[int]*watched{}}
	go w.watch.run(ctx)
	ready := wire.Ready{Slots: budget.Threads, Bucketing: plan.NewBucketing(start.Tuning, kvbuffer.MaxBuckets(budget.Ring))}
	if ready.SeesInput, ready.SeesOutput = start.Job.Seen(); start.Net.Host == start.Job.Launcher {
		ready.SeesInput, ready.SeesOutput = true, true
	}
	if w.seesOutput = ready.SeesOutput; start.Sheltered {
		w.shelter()
	}
	if start.Net.Credentials != nil {
		if ready.Address, err = w.listen(budget); err != nil {
			return err
		}
	}
	link.Send(ready)
	w.replay = startReplay(jobs[i], start.Job.Settings, w.runner)
	var working sync.WaitGroup
	for i := range budget.Threads {
		s := &slot{commands: make(chan command, 1), nudge: make(chan struct{}, 1)}
		w.slots = append(w.slots, s)
		working.Go(func() { w.work(i, s) })
	}
	go w.resize()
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
	err = endProfiles()
	link.Flush()
	return err
}

// heapPerPeer is what the connections to and from another container hold, with their streams.
const heapPerPeer = 384 * mem.KiB

// tune fits Go's runtime to the threads that are in use. A limit below what is live would only keep the collector busy.
func (w *worker) tune() {
	threads, b := int(w.active.Load()), w.budget
	// Threads of work never yield, so I/O and the network need processors of their own.
	runtime.GOMAXPROCS(threads + max(threads/4, 2))
	debug.SetMemoryLimit(int64(b.Heap/b.Threads*max(threads, 1)) + 4*mem.MiB + w.peers.Load()*heapPerPeer)
}

// shelter outlives a scheduler's signal to all processes, so that there is time to save. A
// program may have taken that signal for the end of its input, so no running attempt counts.
func (w *worker) shelter() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, proc.Warnings...)
	go func() {
		for s := range signals {
			w.watch.each(func(*watched) error { return fmt.Errorf("%w: %v", errSignalled, s) })
		}
	}()
}

func (w *worker) resize() {
	for {
		m, _ := w.resizes.Take()    // the queue never ends
		_ = w.runner.Park(m.Parked) // the next task meets a failure too
		w.active.Store(int64(len(slices.DeleteFunc(m.Parked, func(parked bool) bool { return parked }))))
		w.tune()
		w.link.Send(wire.Resize{Version: m.Version})
	}
}

// A socket has one reader, and a connection one goroutine, which keep up with about this many threads.
const threadsPerSocket, maxSockets = 2, 32

func (w *worker) listen(b mem.Budget) (transport.Address, error) {
	// Packets take about twice their bytes.
	streams := b.Threads * (1 + w.start.Tuning.Fetches) * ring.Ahead
	window := min(max(b.Heap/(streams*4), 64*mem.KiB), 4*mem.MiB)
	net := w.start.Net
	net.Sockets = min(1+(b.Threads-1)/threadsPerSocket, maxSockets)
	server := blocks.Server{Stretch: w.serveStretch, Upload: w.shards.create, Buckets: func(r blocks.Buckets) (io.Reader, error) {
		return w.runner.Store.Open(r.Stage, r.Batches, r.From, r.To)
	}}
	endpoint, err := transport.Listen(net, window, server.Serve)
	if err != nil {
		return transport.Address{}, err
	}
	endpoint.OnFallback = func(to transport.Address) { w.link.Send(wire.FellBack{To: to.Host}) }
	w.client = blocks.NewClient(endpoint)
	w.client.Streams, w.client.Compression = streams, w.start.Tuning.Compression
	return endpoint.Address(), nil
}

func (w *worker) dispatch() {
	for queued := []wire.Message{}; ; queued = queued[1:] {
		if len(queued) == 0 {
			m, err := w.link.Receive()
			if err != nil {
				return
			}
			queued = append(queued, m)
		}
		switch m := queued[0].(type) {
		case wire.Resize:
			for i, s := range w.slots {
				s.parked.Store(m.Parked[i])
				select {
				case s.nudge <- struct{}{}:
				default:
				}
			}
			w.resizes.Put(m)
		case wire.Assign:
			for host, address := range m.Servers {
				w.servers.Store(host, address)
			}
			w.runner.Expect(m.Attempt)
			w.slots[m.Slot].commands <- w.abortable(m.Attempt.ID, m)
		case wire.Seal:
			w.slots[m.Slot].commands <- w.abortable(m.Batch, m)
		case wire.Restore:
			w.slots[m.Slot].commands <- w.abortable(m.ID, m)
		case wire.Protect:
			c := w.abortable(m.ID, m)
			go func() {
				defer c.cancel(nil)
				w.copier.protect(c.ctx, m)
			}()
		case wire.Abort:
			if cancel, found := w.aborts.Load(m.ID); found {
				cancel.(context.CancelCauseFunc)(errors.New("it was given up"))
			}
		case wire.Shrink:
			go func() {
				_ = w.runner.MakeRoom() // the next task meets a failure too
				debug.FreeOSMemory()
				w.link.Send(wire.Shrink{Done: true})
			}()
		case wire.Tally:
			w.mu.Lock()
			m.Sizes, w.hoards[m.Stage] = w.hoards[m.Stage], nil
			w.mu.Unlock()
			w.link.Send(m)
		case wire.Cuts:
			w.cutsOf(m.Stage).set(m.Cuts)
		case wire.Hold:
			if m.From != nil {
				var later []wire.Message
				m, later = w.completeHold(m)
				queued = append(queued, later...)
			}
			if peers := int64(len(m.Ring) - 1); peers > w.peers.Load() {
				w.peers.Store(peers)
				w.client.ExpectPeers(int(peers))
				w.tune()
			}
			w.hold(m)
		case wire.Drop:
			w.drop(m.Stage)
		case wire.Collected:
			w.replay.collected.Put(m.Records)
		}
	}
}

// work runs a slot's commands, and helps the other slots while it has none.
func (w *worker) work(slot int, s *slot) {
	latest := func(error) {}
	for {
		offers := w.runner.Offers
		for len(s.commands) == 0 && !s.parked.Load() && w.runner.Help(slot) {
			continue
		}
		if s.parked.Load() {
			offers = nil
		}
		select {
		case <-s.nudge:
			if s.parked.Load() {
				w.runner.Rest(slot)
			}
		case c := <-s.commands:
			// A batch's functions may keep the context of an attempt until they get the next.
			if _, assigned := c.message.(wire.Assign); assigned {
				latest(nil)
				latest = c.cancel
				w.obey(slot, c)
			} else {
				w.obey(slot, c)
				c.cancel(nil)
			}
		case <-offers:
		case <-w.ctx.Done():
			return
		}
	}
}

func (w *worker) abortable(id int, m wire.Message) command {
	ctx, cancel := context.WithCancelCause(w.ctx)
	w.aborts.Store(id, cancel)
	return command{ctx, func(cause error) { w.aborts.Delete(id); cancel(cause) }, m}
}

func (w *worker) obey(slot int, c command) {
	var failed wire.Failed
	var sealed task.Batch
	var err error
	switch m := c.message.(type) {
	case wire.Seal:
		failed.Batch = m.Batch
		sealed, err = w.runner.Seal(slot)
	case wire.Restore:
		failed.Batch = m.ID
		sealed, err = w.copier.restore(c.ctx, m)
	case wire.Assign:
		failed.Attempt, err = m.Attempt.ID, w.run(c, slot, m.Attempt)
	}
	if err != nil {
		unfetched, _ := errors.AsType[fetchError](err)
		failed.Error, failed.Source, failed.Scratch = err.Error(), unfetched.source, errors.Is(err, scratch.ErrUnusable)
		w.link.Send(failed)
	} else if failed.Batch != 0 {
		answer := wire.Sealed{ID: failed.Batch, Bytes: kvbuffer.TotalBytes(sealed.Sizes), Batch: sealed}
		if seal, _ := c.message.(wire.Seal); seal.Hoard {
			w.mu.Lock()
			w.hoards[seal.Stage], answer.Sizes = kvbuffer.AddSizes(w.hoards[seal.Stage], sealed.Sizes), nil
			w.mu.Unlock()
		}
		w.link.Send(answer)
	}
}

func (w *worker) run(c command, slot int, a plan.Attempt) error {
	if err := w.replay.await(a.Stage); err != nil {
		w.runner.Forget(a)
		return err
	}
	w.watch.begin(slot, a.ID, c.cancel)
	result, err := w.runner.Run(c.ctx, slot, a)
	// Code that was cut short may have taken that for the end of its work.
	if w.watch.end(a.ID); cmp.Or(err, context.Cause(c.ctx)) != nil {
		w.removeUnfinished(fmt.Sprint(a.ID, "."))
		return cmp.Or(context.Cause(c.ctx), err)
	}
	w.handIn(a.ID, result)
	return nil
}
