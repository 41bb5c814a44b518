package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/output"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/scratch"
	"github.com/ringmr/ringmr/core/tuning"
)

// Env is a container's way to the rest of the job.
type Env interface {
	// OpenInput opens the file of a span.
	OpenInput(input.Span) (input.Source, error)
	// CreateOutput creates a file among the run's attempts.
	CreateOutput(name string) (io.WriteCloser, error)
	// FinishOutput may call finish in the background. The attempt counts only if that succeeds.
	FinishOutput(name string, finish func() error)
	// Fetch starts getting the blocks of a stage's buckets [from, to), from all
	// containers or, if hosts are named, from theirs.
	Fetch(ctx context.Context, stage, from, to int, hosts []string) io.ReadCloser
	// Cuts offers a sample and waits for the stage's cuts.
	Cuts(ctx context.Context, stage int, sample plan.Sample) (bucket.Cuts, error)
	// WorkDir makes a private directory that goes when the container does. It is called once.
	WorkDir() (string, error)
	// Log adds a line to an attempt's log.
	Log(attempt int, line string)
	// Report tells how an attempt is doing.
	Report(attempt int, status string, progress float64)
}

// Result is what a finished attempt hands in.
type Result struct {
	Counters counter.Set
	Files    []output.Staged
	Records  []byte
	// Headers has those of the inputs that it read.
	Headers Headers
	// Fault is the latest that it tolerated.
	Fault string
	// Took is how long it ran, and BatchBytes how much its batch holds so far.
	Took       time.Duration
	BatchBytes int64
	HotKeys    []HotKey
}

// Batch describes the sealed output of some tasks.
type Batch struct {
	Sizes    []kvbuffer.Size
	Counters counter.Set
	// Digest is a hash of the records. That of a stage is the sum of its batches'.
	Digest uint64
}

// Runner runs attempts on a container's threads. The methods that take a slot
// must be called from that slot's one goroutine; the others from any.
type Runner struct {
	// Store holds the container's sealed output.
	Store Store
	// Counters collects what no one attempt accounts for.
	Counters counter.Shared
	// Offers signals that Help may find work.
	Offers chan struct{}
	// MakeRoom is Spill, done once.
	MakeRoom func() error

	env     Env
	budget  mem.Budget
	tuned   tuning.Tuning
	threads []*Thread
	shelf   *input.Shelf

	buffers, smallBuffers *output.Buffers

	resizing sync.Mutex
	ringSize int

	mu     sync.Mutex
	stages map[int]*Stage
	held   map[int]*plan.Held
	shared []*sharedPart
}

// NewRunner returns a runner with the budget's threads.
func NewRunner(budget mem.Budget, tuned tuning.Tuning, space *scratch.Space, env Env) (*Runner, error) {
	r := &Runner{
		Offers: make(chan struct{}, budget.Threads),
		env:    env, budget: budget, tuned: tuned, ringSize: budget.Ring, stages: map[int]*Stage{}, held: map[int]*plan.Held{},
	}
	r.buffers, r.smallBuffers = newBuffers(budget)
	r.MakeRoom = sync.OnceValue(r.Spill)
	overdraft := mem.NewOverdraft(r.MakeRoom)
	r.shelf = input.NewShelf(budget.Threads, budget.Record, env.OpenInput, r.MakeRoom)
	for range budget.Threads {
		ring, err := kvbuffer.NewRing(budget.Ring, tuned, space, &r.Counters)
		if err != nil {
			r.Close()
			return nil, err
		}
		r.threads = append(r.threads, &Thread{runner: r, ring: ring, space: space, overdraft: overdraft})
	}
	return r, nil
}

// Spill moves all map output to scratch, and leaves room for giant records.
func (r *Runner) Spill() (err error) {
	r.resizing.Lock()
	defer r.resizing.Unlock()
	r.ringSize = r.budget.LeanRing
	r.trimBuffers()
	for _, t := range r.threads {
		if !t.parked {
			err = errors.Join(err, t.ring.Resize(r.ringSize))
		}
	}
	return err
}

