package task

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/record"
	"github.com/ringmr/ringmr/core/scratch"
	"github.com/ringmr/ringmr/core/sorter"
	"github.com/ringmr/ringmr/core/spill"
)

// Thread is one slot of a container, with its memory. Pipelines work through it.
type Thread struct {
	// Attempt is the one being run, and Piece the piece of it.
	Attempt plan.Attempt
	Piece   plan.Piece
	// Batch is set while records of a file are being mapped.
	Batch *input.Batch
	// Collector takes the records of a stage that shuffles or stores them.
	Collector *Collector
	// Where, if set, describes the record being worked on.
	Where func() string

	runner    *Runner
	ctx       context.Context
	ring      *kvbuffer.Ring
	parked    bool // guarded by the runner's resizing
	space     *scratch.Space
	overdraft *mem.Overdraft

	stage    *Stage
	pipeline Pipeline
	buffer   *mem.Buffer // for input, or for holding output until its turn
	area     *mem.Buffer
	reader   *input.Reader
	sorter   *sorter.Sorter
	cursor   Cursor
	keyRun   keyRun

	pieces   []plan.Piece
	consumed int64
	counters counter.Set
	files    []*File
	skipped  *File
	result   Result
	unit     *sharedUnit
	failure  error
	overrule atomic.Pointer[func(error)]
	wait     atomic.Uint64 // see Wait
}

// abort unwinds a thread that has failed.
type abort struct{}

// Fail ends the attempt with err. It does not return.
func (t *Thread) Fail(err error) {
	if t.failure == nil {
		t.failure = err
	}
	panic(abort{})
}

// Reject is Fail for an error that the current record caused.
func (t *Thread) Reject(err error) { t.Fail(t.locate(err)) }

// Pin returns a Where that goes on describing the current record.
func (t *Thread) Pin() func() string {
	if t.Where == nil {
		return nil
	}
	place := t.Where()
	return func() string { return place }
}

func (t *Thread) locate(err error) error {
	if t.Where == nil {
		return err
	}
	return fmt.Errorf("%s: %w", t.Where(), err)
}

// Check is Fail, unless err is nil.
func (t *Thread) Check(err error) {
	if err != nil {
		t.Fail(err)
	}
}

// guard runs do, and turns a failure or a panic into an error. Sources leave
// their state in place while a panic unwinds, so Where still holds here.
func (t *Thread) guard(do func()) (err error) {
	t.failure = nil
	defer func() {
		if p := recover(); p != nil && t.failure == nil {
			t.failure = t.locate(Panic(p))
		}
		// Users' code may have recovered from an abort; the failure stands.
		if err = t.failure; err != nil {
			t.unbind()
		}
	}()
	do()
	return nil
}

// ErrPanic is wrapped by the errors of Panic.
var ErrPanic = errors.New("panic")

// Panic describes a panic to the deferred function that has recovered from it.
func Panic(value any) error { return fmt.Errorf("%w: %v\n%s", ErrPanic, value, userStack()) }

// userStack returns the stack of a panic without the engine's own frames.
func userStack() string {
	_, stack, _ := strings.Cut(string(debug.Stack()), "\npanic(")
	lines := strings.Split(strings.TrimSpace(stack), "\n")
	var all, own []string
	for frame := range slices.Chunk(lines[min(2, len(lines)):], 2) {
		all = append(all, frame...)
		if !strings.HasPrefix(frame[0], "github.com/ringmr/ringmr/core/") && !strings.Contains(frame[0], "github.com/ringmr/ringmr/node/") && !strings.Contains(frame[0], "sync.(*WaitGroup)") {
			own = append(own, frame...)
		}
	}
	if len(own) == 0 || len(all) > 0 && own[0] != all[0] {
		own = all // the panic is the engine's
	}
	return strings.Join(own, "\n")
}

func (t *Thread) setContext(ctx context.Context) { t.ctx = context.WithValue(ctx, threadKey{}, t) }

// Context ends when the attempt is given up.
func (t *Thread) Context() context.Context { return t.ctx }

type threadKey struct{}

// ThreadOf returns the thread whose Context this is. It is how the engine's own jobs
// get at what package mr does not show.
func ThreadOf(ctx context.Context) *Thread { return ctx.Value(threadKey{}).(*Thread) }

// Env is the container's way to the rest of the job.
func (t *Thread) Env() Env { return t.runner.env }

// Budget is the container's.
func (t *Thread) Budget() mem.Budget { return t.runner.budget }

// NewScratch returns an empty scratch file, for the caller to close.
func (t *Thread) NewScratch() *spill.File { return spill.NewFile(t.space) }

// Count adds n to a counter of the attempt.
func (t *Thread) Count(name string, n int64) { t.counters[name] += n }

// TableMemory is the room for the stage's combining table.
func (t *Thread) TableMemory() int { return t.runner.budget.Main - t.area.Share() }

