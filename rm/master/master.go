// Package master places one job's tasks in its containers, and redoes what is lost.
// Like the resource manager it is a state machine with no I/O and no clock.
package master

import (
	"bytes"
	"cmp"
	"maps"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm"
	"github.com/ringmr/ringmr/rm/journal"
)

// Config describes a job.
type Config struct {
	Job       string
	Inputs    map[string][]input.File
	SplitSize int64
	// Attempts is how often a task may fail before the job does.
	Attempts   int
	Allowances []plan.Allowance
	Speculate  bool
	Protect    Protection
	// SharedSlots, unless zero, is the size of a cluster that other jobs use too.
	SharedSlots int
	// Only, if set, ends the job with ErrOnly once that one task has run.
	Only *Only
}

// Master is the state of a job.
type Master struct {
	// Counters sums those of the work that still counts.
	Counters counter.Set

	config  Config
	context plan.Context
	headers task.Headers
	past    *journal.Past // less the stages that have been submitted
	memory  *memory
	crew

	stages    map[int]*stage
	goals     []*stage // not finished
	live      []*stage // with output on the hosts
	saved     []*stage // with output in the run's directory
	sides     []*stage // side data that the next stage may read
	fleeting  []*stage
	last      *stage // of the Submit that awaits its answer
	current   *stage
	collected [][]byte
	// stale means that the current stage may no longer be the one to run.
	stale       bool
	protections map[int]*protection

	asked   rm.Ask
	halting *halting
	ended   bool
	ticks   int
	actions []Action
}

// memory is what outlasts a start from the beginning.
type memory struct {
	// lastID numbers attempts, results and protections alike.
	lastID int
	// stillborn counts, by host, the containers that ended with no task to blame.
	stillborn map[string]int
	// strikes counts, by host, the tasks that failed there and succeeded elsewhere.
	strikes map[string]int
	// counters has those that nothing undoes.
	counters counter.Set
}

// New returns the master of a job, which takes past over.
func New(config Config, past *journal.Past) *Master {
	return newMaster(config, past, &memory{stillborn: map[string]int{}, strikes: map[string]int{}, counters: counter.Set{}})
}

func newMaster(config Config, past *journal.Past, memory *memory) *Master {
	m := &Master{
		Counters: maps.Clone(memory.counters), config: config, past: past, memory: memory,
		context: plan.Context{Inputs: config.Inputs, Held: map[int]*plan.Held{}, SplitSize: config.SplitSize},
		crew:    crew{byID: map[int]*container{}},
		stages:  map[int]*stage{}, protections: map[int]*protection{}, headers: task.Headers{},
	}
	m.recallJob()
	return m
}

// Successor returns the master for running the driver again, after ErrStartOver.
func (m *Master) Successor(past *journal.Past) *Master { return newMaster(m.config, past, m.memory) }

// Header is that of the job's `input`, if it is made of tables.
func (m *Master) Header() task.Header { return m.headers[""] }

// Step applies an event.
func (m *Master) Step(e Event) []Action {
	if m.actions = nil; m.ended {
		return nil
	}
	wasHalting := m.halting != nil
	switch e := e.(type) {
	case Submit:
		m.submit(e.Stages)
	case Returned:
		m.abandon()
	case Granted:
		m.granted(e.Container)
	case Heard:
		if c := m.byID[e.Container]; c != nil {
			m.hear(c, e.Message)
		}
	case Lost:
		if c := m.byID[e.Container]; c != nil {
			m.lose(c, e)
		}
	case Halt:
		m.halt(e.Err)
		m.halting.within = max(m.halting.within, e.Within)
	case Tick:
		if m.ticks++; m.current != nil && m.halting == nil {
			m.awaitSamples()
			m.speculate()
			m.current.changed = m.current.changed || m.current.waitsForTick
		}
	}
	m.advance()
	_, tick := e.(Tick)
	if m.halting == nil {
		m.resize(tick)
		m.advance() // as slots may have come or gone
		m.ask(tick)
	}
	if m.halting != nil && (tick || !wasHalting) {
		m.windDown()
	}
	return m.actions
}

