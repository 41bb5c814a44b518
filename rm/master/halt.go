package master

import (
	"cmp"
	"time"
)

const (
	// HaltTime is the most that a job takes to save its work. Slurm kills 30 s after it warns.
	HaltTime = 20 * time.Second
	// lastTaskTicks is how long a task has to end, if others' output would be lost with it.
	lastTaskTicks = int(2 * time.Second / TickPeriod)
)

// halting is the state of a job that is saving its work.
type halting struct {
	err    error
	since  int
	within time.Duration // see Halt
	// rescued has the results whose saving has been asked for.
	rescued map[*result]bool
}

func (m *Master) halt(err error) {
	if m.halting == nil {
		m.halting = &halting{err: err, since: m.ticks, rescued: map[*result]bool{}}
	}
}

// windDown seals and saves what is worth it, and ends the job once that is done.
func (m *Master) windDown() {
	h, waiting, rescuing := m.halting, false, rescuing
	if h.within > 0 { // the next run may be no longer than this one
		rescuing = price{}
	}
	if s := m.current; s != nil {
		for _, slot := range m.slots {
			switch b := slot.batch; {
			case slot.void:
			case b == nil || b.restoring || len(b.tasks) == 0 || !rescuing.pays(b.took, b.took, b.bytes) || slot.attempt != nil && m.ticks-h.since > lastTaskTicks:
				m.dismiss(slot)
			case slot.idle():
				m.employ(slot, false)
			}
		}
		waiting = s.unsettled > 0
	}
	for _, s := range m.live {
		for _, r := range s.ordered() {
			if !h.rescued[r] && s.worthSaving(r, rescuing) {
				h.rescued[r] = true
				m.copy(s, r, nil)
			}
			waiting = waiting || r.saving
		}
	}
	if !waiting || m.ticks-h.since >= int(cmp.Or(h.within, HaltTime)/TickPeriod) {
		m.end(h.err)
	}
}
