package master

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/net/wire"
)

// ErrStartOver means that the job can go on only by running its driver again, in new
// containers and under a Successor.
var ErrStartOver = errors.New("the job starts over")

const (
	// maxUnreadable is how many fetches from a container may fail before its host is given up.
	maxUnreadable = 3
	// maxStillborn is the same for containers that end with no task to blame.
	maxStillborn = 3
)

// charge uses up one of a task's attempts.
func (m *Master) charge(t int, host, problem string) {
	s := m.current
	s.failures[t] = append(s.failures[t], host)
	switch n := len(s.failures[t]); {
	case n < m.config.Attempts:
		m.record.retries++
		m.Counters[counter.FailedAttempts]++
		m.do(Log{problem})
		s.pending.hurry(t)
	case n == 1:
		m.fail(errors.New(problem))
	default:
		m.fail(fmt.Errorf("%s\n(that was the last of %d attempts)", problem, n))
	}
}

// vacate undoes all that a slot has in hand.
func (m *Master) vacate(slot *slot) {
	s := m.current
	if slot.void || s == nil {
		return
	}
	if slot.attempt != nil {
		s.running--
		s.pending.putBack(slot.task)
	}
	if slot.batch != nil {
		s.open--
		m.undo(s, slot.batch.ledger)
	}
	s.changed = true
}

func (m *Master) attemptFailed(slot *slot, failure wire.Failed) {
	if slot.void {
		m.release(slot)
		return
	}
	s, problem := m.current, fmt.Sprintf("%s failed: %s", m.describe(slot), failure.Error)
	guilty := slot.task
	if b := slot.batch; b != nil && len(b.tasks) > 0 {
		// Smaller batches keep a flaky job from undoing its work for ever.
		s.batchLimit = max(min(s.batchLimit, len(b.tasks))/2, 1)
	}
	m.vacate(slot)
	slot.attempt, slot.batch, slot.sealing = nil, nil, false
	switch source := m.byID[failure.Source]; {
	case failure.Source == 0:
		m.charge(guilty, slot.container.Node, problem)
	case source != nil:
		m.do(Log{problem})
		if source.unreadable++; source.unreadable < maxUnreadable {
			break
		} else if len(m.ring) == 1 {
			m.fail(errors.New(problem))
		} else {
			m.do(Expel{source.Container})
			m.lose(source, Lost{Reason: "its output cannot be fetched: " + failure.Error})
		}
	}
}

// lose redoes what went with a container.
func (m *Master) lose(c *container, lost Lost) {
	delete(m.byID, c.ID)
	if m.ring = slices.DeleteFunc(m.ring, func(other *container) bool { return other == c }); c.slots == nil {
		m.starting--
	}
	problem := fmt.Sprintf("lost %s: %s", c.Node, lost.Reason)
	if lost.Crashed {
		problem = fmt.Sprintf("lost the container on %s: %s", c.Node, lost.Reason)
	}
	blamed := false
	for _, slot := range c.slots {
		// Which task crashed it is not known, and the innocent ones will not meet it four times.
		if m.vacate(slot); lost.Crashed && slot.attempt != nil && !slot.void {
			blamed = true
			m.charge(slot.task, c.Node, fmt.Sprintf("during task %d of %s, %s", slot.attempt.Task.Index, m.current.Name(), problem))
		}
	}
	replaced := lost.Crashed
	if lost.Crashed && !blamed {
		if m.record.stillborn[c.Node]++; m.record.stillborn[c.Node] >= maxStillborn {
			replaced = false
			m.do(Expel{c.Container})
		}
	}
	switch {
	case replaced:
		m.awaited++
	case len(m.ring)+m.awaited == 0:
		m.fail(errors.New(problem))
	default:
		m.do(Warn{problem + "; the job goes on without it"})
	}
	if m.failed {
		return
	}
	if m.recoverOutput(c) && (!replaced || !m.collected) { // a new container could not replay the driver
		m.lineUp()
		return
	}
	if replaced {
		if m.record.crashes++; m.record.crashes >= m.config.Attempts {
			m.fail(errors.New(problem))
		}
	}
	m.fail(fmt.Errorf("%w, as what %s held cannot be made again alone", ErrStartOver, c.Node))
}

// recoverOutput queues again the tasks whose output a container held, and reports
// whether that is enough.
//
// A task that runs again may emit other records. So all that has read its old output
// must be redone too, which is possible while that is only the current stage.
func (m *Master) recoverOutput(c *container) bool {
	if s := m.current; s != nil {
		m.dropHolding(s, c)
		for _, attempt := range slices.Sorted(maps.Keys(s.files)) {
			if set := s.files[attempt]; set != nil && set.writer == c && !set.committed {
				m.undo(s, set.ledger)
			}
		}
	}
	for _, s := range m.waiting {
		m.dropHolding(s, c)
	}
	var damaged []*stage
	for _, s := range m.held {
		if s.holdings[c] == nil {
			continue
		}
		// Any task may have read stored pairs, as side data.
		if s.read || s.Sink == plan.ToStore || slices.ContainsFunc(s.Legs, func(l plan.Leg) bool { return l.From != 0 }) {
			return false
		}
		m.dropHolding(s, c)
		damaged = append(damaged, s)
	}
	if len(damaged) == 0 {
		return true
	}
	m.held = slices.DeleteFunc(m.held, func(s *stage) bool { return slices.Contains(damaged, s) })
	if s := m.current; s != nil {
		m.interrupt()
		m.waiting = slices.Insert(m.waiting, 0, s)
	}
	m.waiting = slices.Concat(damaged, m.waiting)
	return true
}

func (m *Master) dropHolding(s *stage, c *container) {
	if h := s.holdings[c]; h != nil {
		m.undo(s, h.ledger)
		delete(s.holdings, c)
	}
}

// interrupt sets the current stage aside, and forgets all that it has done.
func (m *Master) interrupt() {
	s := m.current
	for _, c := range m.ring {
		for _, slot := range c.slots {
			if m.vacate(slot); slot.idle() {
				slot.batch = nil
			} else if !slot.void {
				if slot.void = true; slot.attempt != nil {
					m.do(Send{c.ID, wire.Abort{Attempt: slot.attempt.ID}})
				}
			}
		}
	}
	for _, attempt := range slices.Sorted(maps.Keys(s.files)) {
		if set := s.files[attempt]; set != nil && !set.committed && len(set.tasks) > 0 {
			m.undo(s, set.ledger)
		}
	}
	for _, c := range m.ring {
		m.dropHolding(s, c)
	}
	m.undo(s, s.settled)
	m.broadcast(wire.Drop{Stage: s.ID, Redo: true})
	s.work, s.settled, s.samples, m.current = nil, ledger{}, nil, nil
}
