package master

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/net/wire"
)

const (
	// batchTicks bounds the work that a failure on the same thread can undo.
	batchTicks = int(30 * time.Second / TickPeriod)
	// maxStrikes is how many tasks may fail on a host, and succeed elsewhere, before it gets no more.
	maxStrikes = 3
)

// chooseHosts decides who may work on the current stage.
func (m *Master) chooseHosts() {
	s, shunned := m.current, map[string]int{}
	s.usable, s.changed = map[string]int{}, true
	for _, c := range m.ring {
		hosts := s.usable
		if m.record.strikes[c.Node] >= maxStrikes {
			hosts = shunned
		}
		if fit := min(s.Need.Fit(c.CPUs, c.Memory), len(c.slots)); fit > 0 {
			hosts[c.Node] = fit
		}
	}
	if len(s.usable) == 0 {
		s.usable = shunned
	}
	if len(s.usable) == 0 && len(m.slots) > 0 && m.starting == 0 && m.awaited == 0 {
		m.fail(fmt.Errorf("each task of %s asks for %s and %s, which no host has to spare",
			s.Name(), english.Plural(max(s.Need.CPUs, 1), "CPU", ""), humanize.IBytes(uint64(s.Need.Memory))))
	}
	s.pending.index(func(host string) bool { return s.usable[host] > 0 })
}

// dispatch offers work to all idle slots, if anything has changed for them.
func (m *Master) dispatch() {
	s := m.current
	if !s.changed {
		return
	}
	s.changed = false
	// No host takes another's task before all have had their own.
	for _, local := range []bool{true, false} {
		for _, slot := range m.slots {
			if slot.idle() {
				m.employ(slot, local)
			}
		}
	}
}

// employ gives an idle slot its next task or, if there is none or its batch is due, seals that.
func (m *Master) employ(slot *slot, onlyLocal bool) {
	s, host, b := m.current, slot.container.Node, slot.batch
	if s == nil {
		return
	}
	due := b != nil && (len(b.tasks) >= s.batchLimit || m.ticks-b.opened >= batchTicks)
	if slot.index < s.usable[host] && !due {
		if t, found := s.pending.take(host, onlyLocal, func(t int) bool { return s.mayRetry(t, host) }); found {
			m.assign(slot, t)
			return
		}
	}
	if b != nil && !onlyLocal {
		slot.sealing = true
		m.do(Send{slot.container.ID, wire.Seal{Slot: slot.index, Batch: b.id}})
	}
}

// mayRetry keeps a task from a host where it has failed, while there is another.
func (s *stage) mayRetry(t int, host string) bool {
	if failed := s.failures[t]; slices.Contains(failed, host) {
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
	m.record.lastAttempt++
	s.running++
	slot.task, slot.progress, slot.attempt = t, 0, &plan.Attempt{
		ID: m.record.lastAttempt, Stage: s.ID, Shape: s.shape, Task: s.work.Tasks[t], Buckets: s.work.Buckets, SampleKeys: s.work.SampleKeys,
		Number: s.tries[t], Final: len(s.failures[t])+1 >= m.config.Attempts,
	}
	s.tries[t]++
	if s.HoldsOutput() {
		if slot.batch == nil {
			m.record.lastBatch++
			slot.batch, s.open = &batch{id: m.record.lastBatch, opened: m.ticks}, s.open+1
		}
		slot.attempt.Batch = slot.batch.id
	}
	m.do(Send{slot.container.ID, wire.Assign{Slot: slot.index, Attempt: *slot.attempt}})
}
