// Package master places one job's tasks in its containers, and redoes what is lost.
// Like the resource manager it is a state machine with no I/O and no clock.
package master

import (
	"cmp"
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

// Config describes a job.
type Config struct {
	Job       string
	Inputs    map[string][]input.File
	SplitSize int64
	// Attempts is how often a task may fail before the job does.
	Attempts   int
	Allowances []plan.Allowance
}

type container struct {
	rm.Container
	address transport.Address
	slots   []*slot // none until it is ready
	// unreadable counts the fetches from it that have failed.
	unreadable int
}

// slot is a thread of a container.
type slot struct {
	container *container
	index     int
	// attempt is the one running, if any; batch is the output not yet sealed, if any.
	attempt  *plan.Attempt
	task     int
	progress float64
	batch    *batch
	sealing  bool
	// void means that the answer to come is of no interest.
	void bool
}

func (s *slot) idle() bool { return s.attempt == nil && !s.sealing }

// Master is the state of a job.
type Master struct {
	// Counters sums those of the work that still counts.
	Counters counter.Set

	config     Config
	context    plan.Context
	headers    task.Headers
	maxBuckets int
	asked      bool
	ring       []*container
	byID       map[int]*container
	starting   int     // containers not yet ready
	awaited    int     // containers that crashed, and will be granted again
	slots      []*slot // each container's first, then each one's second, and so on
	record     *record

	submitted bool
	waiting   []*stage
	current   *stage
	held      []*stage // finished, with output on the hosts
	outcome   task.Outcome
	collected bool
	failed    bool

	ticks   int
	actions []Action
}

// record is what outlasts a start from the beginning.
type record struct {
	lastAttempt, lastBatch int
	// crashes counts those that made the job start over, and stillborn, by host, those with no task to blame.
	crashes   int
	stillborn map[string]int
	// strikes counts, by host, the tasks that failed there and succeeded elsewhere.
	strikes map[string]int
	retries int64
}

// New returns the master of a job.
func New(config Config) *Master {
	return newMaster(config, &record{stillborn: map[string]int{}, strikes: map[string]int{}})
}

func newMaster(config Config, r *record) *Master {
	return &Master{
		Counters: counter.Set{counter.FailedAttempts: r.retries}, config: config, record: r, byID: map[int]*container{}, maxBuckets: math.MaxInt,
		context: plan.Context{Inputs: config.Inputs, Held: map[int]*plan.Held{}, SplitSize: config.SplitSize},
	}
}

// Successor returns the master for running the job again, after ErrStartOver.
func (m *Master) Successor() *Master { return newMaster(m.config, m.record) }

// Header is that of the job's `input`, if it is made of tables.
func (m *Master) Header() task.Header { return m.headers[""] }

// Step applies an event.
func (m *Master) Step(e Event) []Action {
	if m.actions = nil; m.failed {
		return nil
	}
	switch e := e.(type) {
	case Submit:
		m.submitted, m.outcome = true, task.Outcome{Attempts: map[int][]int{}}
		for _, planned := range e.Stages {
			m.waiting = append(m.waiting, newStage(planned))
		}
		if !m.asked {
			m.asked = true
			m.do(Ask{rm.Ask{Job: m.config.Job, CPUs: math.MaxInt, MinMemory: mem.MinContainer}})
		}
	case Granted:
		m.byID[e.ID] = &container{Container: e.Container}
		m.ring, m.starting, m.awaited = append(m.ring, m.byID[e.ID]), m.starting+1, max(m.awaited-1, 0)
	case Heard:
		if c := m.byID[e.Container]; c != nil {
			m.hear(c, e.Message)
		}
	case Lost:
		if c := m.byID[e.Container]; c != nil {
			m.lose(c, e)
		}
	case Tick:
		if m.ticks++; m.current != nil {
			m.awaitSamples()
		}
	}
	m.advance()
	return m.actions
}

func (m *Master) do(a Action) {
	if !m.failed {
		m.actions = append(m.actions, a)
	}
}

func (m *Master) broadcast(message wire.Message) {
	for _, c := range m.ring {
		m.do(Send{c.ID, message})
	}
}

func (m *Master) fail(err error) {
	m.do(Finish{Err: err})
	m.failed = true
}

func (m *Master) hear(c *container, message wire.Message) {
	switch message := message.(type) {
	case wire.Ready:
		if c.slots == nil {
			m.admit(c, message)
		}
	case wire.Sampled:
		m.sampled(message)
	case wire.Done:
		if slot := c.running(message.Attempt); slot != nil {
			m.done(slot, message.Result)
		}
	case wire.Synced:
		m.synced(message)
	case wire.Sealed:
		if slot := c.sealing(message.Batch); slot != nil {
			m.sealed(slot, message)
		}
	case wire.Report:
		m.report(c, message)
	case wire.Failed:
		if slot := cmp.Or(c.running(message.Attempt), c.sealing(message.Batch)); slot != nil {
			m.attemptFailed(slot, message)
		}
	}
}

// admit also tells a container that comes late what the others know.
func (m *Master) admit(c *container, ready wire.Ready) {
	c.address, m.maxBuckets, m.starting = ready.Address, min(m.maxBuckets, ready.MaxBuckets), m.starting-1
	for i := range ready.Slots {
		c.slots = append(c.slots, &slot{container: c, index: i})
	}
	for _, s := range m.held {
		m.do(Send{c.ID, m.hold(s)})
	}
	if s := m.current; s != nil && s.cuts != nil {
		m.do(Send{c.ID, wire.Cuts{Stage: s.ID, Cuts: *s.cuts}})
	}
	if m.starting == 0 || m.current != nil {
		m.lineUp()
	}
}

// lineUp takes stock after the containers have changed.
func (m *Master) lineUp() {
	m.slots, m.context.Hosts = nil, nil
	for _, c := range m.ring {
		m.slots = append(m.slots, c.slots...)
		m.context.Hosts = append(m.context.Hosts, slices.Repeat([]string{c.Node}, len(c.slots))...)
	}
	slices.SortStableFunc(m.slots, func(a, b *slot) int { return a.index - b.index })
	if m.context.Slots = len(m.slots); m.current != nil {
		m.chooseHosts()
	}
}

// advance gives out work, ends the current stage if it is complete, and starts what comes next.
func (m *Master) advance() {
	for m.submitted && !m.failed {
		if s := m.current; s != nil {
			if m.dispatch(); !s.complete() {
				return
			}
			m.endStage()
		}
		switch {
		case len(m.waiting) == 0:
			m.submitted = false
			m.do(Finish{Outcome: m.outcome})
		case m.starting > 0 || len(m.slots) == 0:
			return
		default:
			next := m.waiting[0]
			m.waiting = m.waiting[1:]
			m.startStage(next)
		}
	}
}

func (m *Master) describe(s *slot) string {
	switch {
	case s.void:
		return s.container.Node
	case s.attempt == nil:
		return fmt.Sprintf("%s on %s", m.current.Name(), s.container.Node)
	}
	return fmt.Sprintf("task %d of %s on %s", s.attempt.Task.Index, m.current.Name(), s.container.Node)
}

// Describe names a running attempt for a message, or returns "".
func (m *Master) Describe(container, attempt int) string {
	if c := m.byID[container]; c != nil && c.running(attempt) != nil {
		return m.describe(c.running(attempt))
	}
	return ""
}

func (c *container) find(match func(*slot) bool) *slot {
	if i := slices.IndexFunc(c.slots, match); i >= 0 {
		return c.slots[i]
	}
	return nil
}

func (c *container) running(attempt int) *slot {
	return c.find(func(s *slot) bool { return s.attempt != nil && s.attempt.ID == attempt })
}

func (c *container) sealing(batch int) *slot {
	return c.find(func(s *slot) bool { return s.sealing && s.batch.id == batch })
}
