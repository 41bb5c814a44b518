package master

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/output"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/wire"
)

// ledger is some work that is done, with what it takes to undo it.
type ledger struct {
	tasks, attempts []int
	counters        counter.Set
}

func (l *ledger) add(other ledger) {
	if l.counters == nil {
		l.counters = counter.Set{}
	}
	l.tasks, l.attempts = append(l.tasks, other.tasks...), append(l.attempts, other.attempts...)
	l.counters.Merge(other.counters)
}

// batch is the tasks whose output a thread has mixed, and so are lost together.
type batch struct {
	ledger
	id, opened int
}

// holding is the sealed output of a stage in one container.
type holding struct {
	ledger
	batches []int
	sizes   []kvbuffer.Size
}

// fileSet is an attempt's files. Its ledger is empty if the attempt is in a batch.
type fileSet struct {
	ledger
	writer    *container
	files     []output.Staged
	committed bool
}

// release frees a slot whose answer was of no interest.
func (m *Master) release(slot *slot) {
	slot.attempt, slot.batch, slot.sealing, slot.void = nil, nil, false, false
	m.employ(slot, false)
}

func (m *Master) done(slot *slot, result task.Result) {
	if slot.void {
		m.release(slot)
		return
	}
	s, a, host := m.current, slot.attempt, slot.container.Node
	slot.attempt, s.running, s.done, s.doneWeight = nil, s.running-1, s.done+1, s.doneWeight+s.weight(a.Task)
	if err := m.accept(result); err != nil {
		m.fail(err)
		return
	}
	if s.Sink == plan.ToDriver {
		s.recordBytes += len(result.Records) - len(s.records[a.Task.Index])
		if s.records[a.Task.Index] = result.Records; s.recordBytes > task.MaxCollected {
			m.fail(task.ErrTooMuchCollected)
			return
		}
	}
	book := &s.settled
	if len(result.Files) > 0 {
		s.files[a.ID], s.unsynced = &fileSet{writer: slot.container, files: result.Files}, s.unsynced+1
		book = &s.files[a.ID].ledger
	}
	if slot.batch != nil {
		book = &slot.batch.ledger
	}
	book.add(ledger{[]int{slot.task}, []int{a.ID}, result.Counters})
	if result.Counters[counter.FailedTasks] == 0 {
		m.strike(s.failures[slot.task], host)
	}
	delete(s.failures, slot.task)
	m.employ(slot, false)
}

// strike counts against the hosts on which a task failed that has succeeded on another.
func (m *Master) strike(failedOn []string, succeededOn string) {
	for _, host := range slices.Compact(slices.Sorted(slices.Values(failedOn))) {
		if host == succeededOn {
			continue
		}
		if m.record.strikes[host]++; m.record.strikes[host] == maxStrikes {
			m.do(Warn{fmt.Sprintf("%s gets no more tasks, as %d that failed there have succeeded elsewhere", host, maxStrikes)})
			m.chooseHosts()
		}
	}
}

// accept adds a result's counts, and applies the checks that span tasks.
func (m *Master) accept(result task.Result) (err error) {
	m.Counters.Merge(result.Counters)
	for _, a := range m.config.Allowances {
		err = cmp.Or(err, a.Check(m.Counters[a.Counter], errors.New(result.Fault)))
	}
	for _, input := range slices.Sorted(maps.Keys(result.Headers)) {
		err = cmp.Or(err, m.headers.Agree(input, result.Headers[input]))
	}
	return err
}

func (m *Master) synced(message wire.Synced) {
	s := m.current
	if s == nil || s.files[message.Attempt] == nil || s.files[message.Attempt].committed {
		return
	}
	set := s.files[message.Attempt]
	if message.Error == "" {
		set.committed, s.unsynced = true, s.unsynced-1
		s.settled.add(set.ledger)
		m.do(Commit{set.files})
		return
	}
	problem := fmt.Sprintf("writing the output on %s failed: %s", set.writer.Node, message.Error)
	if len(set.tasks) == 0 { // its task cannot be taken out of its batch
		m.fail(errors.New(problem))
		return
	}
	m.undo(s, set.ledger)
	m.charge(set.tasks[0], set.writer.Node, problem)
}

func (m *Master) sealed(slot *slot, message wire.Sealed) {
	if slot.void {
		m.release(slot)
		return
	}
	s, c, b := m.current, slot.container, slot.batch
	slot.batch, slot.sealing, s.open = nil, false, s.open-1
	if s.holdings[c] == nil {
		s.holdings[c] = &holding{sizes: make([]kvbuffer.Size, len(message.Sizes))}
	}
	h := s.holdings[c]
	h.batches = append(h.batches, b.id)
	h.add(b.ledger)
	h.counters.Merge(message.Counters)
	m.Counters.Merge(message.Counters)
	for i, size := range message.Sizes {
		h.sizes[i].Add(size)
	}
	m.employ(slot, false)
}

// undo takes back some work, with its counts and files, and queues its tasks again.
func (m *Master) undo(s *stage, l ledger) {
	for name, n := range l.counters {
		m.Counters[name] -= n
	}
	for _, attempt := range l.attempts {
		if set := s.files[attempt]; set != nil && set.committed {
			m.do(Discard{set.files})
		} else if set != nil {
			s.unsynced--
		}
		delete(s.files, attempt)
	}
	for _, t := range l.tasks {
		s.done, s.doneWeight = s.done-1, s.doneWeight-s.weight(s.work.Tasks[t])
		s.pending.putBack(t)
	}
	s.changed = true
}
