package worker

import (
	"fmt"
	"sync"

	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/wire"
)

// replay runs the driver again, feeding it what the launcher's driver collected.
type replay struct {
	runner    *task.Runner
	collected *wire.Queue[[]byte]

	mu      sync.Mutex
	changed sync.Cond
	defined int // the last stage
	ended   bool
	err     error
}

func startReplay(job task.Job, settings task.Settings, runner *task.Runner) *replay {
	r := &replay{runner: runner, collected: wire.NewQueue[[]byte]()}
	r.changed.L = &r.mu
	go func() {
		err := job.Drive(settings, r)
		r.update(func() { r.ended, r.err = true, err })
	}()
	return r
}

func (r *replay) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.changed.Broadcast()
}

// await waits until the driver has got as far as a stage, or never will.
func (r *replay) await(stage int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.defined < stage && !r.ended {
		r.changed.Wait()
	}
	if r.defined < stage && r.err != nil {
		return fmt.Errorf("the driver, which every host runs, failed here: %w", r.err)
	}
	return nil
}

func (r *replay) Execute(stages []*task.Stage) (outcome task.Outcome, err error) {
	if len(stages) == 0 {
		return outcome, nil
	}
	last := stages[len(stages)-1]
	r.runner.Define(stages)
	r.update(func() { r.defined = last.ID })
	if last.Sink == plan.ToDriver {
		outcome.Records, err = r.collected.Take()
	}
	return outcome, err
}

func (*replay) Leads() bool               { return false }
func (*replay) Files(string) []input.File { return nil }
func (*replay) Log(string)                {}
