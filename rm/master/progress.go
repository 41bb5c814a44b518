package master

import (
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/net/wire"
)

// Progress is how far the current stage is.
type Progress struct {
	ID          int
	Stage       string
	Done, Tasks int
	Fraction    float64
	// Bytes is the size of its input.
	Bytes int64
	// Status is the latest that a task has set.
	Status string
}

// Progress reports on the current stage, if there is one.
func (m *Master) Progress() (Progress, bool) {
	s := m.current
	if s == nil {
		return Progress{}, false
	}
	p := Progress{ID: s.ID, Bytes: s.work.Bytes, Stage: s.Name(), Done: s.done, Tasks: len(s.work.Tasks), Fraction: s.doneWeight, Status: s.status}
	for _, slot := range m.slots {
		if slot.busy() && slot.twin == nil {
			p.Fraction += slot.progress * s.weight(slot.attempt.Task)
		}
	}
	return p, true
}

// weight is a task's share of the stage.
func (s *stage) weight(t plan.Task) float64 {
	return float64(t.Bytes+1) / float64(s.work.Bytes+int64(len(s.work.Tasks)))
}

func (m *Master) report(c *container, message wire.Report) {
	if message.Status != "" && m.current != nil {
		m.current.status = message.Status
	}
	if slot := c.running(message.Attempt); slot != nil && message.Progress >= 0 {
		slot.progress = message.Progress
	}
}
