package master

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/output"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm/journal"
)

// result is some tasks that are done, with what it takes to undo them. Where a thread
// mixes the output of its tasks, it is a batch of them; otherwise it is one.
type result struct {
	id              int
	tasks, attempts []int
	counters        counter.Set
	files           []output.Staged
	records         []byte
	digest          uint64
	took            time.Duration
	weight          float64
	// input and bytes are what it has read, and what it holds.
	input, bytes int64
	opened       int

	// A result is settled once it is sealed and its files are synced. Only then is it committed.
	sealed, settled bool
	unsynced        int

	// holder has the output or, before the result is settled, is making it.
	holder    *container
	saved     *journal.Saved
	saving    bool
	shards    *shards
	restoring bool
}

func (m *Master) open(s *stage, c *container) *result {
	r := &result{id: m.newID(), counters: counter.Set{}, holder: c, opened: m.ticks}
	s.results[r.id], s.unsettled = r, s.unsettled+1
	return r
}

// credit adds to a result.
func (m *Master) credit(s *stage, r *result, tasks []int, made task.Result) {
	for _, t := range tasks {
		weight := s.weight(s.work.Tasks[t])
		r.weight, r.input, s.doneWeight = r.weight+weight, r.input+s.work.Tasks[t].Bytes, s.doneWeight+weight
	}
	r.tasks, r.files, r.records, r.took = append(r.tasks, tasks...), append(r.files, made.Files...), append(r.records, made.Records...), r.took+made.Took
	s.done, s.recordBytes, s.took = s.done+len(tasks), s.recordBytes+len(made.Records), s.took+made.Took
	r.counters.Merge(made.Counters)
	m.Counters.Merge(made.Counters)
}

// undo takes back a result, with its counts and files, and queues its tasks again.
func (m *Master) undo(s *stage, r *result) {
	delete(s.results, r.id)
	for name, n := range r.counters {
		m.Counters[name] -= n
	}
	s.done, s.doneWeight, s.recordBytes, s.took = s.done-len(r.tasks), s.doneWeight-r.weight, s.recordBytes-len(r.records), s.took-r.took
	if r.holder = nil; r.settled {
		m.record(s, Record{Entry: journal.Entry{Undo: r.id}})
		m.do(Discard{r.files})
	} else {
		s.unsettled--
	}
	if m.reopen(s); s.round == nil {
		return
	}
	for _, attempt := range r.attempts {
		delete(s.syncing, attempt)
	}
	for _, t := range r.tasks {
		s.pending.putBack(t)
		s.tries[t]++
	}
	s.changed = true
}

// release frees a slot whose answer was of no interest.
func (m *Master) release(slot *slot) {
	slot.attempt, slot.batch, slot.sealing, slot.void = nil, nil, 0, false
	m.employ(slot, false)
}

func (m *Master) done(slot *slot, made task.Result) {
	if slot.void {
		m.release(slot)
		return
	}
	s, a, c := m.current, slot.attempt, slot.container
	if twin := slot.twin; twin != nil {
		if twin.started < slot.started {
			m.clock(twin, time.Duration(m.ticks-twin.started)*TickPeriod)
		}
		m.dismiss(twin)
	}
	m.clock(slot, made.Took)
	r := slot.batch
	if slot.attempt, s.running = nil, s.running-1; r == nil {
		r = m.open(s, c)
		r.sealed, r.digest = true, xxh3.Hash(made.Records)
	}
	m.credit(s, r, []int{slot.task}, made)
	if r.attempts, r.bytes = append(r.attempts, a.ID), made.BatchBytes; len(made.Files) > 0 {
		s.syncing[a.ID], r.unsynced = r, r.unsynced+1
	}
	if err := m.check(s, made); err != nil {
		m.discard(s, r)
		m.halt(err)
		return
	}
	if made.Counters[counter.FailedTasks] == 0 {
		m.strike(s.failures[slot.task], c.Node)
	}
	delete(s.failures, slot.task)
	s.changed = s.changed || s.suspects[slot.task]
	if m.settle(s, r); m.isOnly(s) {
		m.end(ErrOnly)
	}
	m.employ(slot, false)
}

// discard undoes a result that may still be a slot's batch.
func (m *Master) discard(s *stage, r *result) {
	if slot := r.holder.find(func(slot *slot) bool { return slot.batch == r }); slot != nil {
		m.dismiss(slot)
	} else {
		m.undo(s, r)
	}
}

// check applies the checks that span tasks.
func (m *Master) check(s *stage, made task.Result) (err error) {
	if s.recordBytes > task.MaxCollected {
		return task.ErrTooMuchCollected
	}
	for _, a := range m.config.Allowances {
		err = cmp.Or(err, a.Check(m.Counters[a.Counter], errors.New(made.Fault)))
	}
	for _, input := range slices.Sorted(maps.Keys(made.Headers)) {
		h := made.Headers[input]
		if _, known := m.headers[input]; !known {
			m.do(Record{Entry: journal.Entry{Header: &journal.Header{Input: input, Row: h.Row, File: h.File}}})
		}
		err = cmp.Or(err, m.headers.Agree(input, h))
	}
	return err
}

func (m *Master) synced(c *container, message wire.Synced) {
	s := m.current
	if s == nil || s.syncing[message.Attempt] == nil {
		return
	}
	r := s.syncing[message.Attempt]
	if delete(s.syncing, message.Attempt); message.Error == "" {
		r.unsynced--
		m.settle(s, r)
		return
	}
	m.discard(s, r)
	m.charge(r.tasks[slices.Index(r.attempts, message.Attempt)], c.Node, fmt.Sprintf("writing the output on %s failed: %s", c.Node, message.Error))
}

func (m *Master) sealed(slot *slot, batch wire.Sealed) {
	if slot.void {
		m.release(slot)
		return
	}
	s, r := m.current, slot.batch
	if slot.batch, slot.sealing, r.bytes = nil, 0, batch.Bytes; batch.Sizes == nil {
		s.hoarders[slot.container], s.allAsked = false, false
	}
	s.addSizes(batch.Sizes)
	if r.restoring {
		m.restored(s, r, slot.container)
	} else {
		r.sealed, r.digest = true, batch.Digest
		m.credit(s, r, nil, task.Result{Counters: batch.Counters})
		m.settle(s, r)
	}
	m.employ(slot, false)
}

func (m *Master) settle(s *stage, r *result) {
	if !r.sealed || r.unsynced > 0 {
		return
	}
	r.settled, s.unsettled = true, s.unsettled-1
	entry := journal.Entry{Result: &journal.Result{ID: r.id, Tasks: r.tasks, Took: r.took, Counters: r.counters, Digest: r.digest, Records: r.records}}
	if m.record(s, Record{entry, r.files, !s.HoldsOutput()}); s.HoldsOutput() {
		m.protect(s, r)
	} else {
		r.holder = nil
	}
}