func (m *Master) newID() int {
	m.memory.lastID++
	return m.memory.lastID
}

// count adds to a counter that nothing undoes.
func (m *Master) count(name string, n int64) {
	m.Counters[name] += n
	m.memory.counters[name] += n
}

func (m *Master) do(a Action) {
	if !m.ended {
		m.actions = append(m.actions, a)
	}
}

// record adds to the journal what a later run can use.
func (m *Master) record(s *stage, r Record) {
	if r.Stage = s.ID; s.Fleeting {
		r.Entry, r.WorthKeeping = journal.Entry{}, false
	}
	m.do(r)
}

func (m *Master) broadcast(message wire.Message) {
	for _, c := range m.ring {
		if c.slots != nil { // the others are told once they are ready
			m.do(Send{c.ID, message})
		}
	}
}

func (m *Master) end(err error) {
	m.do(Finish{Err: err})
	m.ended = true
}

func (m *Master) hear(c *container, message wire.Message) {
	switch message := message.(type) {
	case wire.Ready:
		if c.slots == nil {
			m.admit(c, message)
		}
	case wire.Resize:
		m.do(Yield{rm.Yield{Container: c.ID, Version: message.Version}})
	case wire.Unheard:
		hold := wire.Hold{Stage: message.Stage} // if it has been dropped since
		if s := m.stages[message.Stage]; s != nil && s.announced != nil {
			hold = *s.announced
		}
		hold.Answer = true
		m.do(Send{c.ID, hold})
	case wire.Sampled:
		m.sampled(message)
	case wire.Done:
		if slot := c.running(message.Attempt); slot != nil {
			m.done(slot, message.Result)
		}
	case wire.Synced:
		m.synced(c, message)
	case wire.Sealed:
		if slot := c.sealing(message.ID); slot != nil {
			m.sealed(slot, message)
		}
	case wire.Tally:
		m.tallied(c, message)
	case wire.Protected:
		m.protected(message)
	case wire.Report:
		m.report(c, message)
	case wire.Failed:
		if slot := cmp.Or(c.running(message.Attempt), c.sealing(message.Batch)); slot != nil {
			m.failed(slot, message)
		}
	}
}

func (m *Master) submit(stages []plan.Stage) {
	for _, planned := range stages {
		m.last = m.add(planned)
	}
	m.stale = true
}

// advance gives out work, ends the current stage if it is complete, and starts what comes next.
func (m *Master) advance() {
	for m.last != nil && !m.ended && m.halting == nil {
		for m.stale {
			m.replan()
		}
		switch s := m.current; {
		case s != nil:
			if m.dispatch(); !s.complete() || m.awaitsTallies(s) || s.protecting > 0 && len(m.ring) > 1 {
				return
			}
			m.endStage()
		case len(m.goals) == 0:
			m.answer()
		default:
			return
		}
	}
}

// answer ends a Submit.
func (m *Master) answer() {
	outcome := task.Outcome{Attempts: map[int][]int{}}
	for _, s := range m.fleeting {
		for _, r := range s.ordered() {
			outcome.Attempts[s.ID] = append(outcome.Attempts[s.ID], r.attempts...)
		}
	}
	if s := m.last; s.Sink == plan.ToDriver {
		byIndex := make([][]byte, len(s.work.Tasks))
		for _, r := range s.results {
			byIndex[s.work.Tasks[r.tasks[0]].Index], r.records = r.records, nil
		}
		outcome.Records, s.delivered = bytes.Join(byIndex, nil), true
		m.collected = append(m.collected, outcome.Records)
		m.broadcast(wire.Collected{Records: outcome.Records})
	}
	m.last = nil
	m.do(Finish{Outcome: outcome})
}
