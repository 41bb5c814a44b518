package master

import (
	"fmt"
	"slices"
	"time"

	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm"
)

// crew is the job's containers.
type crew struct {
	ring     []*container
	byID     map[int]*container
	starting int     // not yet ready
	awaited  int     // crashed, and will be granted again
	slots    []*slot // each container's first, then each one's second, and so on
	resizing []*container
}

type container struct {
	rm.Container
	address transport.Address
	rank    int
	// starved is the tick from which it has had no task of its own to take, plus one.
	starved int
	slots   []*slot // none until it is ready
	// unreadable counts the ticks in which a fetch from it has failed, the latest of which was unreadableAt.
	unreadable, unreadableAt int
	// unprotected counts the copies that it has failed to make.
	unprotected int
	pace
}

// slot is a thread of a container.
type slot struct {
	container *container
	index     int
	// attempt is the one running, if any; batch is the output not yet sealed, if any.
	attempt  *plan.Attempt
	task     int
	started  int
	progress float64
	// twin runs the same task.
	twin  *slot
	batch *result
	// sealing, unless zero, is the ID that Sealed will have, which also answers a Restore.
	sealing int
	// void means that the answer to come is of no interest.
	void bool
	// parked means that its processor and memory are another job's.
	parked bool
}

func (s *slot) idle() bool { return s.attempt == nil && s.sealing == 0 }

// busy means that it runs an attempt that counts.
func (s *slot) busy() bool { return s.attempt != nil && !s.void }

// occupied means that it has work in hand.
func (s *slot) occupied() bool { return !s.parked && (!s.idle() || s.batch != nil) }

func (c *container) count(match func(*slot) bool) (n int) {
	for _, s := range c.slots {
		if match(s) {
			n++
		}
	}
	return n
}

// admit also tells a container that comes late what the others know.
func (m *Master) admit(c *container, ready wire.Ready) {
	c.address, m.context.Bucketing, m.starting = ready.Address, m.context.Bucketing.With(ready.Bucketing), m.starting-1
	for i := range ready.Slots {
		c.slots = append(c.slots, &slot{container: c, index: i, parked: i >= c.CPUs})
	}
	if c.CPUs < c.Most.CPUs || c.Version > 1 {
		m.noteResize(c)
	}
	for _, records := range m.collected {
		m.do(Send{c.ID, wire.Collected{Records: records}})
	}
	for _, s := range m.live {
		if s.hold != nil {
			m.do(Send{c.ID, *s.hold})
		}
	}
	if s := m.current; s != nil && s.cuts != nil {
		m.do(Send{c.ID, wire.Cuts{Stage: s.ID, Cuts: *s.cuts}})
	}
	if m.starting == 0 || m.current != nil {
		m.lineUp()
	}
}

// lineUp takes stock after the containers have changed.
func (m *Master) lineUp() {
	m.slots, m.context.Hosts, m.stale = nil, nil, true
	for rank, c := range m.ring {
		c.rank = rank
		m.slots = append(m.slots, c.slots...)
		m.context.Hosts = append(m.context.Hosts, slices.Repeat([]string{c.Node}, len(c.slots))...)
	}
	slices.SortStableFunc(m.slots, func(a, b *slot) int { return a.index - b.index })
	if m.context.Slots = max(len(m.slots), m.config.SharedSlots); m.current != nil {
		m.chooseHosts()
	}
}

func (m *Master) describe(s *slot) string {
	switch {
	case s.void:
		return s.container.Node
	case s.attempt == nil:
		return fmt.Sprintf("%s on %s", m.current.Name(), s.container.Node)
	}
	return fmt.Sprintf("task %d of %s on %s", s.attempt.Task.Index, m.current.Name(), s.container.Node)
}

// Describe names a running attempt for a message, or returns "".
func (m *Master) Describe(container, attempt int) string {
	if c := m.byID[container]; c != nil && c.running(attempt) != nil {
		return m.describe(c.running(attempt))
	}
	return ""
}

// Running describes the attempts that have run longest.
func (m *Master) Running() (described []string) {
	const enough = 5
	busy := slices.DeleteFunc(slices.Clone(m.slots), func(s *slot) bool { return !s.busy() })
	slices.SortStableFunc(busy, func(a, b *slot) int { return a.started - b.started })
	for _, s := range busy[:min(len(busy), enough)] {
		described = append(described, fmt.Sprintf("%s%s, after %v", m.describe(s), describeInput(s.attempt.Task), time.Duration(m.ticks-s.started)*TickPeriod))
	}
	return described
}

func describeInput(t plan.Task) string {
	if span := t.Pieces[0].Span; span.File.Path != "" {
		return fmt.Sprintf(" (%s from byte %d)", span.File.Name(), span.Start)
	}
	return ""
}

// Lagging lists the containers that are still at something that was given up.
func (m *Master) Lagging() (containers []int) {
	for _, c := range m.ring {
		if c.find(func(s *slot) bool { return s.void }) != nil {
			containers = append(containers, c.ID)
		}
	}
	return containers
}

func (c *container) find(match func(*slot) bool) *slot {
	if i := slices.IndexFunc(c.slots, match); i >= 0 {
		return c.slots[i]
	}
	return nil
}

func (c *container) running(attempt int) *slot {
	return c.find(func(s *slot) bool { return s.attempt != nil && s.attempt.ID == attempt })
}

func (c *container) sealing(id int) *slot {
	return c.find(func(s *slot) bool { return s.sealing == id && id != 0 })
}
