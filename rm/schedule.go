package rm

import (
	"slices"
	"time"
)

// A job that prefers some nodes waits this long before it takes others in their racks, and as long again before any.
const localityTicks = int(time.Second / TickPeriod)

// schedule gives each job that wants more its due, the neediest first.
func (m *Manager) schedule(tick bool) {
	m.unsettled = !tick && len(m.jobs) > 1
	m.placeMasters()
	m.tally()
	for _, n := range m.nodes {
		m.settle(n)
	}
	m.tally()
	hungry := slices.Clone(m.jobs)
	// A job that finds nothing free does not look again.
	mustTake := map[*job]bool{}
	for {
		if hungry = slices.DeleteFunc(hungry, func(j *job) bool { return j.tasks >= j.ask.Tasks }); len(hungry) == 0 {
			break
		}
		j := slices.MinFunc(hungry, m.compareNeed)
		if !mustTake[j] && m.somewhere(j, m.giveFree) {
			continue
		}
		if mustTake[j] = true; len(m.jobs) == 1 || !m.somewhere(j, m.takeFromOthers) {
			hungry = slices.DeleteFunc(hungry, func(other *job) bool { return other == j })
		}
	}
	for _, c := range m.changed {
		if c.changed = false; m.containers[c.ID] != nil {
			c.Version++
			m.actions = append(m.actions, Grant{c.Container})
			if c.held == c.CPUs {
				m.actions = append(m.actions, Allot{c.Container})
			}
		}
	}
	m.changed = nil
}

// step is how many of a node's processors one of the job's tasks takes up, with their memory.
func (j *job) step(n *node) int {
	cpus := max(j.ask.Need.CPUs, 1)
	for cpus <= n.CPUs && j.ask.Need.Fit(cpus, n.share(cpus).Memory) == 0 {
		cpus++
	}
	return cpus
}

// promised is how many of a node's processors the job will have.
func (j *job) promised(n *node) (cpus int) {
	if c := j.containers[n]; c != nil {
		cpus = c.CPUs
	}
	for _, claim := range n.claims {
		if claim.job == j {
			cpus += claim.cpus
		}
	}
	return cpus
}

func (r Resources) plus(other Resources) Resources {
	return Resources{r.CPUs + other.CPUs, r.Memory + other.Memory}
}

// book notes that a job which had so many of a node's processors will have more, or fewer.
func (j *job) book(n *node, had, more int) {
	change := n.share(had + more).plus(n.share(-had))
	j.used, j.queue.used = j.used.plus(change), j.queue.used.plus(change)
	tasks := (had+more)/j.step(n) - had/j.step(n)
	j.tasks, j.queue.tasks = j.tasks+tasks, j.queue.tasks+tasks
}

func (m *Manager) tally() {
	m.total = Resources{}
	for _, j := range m.jobs {
		j.used, j.tasks, j.queue.used, j.queue.tasks = Resources{}, 0, Resources{}, 0
	}
	for _, n := range m.nodes {
		if !n.draining {
			m.total = m.total.plus(n.Resources)
		}
		had := map[*job]int{}
		for _, c := range n.containers {
			c.job.book(n, had[c.job], c.CPUs)
			had[c.job] += c.CPUs
		}
		for _, claim := range n.claims {
			claim.job.book(n, had[claim.job], claim.cpus)
			had[claim.job] += claim.cpus
		}
	}
}

// settle serves a node's claims, and presses or spares the containers that are to shrink for them.
func (m *Manager) settle(n *node) {
	n.claims = slices.DeleteFunc(n.claims, func(c claim) bool {
		unwanted := c.job.done || c.job.tasks > c.job.ask.Tasks || c.job.shunned[n]
		if unwanted {
			c.job.tasks--
		}
		return unwanted
	})
	// The time that it takes to stop a task and start another comes out of the grace.
	forceTicks := int(max(m.grace-time.Second, m.grace/2) / TickPeriod)
	for _, c := range slices.Clone(n.containers) {
		if c.Force && m.ticks-c.since > forceTicks+overdueTicks {
			m.revoke(c)
		}
	}
	for len(n.claims) > 0 && n.claims[0].cpus <= n.free {
		m.grow(n.claims[0].job, n, n.claims[0].cpus)
		n.claims = n.claims[1:]
	}
	for _, c := range n.containers {
		switch {
		case c.held == c.CPUs || n.draining:
			continue
		case len(n.claims) == 0 && !c.Force:
			m.resize(c, c.held)
		case !c.Force && m.ticks-c.since >= forceTicks:
			c.Force = true
			m.announce(c)
		}
		m.unsettled = true
	}
	if n.spare() < 0 { // what was to be yielded has been claimed back
		n.claims = nil
	}
}

