package mr

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/ringmr/ringmr/core/codec"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
)

// Job is a named driver, to be passed to launcher.Main.
type Job = task.Job

// NewJob returns the job that `job = "name"` selects.
func NewJob(name string, driver func(*Plan) error) Job {
	return Job{Name: name, Drive: func(settings task.Settings, executor task.Executor) error {
		p := &Plan{settings: settings, executor: executor, args: map[string]string{}, attempts: map[int][]int{}}
		return p.finish(p.drive(driver))
	}}
}

// Plan collects a job's stages. They run when the driver collects a result, and
// when it returns. A mistake in the plan, such as a bad argument or a type that
// cannot be encoded, is reported then, before any of them starts.
type Plan struct {
	settings task.Settings
	executor task.Executor
	err      error

	args map[string]string // those that the driver asked for, with their values
	// closed means that the driver is waiting or has returned, so any caller is a task.
	closed  atomic.Bool
	inputs  []string // likewise
	started bool

	stages   int
	pending  []*task.Stage
	shuffles []*holding // of the pending stages
	drop     []int      // before the next stage

	outputs    []string
	committers []committer
	attempts   map[int][]int
}

// holding is the output of a stage while it is on the hosts.
type holding struct{ stage int }

func (p *Plan) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *Plan) drive(driver func(*Plan) error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			p.fail(fmt.Errorf("in the driver: %w", task.Panic(value)))
			err = p.err
		}
	}()
	if err := driver(p); err != nil || p.err != nil {
		// What went wrong first may be why the driver gave up.
		p.fail(err)
		return p.err
	}
	if p.stages == 0 {
		p.fail(errors.New("the job does nothing: end its plan with WriteText or Write"))
	}
	p.refuseUnreadInputs()
	_, err = p.execute()
	return err
}

// Reducers returns the job's `reducers` key or, if that is not set, otherwise.
func (p *Plan) Reducers(otherwise int) int {
	if p.settings.ReducersSet {
		return p.settings.Reducers
	}
	return otherwise
}

// Path makes a path absolute, taking it as relative to the job's file.
func (p *Plan) Path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.settings.Dir, path)
}

// Logf shows a line to the user, once, however many processes run the driver.
func (p *Plan) Logf(format string, args ...any) { p.executor.Log(fmt.Sprintf(format, args...)) }

func layoutOf[T any](p *Plan, mode codec.Mode) *codec.Layout {
	l, err := codec.Compile[T](mode)
	if err != nil {
		p.fail(err)
		return &codec.Layout{}
	}
	return l
}

// keptLayout is layoutOf for values that outlive the call that brings them.
func keptLayout[T any](p *Plan, by string) *codec.Layout {
	l := layoutOf[T](p, codec.Value)
	if l.Borrows {
		p.fail(fmt.Errorf("%s keeps values of type %T, so they cannot hold a View: use string or []byte", by, *new(T)))
	}
	return l
}

func (p *Plan) add(s *task.Stage) int {
	p.stages++
	s.ID, s.Drop, p.drop = p.stages, p.drop, nil
	p.pending = append(p.pending, s)
	return s.ID
}

// execute runs the pending stages.
func (p *Plan) execute() ([]byte, error) {
	if !p.started {
		p.started = true
		p.refuseUnknownArgs()
	}
	if p.err != nil {
		return nil, p.err
	}
	for _, h := range p.shuffles {
		p.dropAfterLastUse(h.stage)
		h.stage = 0
	}
	p.closed.Store(true)
	outcome, err := p.executor.Execute(p.pending)
	p.pending, p.shuffles = nil, nil
	maps.Copy(p.attempts, outcome.Attempts)
	p.fail(err)
	return outcome.Records, err
}

func (p *Plan) dropAfterLastUse(stage int) {
	drop := &p.drop
	for _, s := range slices.Backward(p.pending) {
		if slices.ContainsFunc(s.Legs, func(l plan.Leg) bool { return l.From == stage }) {
			break
		}
		drop = &s.Drop
	}
	*drop = append(*drop, stage)
}

// finish tells the output formats that have a committer how the job ended.
func (p *Plan) finish(err error) error {
	if !p.executor.Leads() || !p.started {
		return err
	}
	for _, c := range p.committers {
		if err != nil {
			err = errors.Join(err, c.Abort())
			continue
		}
		var ids []string
		for _, attempt := range p.attempts[c.stage] {
			ids = append(ids, p.attemptID(attempt))
		}
		if err = c.Commit(ids); err != nil {
			err = errors.Join(fmt.Errorf("committing the output: %w", err), c.Abort())
		}
	}
	return err
}

func (p *Plan) attemptID(attempt int) string { return fmt.Sprintf("%s-%d", p.settings.Run, attempt) }
