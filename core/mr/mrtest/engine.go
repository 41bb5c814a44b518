package mrtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"testing/iotest"

	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/scratch"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/core/tuning"
)

var (
	ampleBudget = mem.Divide(512*mem.MiB, 1)
	// In this little, a sort holds about one block at a time.
	tinyBudget = mem.Budget{Threads: 1, Heap: ampleBudget.Heap, Record: ampleBudget.Record, Side: mem.MiB / 2, Output: mem.MiB / 2, Main: 256, Ring: mem.MiB, LeanRing: mem.MiB}
)

// engine is master and container in one. It implements task.Env.
type engine struct {
	setup   Setup
	runner  *task.Runner
	context plan.Context
	texts   map[string]string // of the input files
	written map[string]*strings.Builder
	result  Result
	other   *replay
	batches map[int][]int // by stage

	stage    plan.Stage
	work     plan.Work
	cuts     *bucket.Cuts
	attempts int
}

func newEngine(setup Setup) (e *engine, err error) {
	e = &engine{
		setup: setup, batches: map[int][]int{}, texts: map[string]string{}, written: map[string]*strings.Builder{},
		context: plan.Context{Inputs: map[string][]input.File{}, Held: map[int]*plan.Held{}, Slots: 1, SplitSize: setup.SplitSize},
		result:  Result{Files: map[string]string{}, Counters: counter.Zeros()},
	}
	e.addInput("", setup.Input)
	for name, text := range setup.Inputs {
		e.addInput(name, text)
	}
	budget := ampleBudget
	if setup.Spill {
		budget = tinyBudget
	}
	e.runner, err = task.NewRunner(budget, tuning.Tuning{}.OnThisHost(), scratch.NewSpace(scratch.Dir{Path: os.TempDir()}), e)
	return e, err
}

func (e *engine) addInput(name, text string) {
	file := input.File{Path: path.Join("input", name), Size: int64(len(text))}
	e.context.Inputs[name], e.texts[file.Path] = []input.File{file}, text
}

// driverSide implements task.Executor.
type driverSide struct{ *engine }

func (driverSide) Leads() bool                      { return true }
func (d driverSide) Files(name string) []input.File { return d.context.Inputs[name] }
func (d driverSide) Log(line string)                { d.engine.Log(0, line) }

func (d driverSide) Execute(stages []*task.Stage) (task.Outcome, error) {
	hosts := [][]*task.Stage{stages}
	if d.other != nil {
		theirs, _ := d.other.next()
		hosts = append(hosts, theirs)
	}
	outcome := task.Outcome{Attempts: map[int][]int{}}
	d.runner.Define(stages)
	for _, s := range stages {
		for _, id := range s.Drop {
			d.runner.Drop(id)
		}
		d.stage, d.work, d.cuts = s.Stage, d.context.Cut(s.Stage), nil
		if err := d.runStage(hosts, &outcome); err != nil {
			return outcome, fmt.Errorf("%s failed: %w", s.Name(), err)
		}
	}
	if d.other != nil {
		d.other.records = outcome.Records
	}
	return outcome, nil
}

// runStage gives the hosts tasks by turns. Each task is a batch of its own.
func (e *engine) runStage(hosts [][]*task.Stage, outcome *task.Outcome) error {
	s := e.stage
	var sizes [][]kvbuffer.Size
	for i, t := range e.work.Tasks {
		e.attempts++
		e.runner.Define(slices.DeleteFunc(slices.Clone(hosts[i%len(hosts)]), func(other *task.Stage) bool { return other.ID != s.ID }))
		result, err := e.runner.Run(context.Background(), 0, plan.Attempt{
			ID: e.attempts, Stage: s.ID, Shape: s.Shape(), Task: t, Batch: e.attempts, Buckets: e.work.Buckets, SampleKeys: e.work.SampleKeys, Places: e.work.Places(),
		})
		if err == nil && s.HoldsOutput() {
			var sealed task.Batch
			sealed, err = e.runner.Seal(0)
			result.Counters.Merge(sealed.Counters)
			sizes, e.batches[s.ID] = append(sizes, sealed.Sizes), append(e.batches[s.ID], e.attempts)
		}
		if err == nil {
			err = e.accept(result)
		}
		if err != nil {
			return err
		}
		outcome.Records, outcome.Attempts[s.ID] = append(outcome.Records, result.Records...), append(outcome.Attempts[s.ID], e.attempts)
	}
	if s.HoldsOutput() {
		e.hold(sizes)
	}
	return nil
}

func (e *engine) hold(batches [][]kvbuffer.Size) {
	s, buckets := e.stage, e.work.Buckets
	held := &plan.Held{Parts: s.Parts, Total: s.Total, Homes: make([]string, buckets)}
	if s.Sink == plan.ToShuffle {
		held.Cuts, _ = e.Cuts(context.Background(), s.ID, plan.Sample{})
		buckets = held.Cuts.Buckets()
	}
	held.Sizes = make([]kvbuffer.Size, buckets)
	for _, sizes := range batches {
		for i := range held.Sizes {
			held.Sizes[i].Add(sizes[i])
		}
	}
	e.context.Held[s.ID] = held
	e.runner.Hold(s.ID, held)
}

func (e *engine) accept(result task.Result) error {
	counter.Set(e.result.Counters).Merge(result.Counters)
	for _, f := range result.Files {
		name := path.Join(f.Dir, f.Name)
		if _, taken := e.result.Files[name]; taken {
			return fmt.Errorf("two writers made the output file %s", name)
		}
		e.result.Files[name] = e.written[f.Temporary].String()
	}
	if e.setup.Spill {
		return e.runner.Spill()
	}
	return nil
}

type (
	unclosed struct{}
	literal  struct {
		io.ReaderAt
		unclosed
	}
	memoryFile struct {
		io.Writer
		unclosed
	}
)

func (unclosed) Close() error { return nil }

func (e *engine) OpenInput(span input.Span) (input.Source, error) {
	return literal{ReaderAt: strings.NewReader(e.texts[span.File.Path])}, nil
}

func (e *engine) CreateOutput(name string) (io.WriteCloser, error) {
	e.written[name] = new(strings.Builder)
	return memoryFile{Writer: e.written[name]}, nil
}

func (*engine) FinishOutput(_ string, finish func() error) { _ = finish() } // memory takes all

func (e *engine) Fetch(_ context.Context, stage, from, to int, _ []string) io.ReadCloser {
	data, err := e.runner.Store.Open(stage, e.batches[stage], from, to)
	if err != nil {
		data = iotest.ErrReader(err)
	}
	return io.NopCloser(data)
}

func (e *engine) Cuts(_ context.Context, _ int, sample plan.Sample) (bucket.Cuts, error) {
	if e.cuts == nil {
		e.cuts = new(plan.ChooseCuts(e.stage, []plan.Sample{sample}, e.work.Bytes, 1, plan.NewBucketing(tuning.Tuning{}.OnThisHost(), plan.MaxParts)))
	}
	return *e.cuts, nil
}

func (e *engine) Log(_ int, line string)    { e.result.Log = append(e.result.Log, line) }
func (*engine) Report(int, string, float64) {}

func (*engine) WorkDir() (string, error) { return "", errors.ErrUnsupported }
