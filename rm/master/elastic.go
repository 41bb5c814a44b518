package master

import (
	"math"
	"slices"

	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm"
)

func (m *Master) granted(grant rm.Container) {
	c := m.byID[grant.ID]
	switch {
	case c != nil:
		if c.Container = grant; c.slots != nil {
			m.noteResize(c)
		}
		if m.current != nil {
			m.chooseHosts()
		}
	case grant.Version == 1: // or else it has been given up
		m.byID[grant.ID] = &container{Container: grant, rank: len(m.ring)}
		m.ring, m.starting, m.awaited = append(m.ring, m.byID[grant.ID]), m.starting+1, max(m.awaited-1, 0)
	}
}

func (m *Master) noteResize(c *container) {
	if !slices.Contains(m.resizing, c) {
		m.resizing = append(m.resizing, c)
	}
}

// need is what each task of a stage has asked for, or has turned out to take.
func (s *stage) need() plan.Need {
	return plan.Need{CPUs: s.Need.CPUs, Memory: max(s.Need.Memory, s.hunger/4*3)}
}

// ask tells the resource manager at once if the job could use more, and at a tick if less.
// A job that has a cluster to itself takes all of it for good.
func (m *Master) ask(tick bool) {
	ask, s := rm.Ask{Job: m.config.Job, Tasks: math.MaxInt32}, m.current
	if m.config.SharedSlots > 0 {
		if ask.Tasks = 0; s != nil {
			ask.Tasks, ask.Need = s.pending.count+len(s.pending.hurried)+len(s.absent)+s.running, s.need()
		}
		if ask.Tasks = min(ask.Tasks, m.config.SharedSlots*2); m.last != nil {
			ask.Tasks = max(ask.Tasks, 1)
		}
	}
	if len(m.stages) == 0 || ask.Need == m.asked.Need && (ask.Tasks == m.asked.Tasks || ask.Tasks < m.asked.Tasks && !tick) {
		return
	}
	if m.asked = ask; s != nil {
		ask.Prefer = s.pending.hosts()
	}
	m.do(Ask{ask})
}

// resize parks the slots that containers have lost and unparks those that they have gained.
// At a tick it gives up the containers that have neither processors nor output.
func (m *Master) resize(tick bool) {
	m.resizing = slices.DeleteFunc(m.resizing, func(c *container) bool { return m.byID[c.ID] == nil || m.fit(c) })
	if !tick || m.config.SharedSlots == 0 {
		return
	}
	for _, c := range slices.Clone(m.ring) {
		if c.CPUs == 0 && c.slots != nil && !slices.Contains(m.resizing, c) && !m.holdsAny(c) {
			m.do(Expel{Container: c.Container})
			m.remove(c)
		}
	}
}

// fit reports whether a container now has no more slots than processors.
func (m *Master) fit(c *container) bool {
	active := c.count(func(s *slot) bool { return !s.parked })
	// The latest tasks have the least to lose.
	byAge := slices.SortedStableFunc(slices.Values(c.slots), func(a, b *slot) int { return b.started - a.started })
	for _, force := range []bool{false, c.Force} {
		for _, s := range byAge {
			switch {
			case s.parked && active < c.CPUs:
				if s.parked, active = false, active+1; m.current != nil {
					m.current.changed = true
				}
			case !s.parked && active > c.CPUs && (force || !s.occupied()):
				m.dismiss(s)
				s.parked, active = true, active-1
			}
		}
	}
	if active > c.CPUs {
		return false
	}
	resize := wire.Resize{Version: c.Version}
	for _, s := range c.slots {
		resize.Parked = append(resize.Parked, s.parked)
	}
	m.do(Send{c.ID, resize})
	return true
}

func (m *Master) holdsAny(c *container) bool {
	for _, s := range m.live {
		for _, r := range s.results {
			if r.holder == c {
				return true
			}
		}
	}
	if s := m.current; s != nil {
		for _, r := range s.syncing {
			if r.holder == c {
				return true
			}
		}
	}
	return false
}
