package rm

import (
	"cmp"
	"slices"

	"github.com/ringmr/ringmr/core/mem"
)

// Of is the larger of r's fractions of some processors and memory.
func (r Resources) Of(total Resources) float64 {
	return max(float64(r.CPUs)/float64(max(total.CPUs, 1)), float64(r.Memory)/float64(max(total.Memory, 1)))
}

func (m *Manager) usage(r Resources) float64 { return r.Of(m.total) }

// overCeiling lets a queue have one task, however low its ceiling.
func (m *Manager) overCeiling(q *queue, more Resources) bool {
	const rounding = 1e-6
	return q.tasks > 0 && m.usage(q.used.plus(more)) > q.Ceiling+rounding
}

// compareNeed puts first the job that should get the next processor.
func (m *Manager) compareNeed(a, b *job) int {
	// Counting half of that processor rounds shares to the nearest.
	half := 0.5 / float64(max(m.total.CPUs, 1))
	switch {
	case a.queue != b.queue:
		return cmp.Or(
			min(a.queue.tasks, 1)-min(b.queue.tasks, 1),
			cmp.Compare((m.usage(a.queue.used)+half)/a.queue.Share, (m.usage(b.queue.used)+half)/b.queue.Share))
	case a.queue.ByPriority:
		return b.Priority - a.Priority
	}
	return cmp.Compare(m.usage(a.used), m.usage(b.used))
}

// yieldsTo reports whether a holder of so many of a node's processors must give one up to a job that wants some.
func (m *Manager) yieldsTo(holder, j *job, n *node, held, wanted int) bool {
	if holder.tasks > holder.ask.Tasks || held%holder.step(n) > 0 {
		return true // it has no use for it
	}
	// A move must leave the two more even than they were, or it would be undone.
	const margin = 1e-9
	half := m.usage(n.share(1)) / 2
	gives, gets := m.usage(n.share(holder.step(n)))-half+margin, m.usage(n.share(wanted))-half
	if holder.queue == j.queue && j.tasks > 0 { // what is left over of a large task's room may go to another queue
		gets = max(gets, gives)
	}
	switch from, to := holder.queue, j.queue; {
	case from != to:
		return from.tasks > 1 && (to.tasks == 0 || (m.usage(from.used)-gives)/from.Share > (m.usage(to.used)+gets)/to.Share)
	case to.ByPriority:
		return holder.Priority < j.Priority
	}
	return m.usage(holder.used)-gives > m.usage(j.used)+gets
}

// placeMasters uses only the memory that nodes keep for masters, so those never crowd out
// tasks. A queue gets its share of that memory, and more while that leaves room for one master of each other.
func (m *Manager) placeMasters() {
	var all int64
	used := map[*queue]int64{}
	for _, n := range m.nodes {
		all += n.ForMasters
	}
	var waiting []*job
	for _, j := range m.jobs {
		if j.master != nil {
			used[j.queue] += j.master.Memory
		} else if j.masterWanted != nil {
			waiting = append(waiting, j)
		}
	}
	slices.SortStableFunc(waiting, func(a, b *job) int { return b.Priority - a.Priority })
	for _, j := range waiting {
		for _, name := range j.masterWanted.Nodes {
			n := m.byName[name]
			if n == nil || n.draining {
				continue
			}
			memory, free := cmp.Or(j.masterWanted.Memory, min(max(n.ForMasters/16, mem.MinMaster), 256*mem.MiB)), n.ForMasters
			for _, c := range n.containers {
				if c.Master {
					free -= c.Memory
				}
			}
			left := all - memory
			for _, q := range m.queues {
				left -= cmp.Or(used[q], memory)
			}
			if memory <= free && (used[j.queue] == 0 || left >= 0 || float64(used[j.queue]+memory) <= j.queue.Share*float64(all)) {
				j.master, j.masterWanted, used[j.queue] = m.add(j, n), nil, used[j.queue]+memory
				j.master.Master, j.master.Memory = true, memory
				break
			}
		}
	}
}
