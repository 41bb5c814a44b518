package master

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/net/wire"
)

const (
	// maxStrikes is how many tasks may fail on a host, and succeed elsewhere, before it gets no more.
	maxStrikes = 3
	// maxUnreadable is how many fetches from a container may fail before it is given up.
	maxUnreadable = 3
	// maxStillborn is how many of a host's containers may end with no task to blame.
	maxStillborn = 3
	// pauseTicks follows a failed fetch, for the news that its source has died.
	pauseTicks = 2
)

// ErrNoHosts is no fault of the job's.
var ErrNoHosts = errors.New("no host is left")

// charge uses up one of the attempts of a task that waits.
func (m *Master) charge(t int, host, problem string) {
	s := m.current
	s.failures[t] = append(s.failures[t], host)
	switch n := len(s.failures[t]); {
	case m.halting != nil: // the signal may have reached the task too
	case n < m.config.Attempts:
		m.count(counter.FailedAttempts, 1)
		m.do(Log{problem})
		s.pending.hurry(t)
	case n == 1:
		m.halt(errors.New(problem))
	default:
		m.halt(fmt.Errorf("%s\n(that was the last of %d attempts)", problem, n))
	}
}

// strike counts against the hosts on which a task failed that has succeeded on another.
func (m *Master) strike(failedOn []string, succeededOn string) {
	for _, host := range slices.Compact(slices.Sorted(slices.Values(failedOn))) {
		if host == succeededOn {
			continue
		}
		if m.memory.strikes[host]++; m.memory.strikes[host] == maxStrikes {
			m.do(Warn{fmt.Sprintf("%s gets no more tasks, as %d that failed there have succeeded elsewhere", host, maxStrikes)})
			m.chooseHosts()
		}
	}
}

func (m *Master) failed(slot *slot, failure wire.Failed) {
	c := slot.container
	if failure.Stuck {
		defer m.replace(c, "a task would not end")
	}
	if slot.void {
		m.release(slot)
		return
	}
	s, b, problem := m.current, slot.batch, fmt.Sprintf("%s failed: %s", m.describe(slot), failure.Error)
	guilty, twinned, restoring := slot.task, slot.twin != nil, b != nil && b.restoring
	if b != nil && len(b.tasks) > 0 && !restoring {
		// Smaller batches keep a flaky job from undoing its work for ever.
		s.batchLimit = max(min(s.batchLimit, len(b.tasks))/2, 1)
	}
	m.vacate(slot)
	slot.attempt, slot.batch, slot.sealing = nil, nil, 0
	switch {
	case failure.Scratch:
		m.shunScratch(c, problem)
	case restoring:
		if b.shards == nil {
			b.saved = nil
		}
		b.shards, m.stale = nil, true
		m.do(Log{problem})
		m.mend(s)
	case failure.Source != 0:
		m.unreadable(m.byID[failure.Source], problem)
	case twinned:
		m.do(Log{problem})
	default:
		m.charge(guilty, c.Node, problem)
	}
}

// shunScratch moves work off a host whose scratch space has failed, if there is another.
func (m *Master) shunScratch(c *container, problem string) {
	s, known := m.current, m.memory.strikes[c.Node] >= maxStrikes
	m.memory.strikes[c.Node] += maxStrikes
	if m.chooseHosts(); s.usable[c.Node] > 0 || len(s.usable) == 0 {
		need := float64(s.work.Bytes)
		if held := m.Counters[counter.ShuffleBytes]; held > 0 && s.HoldsOutput() && s.doneWeight > 0 {
			need = max(need, float64(held)/s.doneWeight)
		}
		m.halt(fmt.Errorf("%s\nthe stage may need %s of scratch space over all hosts: add a directory to `scratch`", problem, humanize.Bytes(uint64(need))))
	} else if !known {
		m.do(Warn{problem + "; it gets no more tasks"})
	}
}

// unreadable gives up a container whose output fails to arrive time after time.
func (m *Master) unreadable(source *container, problem string) {
	if source == nil || m.ticks < source.unreadableAt {
		return
	}
	m.do(Log{problem})
	source.unreadableAt, m.current.pausedUntil = m.ticks+pauseTicks, m.ticks+pauseTicks
	switch source.unreadable++; {
	case source.unreadable < maxUnreadable:
	case len(m.ring) > 1:
		m.do(Expel{source.Container, true})
		m.lose(source, Lost{Reason: "its output cannot be fetched: " + problem})
	case m.stillborn(source):
		m.halt(errors.New(problem))
	default:
		m.replace(source, "its output cannot be read: "+problem)
	}
}

