package master

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/net/wire"
)

// batchTicks bounds the work that a failure on the same thread can undo.
const batchTicks = int(30 * time.Second / TickPeriod)

// chooseHosts decides who may work on the current stage.
func (m *Master) chooseHosts() {
	s, shunned := m.current, map[string]int{}
	s.usable, s.changed = map[string]int{}, true
	for _, c := range m.ring {
		hosts := s.usable
		if m.memory.strikes[c.Node] >= maxStrikes {
			hosts = shunned
		}
		if fit := min(s.need().Fit(c.CPUs, c.Memory), len(c.slots)); fit > 0 {
			hosts[c.Node] = fit
		}
	}
	if len(s.usable) == 0 {
		s.usable = shunned
	}
	if len(s.usable) == 0 && len(m.slots) > 0 && m.starting == 0 && m.awaited == 0 && m.config.SharedSlots == 0 {
		m.halt(fmt.Errorf("each task of %s asks for %s and %s, which no host has to spare",
			s.Name(), english.Plural(max(s.Need.CPUs, 1), "CPU", ""), humanize.IBytes(uint64(s.need().Memory))))
	}
	racks := map[string]string{}
	for _, c := range m.ring {
		if s.usable[c.Node] > 0 {
			racks[c.Node] = c.Rack
		}
	}
	s.pending.index(racks)
}

// dispatch offers work to all idle slots, if anything has changed for them.
func (m *Master) dispatch() {
	s := m.current
	if !s.changed {
		return
	}
	s.changed, s.waitsForTick = false, false
	// No host takes another's task before all have had their own.
	for _, local := range []bool{true, false} {
		for _, slot := range m.slots {
			if slot.idle() {
				m.employ(slot, local)
			}
		}
	}
}

// employ gives an idle slot its next work or, if there is none or its batch is due, seals that.
func (m *Master) employ(slot *slot, onlyLocal bool) {
	s, c, b := m.current, slot.container, slot.batch
	if s == nil {
		return
	}
	if m.available(slot) && (b == nil || !m.due(b)) {
		if len(s.absent) > 0 && b == nil {
			m.restore(slot)
			return
		}
		if t, found := s.pending.take(c.Node, m.reach(c, onlyLocal), func(t int) bool { return s.mayRetry(t, c) }); found {
			m.assign(slot, t)
			return
		} else if !onlyLocal && s.pending.count > 0 {
			c.starved, s.waitsForTick = cmp.Or(c.starved, m.ticks+1), true
		}
	}
	if b != nil && !onlyLocal {
		slot.sealing = b.id
		m.do(Send{c.ID, wire.Seal{Slot: slot.index, Stage: s.ID, Batch: b.id, Hoard: len(m.slots) > hoardFrom && s.Sink == plan.ToShuffle}})
	}
}

// reach is how far a container looks for a task. It waits a little before it takes another host's.
func (m *Master) reach(c *container, onlyLocal bool) reach {
	switch waited := m.ticks + 1 - c.starved; {
	case onlyLocal:
		return ownHost
	case c.starved == 0 || waited < 1:
		return noHost
	case waited < 2:
		return ownRack
	}
	return anyHost
}

// available reports whether an idle slot may start something.
func (m *Master) available(idle *slot) bool {
	s, c := m.current, idle.container
	if m.ticks < s.pausedUntil || m.holdsBack(c) {
		s.waitsForTick = true
		return false
	}
	return m.halting == nil && !m.stale && !idle.parked &&
		c.count(func(other *slot) bool { return other != idle && other.occupied() }) < s.usable[c.Node] &&
		(len(s.suspects) == 0 || c.find(func(other *slot) bool { return other.busy() && s.suspects[other.task] }) == nil)
}

// due reports whether a batch should be sealed. One that is worth saving waits an eighth
// of the stage's time so far, which bounds both the number of copies and what a kill costs.
func (m *Master) due(b *result) bool {
	s, age := m.current, m.ticks-b.opened
	// A combiner may be holding back an unknown amount.
	guess := b.bytes + b.input/8
	return len(b.tasks) >= s.batchLimit || age >= batchTicks ||
		m.config.Protect != ProtectNever && age >= (m.ticks-s.started)/8 && saving.pays(b.took, b.took, guess)
}

// mayRetry keeps a suspect alone, and a task from a host where it has failed while there is another.
func (s *stage) mayRetry(t int, c *container) bool {
	if s.suspects[t] && c.find((*slot).busy) != nil {
		return false
	}
	if failed := s.failures[t]; slices.Contains(failed, c.Node) {
		for other := range s.usable {
			if !slices.Contains(failed, other) {
				return false
			}
		}
	}
	return true
}

func (m *Master) assign(slot *slot, t int) {
	s := m.current
	s.running++
	slot.task, slot.started, slot.progress, slot.attempt = t, m.ticks, 0, &plan.Attempt{
		ID: m.newID(), Stage: s.ID, Shape: s.shape, Task: s.work.Tasks[t], Buckets: s.work.Buckets, SampleKeys: s.work.SampleKeys,
		Places: s.places, Number: s.tries[t], Final: len(s.failures[t])+1 >= m.config.Attempts, Doom: s.dooms[t],
	}
	if s.HoldsOutput() {
		if slot.batch == nil {
			slot.batch = m.open(s, slot.container)
		}
		slot.attempt.Batch = slot.batch.id
	}
	m.do(Send{slot.container.ID, wire.Assign{Slot: slot.index, Attempt: *slot.attempt}})
}

// vacate undoes all that a slot has in hand.
func (m *Master) vacate(slot *slot) {
	s := m.current
	if slot.void || s == nil {
		return
	}
	if twin := slot.twin; twin != nil {
		twin.twin, slot.twin, s.running = nil, nil, s.running-1
	} else if slot.attempt != nil {
		s.pending.putBack(slot.task)
		s.running, s.tries[slot.task] = s.running-1, s.tries[slot.task]+1
	}
	if b := slot.batch; b != nil && b.restoring {
		b.restoring, s.running, s.absent = false, s.running-1, append(s.absent, b)
	} else if b != nil {
		m.undo(s, b)
	}
	s.changed = true
}

// dismiss vacates a slot that is still at work.
func (m *Master) dismiss(slot *slot) {
	switch m.vacate(slot); {
	case slot.void:
	case slot.idle():
		slot.batch = nil
	case slot.attempt != nil:
		slot.void = true
		m.do(Send{slot.container.ID, wire.Abort{ID: slot.attempt.ID}})
	default:
		slot.void = true
		m.do(Send{slot.container.ID, wire.Abort{ID: slot.sealing}})
	}
}
