package launcher

import (
	"context"
	"time"

	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/launcher/console"
)

// stopGrace is how long a driver has to return once the job is stopped.
const stopGrace = 3 * time.Second

// leader is the launcher's task.Executor. The driver has a goroutine of its own,
// so that a signal can stop a job whose driver is busy.
type leader struct {
	inputs   map[string][]input.File
	console  *console.Console
	requests chan []plan.Stage
	replies  chan reply
}

type reply struct {
	outcome task.Outcome
	err     error
}

func (l leader) Execute(stages []*task.Stage) (task.Outcome, error) {
	planned := make([]plan.Stage, len(stages))
	for i, s := range stages {
		planned[i] = s.Stage
	}
	l.requests <- planned
	r := <-l.replies
	return r.outcome, r.err
}

func (leader) Leads() bool                      { return true }
func (l leader) Files(name string) []input.File { return l.inputs[name] }
func (l leader) Log(line string)                { l.console.Note("%s", line) }

func (r *run) serveDriver(ctx context.Context, job mr.Job) error {
	l := leader{r.spec.Inputs, r.console, make(chan []plan.Stage), make(chan reply)}
	returned, overdue := make(chan error, 1), make(chan struct{})
	go func() { returned <- job.Drive(r.spec.Settings, l) }()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, func() { close(overdue) }) })()
	for {
		select {
		case stages := <-l.requests:
			outcome, err := r.execute(ctx, stages)
			l.replies <- reply{outcome, err}
		case err := <-returned:
			return err
		case <-overdue:
			return context.Cause(ctx)
		}
	}
}

func (r *run) execute(ctx context.Context, stages []plan.Stage) (task.Outcome, error) {
	if len(stages) == 0 {
		return task.Outcome{}, nil
	}
	if !r.job.Opened() {
		if err := r.connect(ctx); err != nil {
			return task.Outcome{}, err
		}
		if err := checkNeeds(r.config, r.job.Hosts); err != nil {
			return task.Outcome{}, err
		}
		if r.DryRun {
			return task.Outcome{}, r.describe(stages)
		}
		r.launched = true
		if err := r.job.Open(r.spec); err != nil {
			return task.Outcome{}, err
		}
		r.offerPage()
	}
	return r.job.Execute(ctx, stages)
}