// Park moves the map output of some slots to scratch and frees their rings, and gives the others theirs back.
func (r *Runner) Park(parked []bool) (err error) {
	r.resizing.Lock()
	defer r.resizing.Unlock()
	r.trimBuffers()
	for slot, t := range r.threads {
		if parked[slot] && !t.parked {
			err = errors.Join(err, t.ring.Resize(0))
		} else if t.parked && !parked[slot] {
			err = errors.Join(err, t.ring.Resize(r.ringSize))
		}
		t.parked = parked[slot]
	}
	return err
}

// Rest frees the rest of a slot's memory. It must have no open batch.
func (r *Runner) Rest(slot int) { r.threads[slot].unbind() }

// Define makes stages known.
func (r *Runner) Define(stages []*Stage) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range stages {
		r.stages[s.ID] = s
	}
}

// Hold describes a finished stage's output, for the stages that read it.
func (r *Runner) Hold(stage int, held *plan.Held) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held[stage] = held
	if s := r.stages[stage]; s != nil && s.Forget != nil {
		s.Forget()
	}
}

// Drop frees a stage's output. Its functions stay, as it may have to run again.
func (r *Runner) Drop(stage int) {
	r.Hold(stage, nil)
	r.Store.drop(stage)
}

// EndProgram reports whether the slot had one to end. Any goroutine may call it.
func (r *Runner) EndProgram(slot int, why error) bool {
	end := r.threads[slot].overrule.Swap(nil)
	if end != nil && *end != nil {
		(*end)(why)
	}
	return end != nil && *end != nil
}

// Waiting says what a slot waits for. Any goroutine may ask.
func (r *Runner) Waiting(slot int) Wait { return Wait(r.threads[slot].wait.Load()) }

func (r *Runner) lookUp(stage int) (*Stage, *plan.Held) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.stages[stage], r.held[stage]
}

// Expect announces an attempt, in the order in which they were assigned.
func (r *Runner) Expect(a plan.Attempt) {
	for _, p := range a.Task.Pieces {
		r.shelf.Expect(p.Span, p.Place)
	}
}

// Forget undoes Expect.
func (r *Runner) Forget(a plan.Attempt) {
	for _, p := range a.Task.Pieces {
		r.shelf.Forget(p.Span, p.Place)
	}
}

// Run runs an attempt, which ends early when ctx does. If it fails, the slot's open batch is lost.
func (r *Runner) Run(ctx context.Context, slot int, a plan.Attempt) (result Result, err error) {
	defer r.Forget(a)
	stage, _ := r.lookUp(a.Stage)
	if stage == nil || stage.Shape() != a.Shape {
		return result, fmt.Errorf("the driver built a different stage %d here than in the launcher: it may depend only on its arguments and on what it collects", a.Stage)
	}
	t, started := r.threads[slot], time.Now()
	t.setContext(ctx)
	err = t.guard(func() { result = t.run(stage, a) })
	if result.Took = time.Since(started); err == nil {
		result.Counters.Merge(r.Counters.Drain())
	}
	return result, err
}

// Seal ends the slot's open batch, and puts its output in the Store.
func (r *Runner) Seal(slot int) (b Batch, err error) {
	t := r.threads[slot]
	t.counters = counter.Set{}
	err = t.guard(func() {
		out, digest := t.seal()
		r.Store.put(t.Attempt.Stage, t.Attempt.Batch, out)
		b = Batch{out.Sizes, t.counters, digest}
	})
	t.counters.Merge(r.Counters.Drain())
	return b, err
}

// Close frees all that the runner holds. No other method may be running.
func (r *Runner) Close() {
	r.shelf.Close()
	for _, t := range r.threads {
		t.unbind()
		t.ring.Close()
	}
	r.trimBuffers()
}

func (r *Runner) trimBuffers() {
	r.buffers.Trim()
	r.smallBuffers.Trim()
}
