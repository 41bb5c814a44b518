package mrtest

import (
	"errors"
	"iter"

	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/task"
)

// replay is another host's run of the driver, with its own copy of all that the
// driver's functions capture. It implements task.Executor.
type replay struct {
	next    func() ([]*task.Stage, bool)
	stop    func()
	yield   func([]*task.Stage) bool
	records []byte
}

func newReplay(job task.Job, settings task.Settings) *replay {
	r := &replay{}
	r.next, r.stop = iter.Pull(func(yield func([]*task.Stage) bool) {
		r.yield = yield
		_ = job.Drive(settings, r) // it shows as stages that are missing
	})
	return r
}

func (r *replay) Execute(stages []*task.Stage) (task.Outcome, error) {
	if !r.yield(stages) {
		return task.Outcome{}, errors.New("the job has ended")
	}
	return task.Outcome{Records: r.records}, nil
}

func (*replay) Leads() bool               { return false }
func (*replay) Files(string) []input.File { return nil }
func (*replay) Log(string)                {}
