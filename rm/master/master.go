// Package master places one job's tasks in its containers. Like the resource
// manager it is a state machine with no I/O and no clock.
package master

import (
	"fmt"
	"math"
	"slices"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm"
)

type container struct {
	rm.Container
	address transport.Address
	slots   []*slot // none until it is ready
}

// slot is a thread of a container.
type slot struct {
	container *container
	index     int
	// attempt is the one running, if any; batch is the output not yet sealed, if any.
	attempt  *plan.Attempt
	progress float64
	batch    int
	sealing  bool
}

// Master is the state of a job.
type Master struct {
	// Counters sums those of the accepted attempts and batches.
	Counters counter.Set

	job        string
	allowances []plan.Allowance
	headers    task.Headers
	context    plan.Context
	maxBuckets int
	asked      bool
	ring       []*container
	byID       map[int]*container
	starting   int     // containers not yet ready
	slots      []*slot // each container's first, then each one's second, and so on

	submitted bool
	waiting   []plan.Stage
	current   *stage
	outcome   task.Outcome
	failed    bool

	lastAttempt, lastBatch int
	actions                []Action
}

// New returns the master of a job with the given inputs and `split_size`.
func New(job string, inputs map[string][]input.File, splitSize int64, allowances ...plan.Allowance) *Master {
	return &Master{
		Counters: counter.Set{}, job: job, allowances: allowances, byID: map[int]*container{}, maxBuckets: math.MaxInt,
		context: plan.Context{Inputs: inputs, Held: map[int]*plan.Held{}, SplitSize: splitSize},
	}
}

// Step applies an event.
func (m *Master) Step(e Event) []Action {
	if m.actions = nil; m.failed {
		return nil
	}
	switch e := e.(type) {
	case Submit:
		m.submitted, m.waiting, m.outcome = true, e.Stages, task.Outcome{Attempts: map[int][]int{}}
		if !m.asked {
			m.asked = true
			m.do(Ask{rm.Ask{Job: m.job, CPUs: math.MaxInt, MinMemory: mem.MinContainer}})
		}
	case Granted:
		m.byID[e.ID] = &container{Container: e.Container}
		m.ring, m.starting = append(m.ring, m.byID[e.ID]), m.starting+1
	case Heard:
		if c := m.byID[e.Container]; c != nil {
			m.hear(c, e.Message)
		}
	case Lost:
		if c := m.byID[e.Container]; c != nil {
			m.fail(fmt.Errorf("lost the container on %s: %s", c.Node, e.Reason))
		}
	case Tick:
		if m.current != nil {
			m.tick()
		}
	}
	m.advance()
	return m.actions
}

func (m *Master) do(a Action) { m.actions = append(m.actions, a) }

func (m *Master) broadcast(message wire.Message) {
	for _, c := range m.ring {
		m.do(Send{c.ID, message})
	}
}

func (m *Master) fail(err error) {
	m.failed = true
	m.do(Finish{Err: err})
}

func (m *Master) hear(c *container, message wire.Message) {
	if ready, ok := message.(wire.Ready); ok && c.slots == nil {
		m.admit(c, ready)
	}
	if m.current == nil {
		return
	}
	switch message := message.(type) {
	case wire.Sampled:
		m.sampled(message)
	case wire.Done:
		m.done(c.slots[message.Slot], message)
	case wire.Synced:
		m.synced(c, message)
	case wire.Sealed:
		m.sealed(c.slots[message.Slot], message)
	case wire.Report:
		m.report(c, message)
	case wire.Failed:
		m.fail(fmt.Errorf("%s failed: %s", m.describe(c.slots[message.Slot]), message.Error))
	}
}

func (m *Master) admit(c *container, ready wire.Ready) {
	c.address, m.maxBuckets = ready.Address, min(m.maxBuckets, ready.MaxBuckets)
	for i := range ready.Slots {
		c.slots = append(c.slots, &slot{container: c, index: i})
	}
	m.context.Slots += ready.Slots
	if m.starting--; m.starting > 0 {
		return
	}
	m.slots, m.context.Hosts = nil, nil
	for _, c := range m.ring {
		m.context.Hosts = append(m.context.Hosts, slices.Repeat([]string{c.Node}, len(c.slots))...)
	}
	for i := 0; len(m.slots) < m.context.Slots; i++ {
		for _, c := range m.ring {
			if i < len(c.slots) {
				m.slots = append(m.slots, c.slots[i])
			}
		}
	}
}

// advance ends the current stage if it is complete, and starts what comes next.
func (m *Master) advance() {
	for m.submitted && !m.failed && m.starting == 0 && len(m.slots) > 0 {
		if m.current != nil {
			if !m.current.complete() {
				return
			}
			m.endStage()
		}
		if len(m.waiting) == 0 {
			m.submitted = false
			m.do(Finish{Outcome: m.outcome})
			return
		}
		m.startStage(m.waiting[0])
		m.waiting = m.waiting[1:]
	}
}

func (m *Master) describe(s *slot) string {
	if s.attempt == nil {
		return fmt.Sprintf("%s on %s", m.current.Name(), s.container.Node)
	}
	return fmt.Sprintf("task %d of %s on %s", s.attempt.Task.Index, m.current.Name(), s.container.Node)
}

// Describe names a container's running attempt for a message.
func (m *Master) Describe(container, attempt int) string {
	c := m.byID[container]
	if s := c.running(attempt); s != nil {
		return m.describe(s)
	}
	return c.Node
}

func (c *container) running(attempt int) *slot {
	for _, s := range c.slots {
		if s.attempt != nil && s.attempt.ID == attempt {
			return s
		}
	}
	return nil
}