// spare is how many of a node's processors will be free and are not claimed.
func (n *node) spare() int {
	spare := n.free
	for _, c := range n.containers {
		spare += c.held - c.CPUs
	}
	for _, claim := range n.claims {
		spare -= claim.cpus
	}
	return spare
}

func (m *Manager) grow(j *job, n *node, cpus int) {
	if j.containers[n] == nil {
		j.containers[n] = m.add(j, n)
	}
	j.containers[n].grown, m.unsettled = m.ticks, m.unsettled || len(m.jobs) > 1
	m.resize(j.containers[n], j.containers[n].CPUs+cpus)
}

// somewhere tries the nodes that a job may use, in its order of preference, for room for one more task.
func (m *Manager) somewhere(j *job, try func(j *job, n *node, had, cpus int) bool) bool {
	attempt := func(n *node) bool {
		if n == nil || n.draining || j.shunned[n] {
			return false
		}
		had := j.promised(n)
		cpus := j.step(n) - had%j.step(n)
		return had+cpus <= n.CPUs && try(j, n, had, cpus)
	}
	racks := map[string]bool{}
	for _, name := range j.ask.Prefer {
		if n := m.byName[name]; attempt(n) {
			return true
		} else if n != nil {
			racks[n.Rack] = true
		}
	}
	for level := range 2 {
		if len(racks) > 0 && m.ticks-j.asked < (level+1)*localityTicks {
			m.unsettled = true
			return false
		}
		for i := range m.nodes {
			if at := (m.cursor + i) % len(m.nodes); (len(racks) == 0 || level > 0 || racks[m.nodes[at].Rack]) && attempt(m.nodes[at]) {
				m.cursor = at
				return true
			}
		}
	}
	return false
}

func (m *Manager) giveFree(j *job, n *node, had, cpus int) bool {
	if len(n.claims) > 0 || n.free < cpus || m.overCeiling(j.queue, n.share(cpus)) {
		return false
	}
	j.book(n, had, cpus)
	m.grow(j, n, cpus)
	return true
}

// takeFromOthers claims processors of a node, if enough of those who hold them have less right to them.
// Nothing changes hands twice in a tick, as tasks of different sizes may have no even share.
func (m *Manager) takeFromOthers(j *job, n *node, had, cpus int) bool {
	taken, claims := map[*container]int{}, slices.Clone(n.claims)
	var undo []func()
	yields := func(holder *job, spare int) bool {
		inReach := holder.queue == j.queue || spare < cpus && !m.overCeiling(j.queue, n.share(cpus))
		return holder != j && inReach && m.yieldsTo(holder, j, n, holder.promised(n)-taken[holder.containers[n]], cpus)
	}
	lose := func(holder *job, count int) {
		had := holder.promised(n) - taken[holder.containers[n]]
		holder.book(n, had, -count)
		undo = append(undo, func() { holder.book(n, had-count, count) })
	}
	for spare := n.spare(); spare < cpus || m.overCeiling(j.queue, n.share(cpus)); {
		// Taking over a claim stops no task.
		if i := slices.IndexFunc(n.claims, func(c claim) bool { return c.made < m.ticks && yields(c.job, spare) }); i >= 0 {
			lose(n.claims[i].job, n.claims[i].cpus)
			spare += n.claims[i].cpus
			n.claims = slices.Delete(n.claims, i, i+1)
			continue
		}
		var victim *container
		for _, c := range n.containers {
			if c.CPUs > taken[c] && c.grown < m.ticks && yields(c.job, spare) && (victim == nil || m.compareNeed(c.job, victim.job) > 0) {
				victim = c
			}
		}
		if victim == nil {
			for _, do := range slices.Backward(undo) {
				do()
			}
			n.claims = claims
			return false
		}
		lose(victim.job, 1)
		taken[victim], spare = taken[victim]+1, spare+1
	}
	for _, c := range n.containers {
		m.resize(c, c.CPUs-taken[c])
	}
	j.book(n, had, cpus)
	n.claims, m.unsettled = append(n.claims, claim{j, cpus, m.ticks}), true
	return true
}
