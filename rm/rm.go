// Package rm is the resource manager. It knows nodes, jobs and containers, but
// never tasks. It is a state machine with no I/O and no clock: Step takes an
// event and returns the actions that follow from it.
package rm

import (
	"maps"
	"slices"
)

// Resources is an amount of processors and of bytes of memory.
type Resources struct {
	CPUs   int
	Memory int64
}

// Event is one of the types below.
type Event interface{ event() }

type (
	// NodeUp offers a node's resources.
	NodeUp struct {
		Node, Rack string
		Resources
	}
	// NodeDown withdraws them.
	NodeDown struct{ Node string }
	// Ask requests containers with up to CPUs processors in all, each with at
	// least MinMemory. What cannot be granted now is granted when it can.
	Ask struct {
		Job       string
		CPUs      int
		MinMemory int64
		// Prefer lists the nodes to use first.
		Prefer []string
	}
	// Release gives back a container, or reports that it has ended.
	Release struct{ Container int }
	// JobDone gives back all of a job's containers and withdraws what it asked for.
	JobDone struct{ Job string }
)

func (NodeUp) event()   {}
func (NodeDown) event() {}
func (Ask) event()      {}
func (Release) event()  {}
func (JobDone) event()  {}

// Action is a Grant or a Revoke.
type Action interface{ action() }

// Container is a share of a node that a job holds.
type Container struct {
	ID              int
	Job, Node, Rack string
	Resources
}

type (
	// Grant tells a node to start a container, and a job that it has it.
	Grant struct{ Container }
	// Revoke tells a job that it has lost a container.
	Revoke struct{ Container }
)

func (Grant) action()  {}
func (Revoke) action() {}

type node struct {
	name, rack string
	free       Resources
}

// Manager is the resource manager's state. Its zero value has no nodes.
type Manager struct {
	nodes      []*node // in order of arrival
	byName     map[string]*node
	asks       []Ask // oldest first
	containers map[int]Container
	lastID     int
}

// Step applies an event.
func (m *Manager) Step(e Event) (actions []Action) {
	if m.byName == nil {
		m.byName, m.containers = map[string]*node{}, map[int]Container{}
	}
	switch e := e.(type) {
	case NodeUp:
		if m.byName[e.Node] == nil {
			m.byName[e.Node] = &node{e.Node, e.Rack, e.Resources}
			m.nodes = append(m.nodes, m.byName[e.Node])
		}
	case NodeDown:
		for _, c := range m.releaseAll(func(c Container) bool { return c.Node == e.Node }) {
			actions = append(actions, Revoke{c})
		}
		m.nodes = slices.DeleteFunc(m.nodes, func(n *node) bool { return n.name == e.Node })
		delete(m.byName, e.Node)
	case Ask:
		m.asks = append(m.asks, e)
	case Release:
		m.release(e.Container)
	case JobDone:
		m.releaseAll(func(c Container) bool { return c.Job == e.Job })
		m.asks = slices.DeleteFunc(m.asks, func(a Ask) bool { return a.Job == e.Job })
	}
	return m.grant(actions)
}

func (m *Manager) release(id int) {
	if c, held := m.containers[id]; held {
		free := &m.byName[c.Node].free
		free.CPUs, free.Memory = free.CPUs+c.CPUs, free.Memory+c.Memory
		delete(m.containers, id)
	}
}

func (m *Manager) releaseAll(match func(Container) bool) (released []Container) {
	for _, id := range slices.Sorted(maps.Keys(m.containers)) {
		if c := m.containers[id]; match(c) {
			m.release(id)
			released = append(released, c)
		}
	}
	return released
}

// grant serves the asks in order. A container is as large as its node allows,
// since a job's threads on one host share memory, connections and work.
func (m *Manager) grant(actions []Action) []Action {
	for i := range m.asks {
		ask := &m.asks[i]
		var order []*node
		for _, name := range ask.Prefer {
			if n := m.byName[name]; n != nil {
				order = append(order, n)
			}
		}
		for _, n := range append(order, m.nodes...) {
			cpus := min(ask.CPUs, n.free.CPUs)
			if cpus == 0 || n.free.Memory < ask.MinMemory {
				continue
			}
			memory := max(n.free.Memory*int64(cpus)/int64(n.free.CPUs), ask.MinMemory)
			m.lastID++
			c := Container{m.lastID, ask.Job, n.name, n.rack, Resources{cpus, memory}}
			m.containers[c.ID], actions = c, append(actions, Grant{c})
			ask.CPUs, n.free = ask.CPUs-cpus, Resources{n.free.CPUs - cpus, n.free.Memory - memory}
		}
	}
	m.asks = slices.DeleteFunc(m.asks, func(a Ask) bool { return a.CPUs == 0 })
	return actions
}
