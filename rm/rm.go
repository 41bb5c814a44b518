// Package rm is the resource manager. It knows nodes, queues, jobs and containers, but
// never tasks. It is a state machine with no I/O and no clock: Step takes an
// event and returns the actions that follow from it.
package rm

import (
	"maps"
	"slices"
	"time"
)

// overdueTicks is how long a container has to yield once it is forced, which may mean spilling its memory.
const overdueTicks = int(time.Minute / TickPeriod)

type node struct {
	NodeUp
	free       int // processors
	draining   bool
	containers []*container
	// claims get the processors that are being yielded, oldest first.
	claims []claim
}

type claim struct {
	job        *job
	cpus, made int
}

// share is what goes with so many of the node's processors.
func (n *node) share(cpus int) Resources {
	return Resources{cpus, n.Memory * int64(cpus) / int64(max(n.CPUs, 1))}
}

type container struct {
	Container
	job  *job
	node *node
	// held is more than CPUs while it shrinks, which it has since that tick.
	held, since int
	// grown is the tick at which it last grew.
	grown   int
	changed bool
}

type job struct {
	JobUp
	queue      *queue
	ask        Ask
	asked      int // the tick since which it has preferred the same nodes
	done       bool
	containers map[*node]*container
	shunned    map[*node]bool

	master       *container
	masterWanted *AskMaster

	// These are what it will have once all that is under way has happened.
	used  Resources
	tasks int
}

type queue struct {
	Queue
	used  Resources
	tasks int
}

// Manager is the resource manager's state. Its zero value has no nodes, and one queue.
type Manager struct {
	nodes      []*node // in order of arrival
	byName     map[string]*node
	queues     []*queue
	jobs       []*job // oldest first
	containers map[int]*container
	total      Resources
	grace      time.Duration

	// unsettled means that time alone may change something.
	unsettled     bool
	cursor        int // the node that last had something to give
	changed       []*container
	lastID, ticks int
	actions       []Action
}

// Step applies an event.
func (m *Manager) Step(e Event) []Action {
	if m.actions = nil; m.byName == nil {
		m.byName, m.containers, m.queues = map[string]*node{}, map[int]*container{}, []*queue{{Queue: Queue{Share: 1, Ceiling: 1}}}
	}
	switch e := e.(type) {
	case Configure:
		m.configure(e)
	case NodeUp:
		if m.byName[e.Node] == nil {
			m.byName[e.Node] = &node{NodeUp: e, free: e.CPUs}
			m.nodes = append(m.nodes, m.byName[e.Node])
		}
		m.byName[e.Node].draining = false
	case NodeDown:
		if n := m.byName[e.Node]; n != nil {
			for _, c := range slices.Clone(n.containers) {
				m.revoke(c)
			}
			m.nodes = slices.DeleteFunc(m.nodes, func(other *node) bool { return other == n })
			delete(m.byName, e.Node)
		}
	case Drain:
		if n := m.byName[e.Node]; n != nil {
			n.draining, n.claims = true, nil
			for _, c := range n.containers {
				m.resize(c, 0)
			}
		}
	case JobUp:
		m.jobs = append(m.jobs, &job{JobUp: e, queue: m.queueNamed(e.Queue), containers: map[*node]*container{}, shunned: map[*node]bool{}})
	case AskMaster:
		m.job(e.Job).masterWanted = &e
	case Ask:
		j := m.job(e.Job)
		if len(j.ask.Prefer) == 0 {
			j.asked = m.ticks
		}
		j.ask = e
	case Yield:
		if c := m.containers[e.Container]; c != nil && c.Version == e.Version && c.held > c.CPUs {
			c.node.free, c.held, c.Force = c.node.free+c.held-c.CPUs, c.CPUs, false
			m.actions = append(m.actions, Allot{c.Container})
		}
	case Release:
		if c := m.containers[e.Container]; c != nil {
			c.job.shunned[c.node] = c.job.shunned[c.node] || e.Shun
			m.release(c)
		}
	case JobDone:
		j := m.job(e.Job)
		j.done, j.ask, j.masterWanted = true, Ask{}, nil
	case Tick:
		if m.ticks++; !m.unsettled {
			return nil
		}
	}
	m.jobs = slices.DeleteFunc(m.jobs, func(j *job) bool { return j.done && len(j.containers) == 0 && j.master == nil })
	if _, tick := e.(Tick); len(m.jobs) > 0 {
		m.schedule(tick)
	}
	return m.actions
}

func (m *Manager) configure(e Configure) {
	m.queues, m.grace = nil, e.Grace
	for _, q := range e.Queues {
		m.queues = append(m.queues, &queue{Queue: q})
	}
	for _, j := range m.jobs {
		j.queue = m.queueNamed(j.Queue)
	}
}

func (m *Manager) queueNamed(name string) *queue {
	return m.queues[max(slices.IndexFunc(m.queues, func(q *queue) bool { return q.Name == name }), 0)]
}

// job returns one of no consequence for a name that is not known.
func (m *Manager) job(name string) *job {
	if i := slices.IndexFunc(m.jobs, func(j *job) bool { return j.Job == name && !j.done }); i >= 0 {
		return m.jobs[i]
	}
	return &job{}
}

func (m *Manager) add(j *job, n *node) *container {
	m.lastID++
	c := &container{Container: Container{ID: m.lastID, Job: j.Job, Node: n.Node, Rack: n.Rack, Most: n.Resources}, job: j, node: n}
	m.containers[c.ID], n.containers = c, append(n.containers, c)
	m.announce(c)
	return c
}

func (m *Manager) announce(c *container) {
	if !c.changed {
		c.changed, m.changed = true, append(m.changed, c)
	}
}

// resize takes what more a container needs from its node's free processors.
func (m *Manager) resize(c *container, cpus int) {
	if c.Master || cpus == c.CPUs {
		return
	}
	if c.held == c.CPUs {
		c.since = m.ticks
	}
	if cpus >= c.held {
		c.node.free, c.held, c.Force = c.node.free-(cpus-c.held), cpus, false
	}
	c.Resources = c.node.share(cpus)
	m.announce(c)
}

func (m *Manager) release(c *container) {
	delete(m.containers, c.ID)
	c.node.free, c.node.containers = c.node.free+c.held, slices.DeleteFunc(c.node.containers, func(other *container) bool { return other == c })
	if c.Master {
		c.job.master = nil
	} else {
		delete(c.job.containers, c.node)
	}
}

func (m *Manager) revoke(c *container) {
	m.release(c)
	m.actions = append(m.actions, Revoke{c.Container})
}

// Containers lists all, oldest first, with what they hold.
func (m *Manager) Containers() (all []Container) {
	for _, id := range slices.Sorted(maps.Keys(m.containers)) {
		c := m.containers[id]
		if all = append(all, c.Container); !c.Master {
			all[len(all)-1].Resources = c.node.share(c.held)
		}
	}
	return all
}

// Idle reports whether a node has no container.
func (m *Manager) Idle(node string) bool {
	return m.byName[node] == nil || len(m.byName[node].containers) == 0
}
