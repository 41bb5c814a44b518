package master

import (
	"errors"
	"fmt"
)

// Only names a task.
type Only struct{ Stage, Task int }

// ErrOnly ends a job whose only task has succeeded.
var ErrOnly = errors.New("the task has succeeded")

func (m *Master) isOnly(s *stage) bool { return m.config.Only != nil && m.config.Only.Stage == s.ID }

// keepOnly takes all other tasks out of the backlog.
func (m *Master) keepOnly(s *stage) {
	for t, planned := range s.work.Tasks {
		if planned.Index != m.config.Only.Task {
			s.pending.remove(t)
		}
	}
	if s.pending.count == 0 {
		m.end(fmt.Errorf("%s has tasks 0 to %d", s.Name(), len(s.work.Tasks)-1))
	}
}
