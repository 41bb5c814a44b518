package master

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm/journal"
)

// ErrStartOver means that the job can go on only by running its driver again, in new
// containers and under a Successor.
var ErrStartOver = errors.New("the driver starts over")

// add makes a stage known.
func (m *Master) add(planned plan.Stage) *stage {
	s := &stage{Stage: planned, shape: planned.Shape(), results: map[int]*result{}}
	for _, id := range s.Drop {
		m.stages[id].released = true
	}
	m.sides = slices.DeleteFunc(m.sides, func(side *stage) bool { return side.released })
	s.reads = slices.Clone(m.sides)
	for _, leg := range s.Legs {
		if from := m.stages[leg.From]; from != nil && !slices.Contains(s.reads, from) {
			s.reads = append(s.reads, from)
		}
	}
	for _, from := range s.reads {
		from.readers = append(from.readers, s)
	}
	if s.Side {
		m.sides = append(m.sides, s)
	}
	if s.Fleeting {
		m.fleeting = append(m.fleeting, s)
	}
	m.stages[s.ID], m.goals = s, append(m.goals, s)
	m.recall(s)
	return s
}

// computes reports whether the stage must run tasks to have all its output.
func (s *stage) computes() bool {
	if s.work == nil || s.done < len(s.work.Tasks) {
		return true
	}
	for _, r := range s.results {
		if !r.settled || s.HoldsOutput() && r.holder == nil && !r.restorable() {
			return true
		}
	}
	return false
}

// replan turns to the earliest stage that is unfinished, or whose output such a stage
// needs and lacks. It frees the output that none needs.
func (m *Master) replan() {
	m.stale, m.goals = false, slices.DeleteFunc(m.goals, func(s *stage) bool { return s.finished })
	var next *stage
	needed := map[*stage]bool{}
	for queue := slices.Clone(m.goals); len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		if needed[s] {
			continue
		}
		if needed[s] = true; s.hold != nil {
			continue
		}
		if next == nil || s.ID < next.ID {
			next = s
		}
		if s.computes() {
			queue = append(queue, s.reads...)
		}
	}
	if m.current != nil && m.current != next {
		m.interrupt()
	} else if next != nil && next.round != nil {
		next.changed = true
	}
	for _, s := range slices.Clone(m.live) {
		if s.released && !needed[s] {
			m.free(s)
		}
	}
	if next != nil && m.current == nil && m.starting == 0 && len(m.slots) > 0 {
		m.startStage(next)
	}
}

// free drops a stage's output from the hosts.
func (m *Master) free(s *stage) {
	for _, r := range s.results {
		r.holder, r.shards = nil, nil
	}
	s.hold, s.sizes, s.round, m.live = nil, nil, nil, slices.DeleteFunc(m.live, func(other *stage) bool { return other == s })
	s.announced = nil
	delete(m.context.Held, s.ID)
	m.broadcast(wire.Drop{Stage: s.ID})
}

// mend queues the stage's absent output to be restored or, if it has no copy, made again.
func (m *Master) mend(s *stage) {
	var absent []*result
	held := false
	for _, r := range s.ordered() {
		switch {
		case !s.HoldsOutput() || !r.settled || r.restoring:
		case r.restorable() && r.holder == nil:
			absent = append(absent, r)
		case r.holder == nil:
			m.count(counter.RedoneTasks, int64(len(r.tasks)))
			m.undo(s, r)
		}
		held = held || r.holder != nil
	}
	if !held {
		s.sizes = nil
	}
	if s.round != nil {
		s.absent, s.changed = absent, true
	}
}

// interrupt sets the current stage aside. What it has settled stays.
func (m *Master) interrupt() {
	s := m.current
	for _, slot := range m.slots {
		m.dismiss(slot)
	}
	for _, r := range s.ordered() {
		if !r.settled {
			m.undo(s, r)
		}
	}
	s.samples, m.current = nil, nil
}

// disown forgets all that has read a stage's old output, as the new one differs. It reports
// whether the new one stands.
func (m *Master) disown(s *stage) bool {
	tainted := s.readers
	if s.read.Doubted {
		m.do(Warn{s.Name() + " emits other records than before, so nothing of it is kept"})
		tainted = []*stage{s}
	}
	stands, seen, firstDelivered := !s.read.Doubted, map[*stage]bool{}, math.MaxInt
	// Stages of the past that have not been submitted yet may have read it too.
	m.abandon()
	for tainted = slices.Clone(tainted); len(tainted) > 0; tainted = tainted[1:] {
		if t := tainted[0]; !seen[t] {
			if seen[t], tainted = true, append(tainted, t.readers...); t.delivered {
				firstDelivered = min(firstDelivered, t.ID)
			}
		}
	}
	// Latest first, so that no prefix of the journal has a stage without what it read.
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(m.stages))) {
		if t := m.stages[id]; t.work != nil && (seen[t] || id > firstDelivered) {
			m.reset(t)
		}
	}
	if firstDelivered < math.MaxInt {
		m.record(s, Record{Entry: journal.Entry{Finish: &journal.Finish{Digest: s.digest()}}})
		m.end(fmt.Errorf("%w, as %s ran again and emitted other records than it had collected from", ErrStartOver, s.Name()))
	}
	return stands
}

// reset forgets all that a stage has done.
func (m *Master) reset(s *stage) {
	m.record(s, Record{Entry: journal.Entry{Reset: true}, WorthKeeping: true})
	for _, r := range s.ordered() {
		m.count(counter.RedoneTasks, int64(len(r.tasks)))
		m.undo(s, r)
	}
	m.free(s)
	m.reopen(s)
	s.work, s.cuts, s.read = nil, nil, nil
}

func (m *Master) reopen(s *stage) {
	if s.finished, s.hold = false, nil; !slices.Contains(m.goals, s) {
		m.goals, m.stale = append(m.goals, s), true
	}
}
