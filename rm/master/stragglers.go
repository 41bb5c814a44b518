package master

import (
	"slices"
	"time"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/plan"
)

const (
	// A task lags once it has run for lagFactor of what its like have taken, and for minLag.
	lagFactor = 1.5
	minLag    = 300 * time.Millisecond
	// A container is slow once two tasks in a row have taken slowFactor of that.
	slowFactor = 3
)

// pace is how a container's tasks compare with the others'.
type pace struct {
	latest, slowness float64
	slowUntil        int
}

// expected is how long a task should take, or 0 if nothing tells.
func (s *stage) expected(t plan.Task) time.Duration {
	if s.done == 0 {
		return 0
	}
	return time.Duration(float64(s.took) * max(s.weight(t)/s.doneWeight, 1/float64(2*s.done)))
}

// clock notes how long a slot's attempt has taken.
func (m *Master) clock(slot *slot, took time.Duration) {
	p, expected := &slot.container.pace, m.current.expected(slot.attempt.Task)
	if expected == 0 {
		return
	}
	ratio := float64(took) / float64(expected)
	if p.slowness, p.latest, p.slowUntil = min(p.latest, ratio), ratio, 0; p.slowness >= slowFactor && took >= minLag/2 {
		p.slowUntil = m.ticks + int((time.Minute+10*took)/TickPeriod)
	}
}

// holdsBack keeps a slow container from a task that it would finish after the others have finished all.
func (m *Master) holdsBack(c *container) bool {
	s := m.current
	return m.ticks < c.slowUntil && len(m.ring) > 1 && (s.running > 0 || m.ticks == s.started) &&
		float64(s.pending.count) < c.slowness*float64(len(m.slots)-len(c.slots))
}

// speculate gives idle slots a second copy of the tasks that lag in other containers.
func (m *Master) speculate() {
	s := m.current
	if !m.config.Speculate || len(m.ring) < 2 || s.pending.count > 0 || s.done == 0 {
		return
	}
	var idle, lagging []*slot
	for _, slot := range m.slots {
		switch {
		case slot.idle() && slot.batch == nil && m.ticks >= slot.container.slowUntil && m.available(slot):
			idle = append(idle, slot)
		case !slot.busy() || slot.twin != nil || s.suspects[slot.task] || slot.attempt.Task.Pieces[0].Pinned:
		case time.Duration(m.ticks-slot.started)*TickPeriod > max(time.Duration(lagFactor*float64(s.expected(slot.attempt.Task))), minLag):
			lagging = append(lagging, slot)
		}
	}
	for _, first := range lagging {
		i := slices.IndexFunc(idle, func(other *slot) bool {
			return other.idle() && other.container != first.container && s.mayRetry(first.task, other.container)
		})
		if i < 0 {
			continue
		}
		second := idle[i]
		s.tries[first.task]++
		m.assign(second, first.task)
		m.count(counter.SpeculativeAttempts, 1)
		if first.twin, second.twin = second, first; i == 0 {
			idle = idle[1:]
		}
	}
}