// stillborn reports whether a host has now had too many containers end with no task to blame.
func (m *Master) stillborn(c *container) bool {
	m.memory.stillborn[c.Node]++
	return m.memory.stillborn[c.Node] >= maxStillborn
}

// replace stops a container, at no cost to its tasks' attempts.
func (m *Master) replace(c *container, reason string) {
	if m.byID[c.ID] == nil {
		return
	}
	m.do(Log{fmt.Sprintf("replaced the container on %s, as %s", c.Node, reason)})
	m.do(Expel{Container: c.Container})
	m.awaited++
	m.remove(c)
}

// lose deals with a container that has gone.
func (m *Master) lose(c *container, lost Lost) {
	problem, replaced := fmt.Sprintf("lost %s: %s", c.Node, lost.Reason), lost.Crashed
	var running []int
	twinned := false
	for _, slot := range c.slots {
		if twinned = twinned || slot.busy() && slot.twin != nil; slot.busy() && slot.twin == nil {
			running = append(running, slot.task)
		}
	}
	if lost.Crashed {
		problem = fmt.Sprintf("lost the container on %s: %s", c.Node, lost.Reason)
		if len(running) == 0 && m.stillborn(c) {
			replaced = false
			m.do(Expel{c.Container, true})
		}
	}
	if replaced {
		m.awaited++
	}
	switch m.remove(c); {
	case replaced && len(running) > 0:
		m.blame(c, running, twinned, lost.OverMemory, problem)
	case replaced:
		m.do(Log{problem})
	case len(m.ring)+m.awaited == 0 && m.config.SharedSlots == 0:
		m.halt(fmt.Errorf("%s; %w", problem, ErrNoHosts))
	case m.halting == nil:
		m.do(Warn{problem + "; the job goes on without it"})
	}
}

// blame charges a crash to a task that ran alone. Several are first run fewer at a time.
func (m *Master) blame(c *container, running []int, others, overMemory bool, problem string) {
	switch s := m.current; {
	case overMemory && len(running) == 1 && c.Memory < c.Most.Memory:
		s.hunger = max(s.hunger, min(2*c.Memory, c.Most.Memory))
		m.do(Warn{fmt.Sprintf("%s; its tasks of %s now ask for more", problem, s.Name())})
		m.chooseHosts()
	case len(running) == 1 && !others:
		if s.suspects[running[0]] = true; overMemory {
			problem += ": raise `memory`, or declare the task's with `map_memory` or `reduce_memory`"
		}
		t := running[0]
		tolerant := slices.ContainsFunc(m.config.Allowances, func(a plan.Allowance) bool { return a.Counter == counter.FailedTasks && a.Most > 0 })
		if tolerant && !s.Reduces() && len(s.failures[t])+1 == m.config.Attempts && s.dooms[t] == "" {
			s.dooms[t] = problem
			break
		}
		m.charge(t, c.Node, fmt.Sprintf("during task %d of %s%s, %s", s.work.Tasks[t].Index, s.Name(), describeInput(s.work.Tasks[t]), problem))
	case overMemory:
		fewer := max(len(running)/2, 1)
		s.hunger = max(s.hunger, c.Memory/int64(fewer))
		m.do(Warn{fmt.Sprintf("%s; its tasks of %s now run %d at a time", problem, s.Name(), fewer)})
		m.chooseHosts()
	default:
		m.do(Log{problem})
		for _, t := range running {
			s.suspects[t] = true
			s.pending.hurry(t)
		}
	}
}

// remove forgets a container. Its output is restored or made again once a stage needs it.
func (m *Master) remove(c *container) {
	delete(m.byID, c.ID)
	if m.ring = slices.DeleteFunc(m.ring, func(other *container) bool { return other == c }); c.slots == nil {
		m.starting--
	}
	for _, slot := range c.slots {
		m.vacate(slot)
	}
	m.lineUp()
	for _, slot := range m.slots {
		if b := slot.batch; b != nil && b.restoring && b.shards != nil && slices.Contains(b.shards.holders, c) {
			m.dismiss(slot)
		}
	}
	m.loseCopies(c)
	for _, s := range m.live {
		if s.round != nil {
			delete(s.hoarders, c)
		}
		for _, r := range s.results {
			if r.holder == c && r.settled {
				r.holder, s.hold = nil, nil
			}
		}
	}
	if s := m.current; s != nil {
		for _, r := range s.ordered() {
			if r.holder == c {
				m.undo(s, r)
			}
		}
		m.mend(s)
	}
}
