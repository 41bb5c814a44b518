package master

import (
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/net/wire"
)

// hoardFrom is the number of slots from which containers sum up their batches' sizes. That costs
// a message more for each stage, and keeps what the master hears from growing with maps × buckets.
const hoardFrom = 8

func (s *stage) addSizes(sizes []kvbuffer.Size) {
	for i, size := range sizes {
		if s.Sink == plan.ToStore && s.sizes != nil && size.Records > 0 {
			s.sizes[i] = kvbuffer.Size{} // one batch has all of such a bucket
		}
	}
	s.sizes = kvbuffer.AddSizes(s.sizes, sizes)
}

// awaitsTallies asks for the sizes that have not been told, and reports whether there are any.
func (m *Master) awaitsTallies(s *stage) bool {
	if !s.allAsked {
		for _, c := range m.ring {
			if asked, hoards := s.hoarders[c]; hoards && !asked {
				s.hoarders[c] = true
				m.do(Send{c.ID, wire.Tally{Stage: s.ID}})
			}
		}
	}
	s.allAsked = true
	return len(s.hoarders) > 0
}

func (m *Master) tallied(c *container, tally wire.Tally) {
	if s := m.stages[tally.Stage]; s.round != nil {
		// If it has sealed more since it was asked, it is asked again.
		if s.addSizes(tally.Sizes); s.hoarders[c] {
			delete(s.hoarders, c)
		}
	}
}