func (t *Thread) bind(stage *Stage, a plan.Attempt) {
	if t.stage == stage && t.Attempt.Batch == a.Batch {
		t.Attempt = a
		return
	}
	t.unbind()
	t.stage, t.Attempt = stage, a
	budget := t.runner.budget
	area := budget.Main
	if stage.Combine != nil {
		area /= 2
		if !slices.ContainsFunc(stage.Legs, func(l plan.Leg) bool { return l.Source == plan.Shuffled }) {
			area /= 4
		}
	}
	t.area, t.buffer = mem.NewBuffer(area, t.overdraft), mem.NewBuffer(budget.Side, t.overdraft)
	t.area.BeforeLoan = t.awaitTurn
	t.sorter = sorter.New(t.area, t.runner.tuned, t.space, &t.runner.Counters)
	if stage.HoldsOutput() {
		t.Collector = newCollector(t)
	}
	t.pipeline = stage.Open(t)
}

// unbind frees all that the thread holds for its stage.
func (t *Thread) unbind() {
	if t.stage == nil {
		return
	}
	for _, f := range t.files {
		f.abandon()
	}
	if t.pipeline.Close != nil {
		t.pipeline.Close()
	}
	if t.Collector != nil {
		t.Collector.writer.Close().Release()
	}
	t.sorter.Reset()
	t.area.Free()
	t.buffer.Free()
	t.stage, t.pipeline, t.Collector, t.reader, t.files, t.Where = nil, Pipeline{}, nil, nil, nil, nil
	t.Batch, t.skipped, t.keyRun = nil, nil, keyRun{}
}

func (t *Thread) run(stage *Stage, a plan.Attempt) Result {
	t.counters, t.result, t.consumed = counter.Set{counter.Tasks: 1}, Result{}, 0
	t.bind(stage, a)
	if pieces := a.Task.Pieces; stage.Divisible && stage.Legs[pieces[0].Leg].Source == plan.Shuffled && !stage.Legs[pieces[0].Leg].Whole {
		t.sharePart(pieces[0])
	} else {
		for len(pieces) > 0 {
			n := 1
			for n < len(pieces) && pieces[n].Leg == pieces[0].Leg {
				n++
			}
			t.runPieces(pieces[:n])
			pieces = pieces[n:]
		}
	}
	if t.Collector != nil && t.Collector.sampler != nil {
		t.flushPipeline()
		t.Collector.awaitCuts()
	}
	if t.skipped != nil {
		t.skipped.Close()
		t.skipped = nil
	}
	t.result.HotKeys = append(t.result.HotKeys, t.keyRun.take()...)
	if t.result.Counters = t.counters; t.Collector != nil {
		t.result.BatchBytes = t.Collector.bytes
	}
	return t.result
}

func (t *Thread) runPieces(pieces []plan.Piece) {
	t.pieces = pieces
	t.enter(pieces[0])
	t.pipeline.Run(pieces[0].Leg)
	t.Where = nil
	if t.failure != nil {
		t.Fail(t.failure)
	}
}

func (t *Thread) enter(p plan.Piece) {
	t.Check(context.Cause(t.ctx))
	if t.Piece = p; t.Collector != nil {
		t.Collector.enter(p)
	}
}

func (t *Thread) flushPipeline() {
	if t.pipeline.Flush != nil {
		t.pipeline.Flush()
	}
	t.Collector.flush()
}

func (t *Thread) seal() (out *kvbuffer.Output, digest uint64) {
	t.flushPipeline()
	if out, digest = t.Collector.writer.Close(), t.Collector.digest; t.pipeline.Digest != nil {
		digest += t.pipeline.Digest()
	}
	t.Collector = nil
	t.unbind()
	for _, size := range out.Sizes {
		t.Count(counter.ShuffleRecords, size.Records)
		t.Count(counter.ShuffleBytes, size.Bytes)
	}
	return out, digest
}

// Return appends a record to those that go back to the driver.
func (t *Thread) Return(key, value string) {
	t.result.Records = record.Append(t.result.Records, mem.Bytes(key), nil, mem.Bytes(value))
	if len(t.result.Records) > MaxCollected {
		t.Fail(ErrTooMuchCollected)
	}
}

// Wait says what a thread is waiting for. Any two waits differ.
type Wait uint64

// Program is the id of the process that it waits for, or else 0.
func (w Wait) Program() int { return int(uint32(w)) }

// Await says that the thread starts to wait for a process or, with 0, goes on.
func (t *Thread) Await(pid int) { t.wait.Store((t.wait.Load()>>32+1)<<32 | uint64(pid)) }

// OnOverdue says what ends the thread's program, if that is silent or takes too long. The attempt then goes on.
func (t *Thread) OnOverdue(end func(why error)) { t.overrule.Store(&end) }
