package mrtest

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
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
)

var (
	ampleBudget = mem.Divide(512*mem.MiB, 1)
	// In this little, a sort holds about one block at a time.
	tinyBudget = mem.Budget{Threads: 1, Heap: ampleBudget.Heap, Record: ampleBudget.Record, Side: mem.MiB, Main: 256, Ring: mem.MiB, LeanRing: mem.MiB}
)

// engine is master and container in one. It implements task.Env.
type engine struct {
	setup   Setup
	runner  *task.Runner
	context plan.Context
	texts   map[string]string // of the input files
	written map[string]*strings.Builder
	result  Result

	stage    plan.Stage
	work     plan.Work
	cuts     *bucket.Cuts
	attempts int
}

func newEngine(setup Setup) (e *engine, err error) {
	e = &engine{
		setup: setup, texts: map[string]string{}, written: map[string]*strings.Builder{},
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
	e.runner, err = task.NewRunner(context.Background(), budget, scratch.NewSpace(scratch.Dir{Path: os.TempDir()}), e)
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
	d.runner.Define(stages)
	outcome := task.Outcome{Attempts: map[int][]int{}}
	for _, s := range stages {
		for _, id := range s.Drop {
			d.runner.Drop(id)
		}
		d.stage, d.work, d.cuts = s.Stage, d.context.Cut(s.Stage), nil
		if err := d.runStage(&outcome); err != nil {
			return outcome, fmt.Errorf("%s failed: %w", s.Name(), err)
		}
	}
	return outcome, nil
}

// A stage's only batch has the stage's number.
func (e *engine) runStage(outcome *task.Outcome) error {
	s := e.stage
	for _, t := range e.work.Tasks {
		e.attempts++
		result, err := e.runner.Run(0, plan.Attempt{
			ID: e.attempts, Stage: s.ID, Shape: s.Shape(), Task: t, Batch: s.ID, Buckets: e.work.Buckets, SampleKeys: e.work.SampleKeys,
		})
		if err == nil {
			err = e.accept(result)
		}
		if err != nil {
			return err
		}
		outcome.Records, outcome.Attempts[s.ID] = append(outcome.Records, result.Records...), append(outcome.Attempts[s.ID], e.attempts)
	}
	if !s.HoldsOutput() {
		return nil
	}
	held := &plan.Held{Parts: s.Parts, Total: s.Total, Homes: make([]string, e.work.Buckets)}
	if s.Sink == plan.ToShuffle {
		held.Cuts, _ = e.Cuts(s.ID, plan.Sample{})
		held.Sizes = make([]kvbuffer.Size, held.Cuts.Buckets())
	}
	e.context.Held[s.ID] = held
	if e.runner.Hold(s.ID, held); len(e.work.Tasks) == 0 {
		return nil
	}
	sizes, counters, err := e.runner.Seal(0)
	if held.Sizes = sizes; err != nil {
		return err
	}
	return e.accept(task.Result{Counters: counters})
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

func (e *engine) Fetch(stage, from, to int, _ []string) io.ReadCloser {
	if from == to {
		return io.NopCloser(strings.NewReader(""))
	}
	data, err := e.runner.Store.Open(stage, []int{stage}, from, to)
	if err != nil {
		data = iotest.ErrReader(err)
	}
	return io.NopCloser(data)
}

func (e *engine) Cuts(_ int, sample plan.Sample) (bucket.Cuts, error) {
	if e.cuts == nil {
		e.cuts = new(plan.ChooseCuts(e.stage, []plan.Sample{sample}, e.work.Bytes, 1, plan.MaxParts))
	}
	return *e.cuts, nil
}

func (e *engine) Log(_ int, line string)    { e.result.Log = append(e.result.Log, line) }
func (*engine) Report(int, string, float64) {}
