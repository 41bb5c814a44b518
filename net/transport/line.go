package transport

import (
	"slices"
	"sync"

	"github.com/quic-go/quic-go"
)

// line lets the oldest answers on a connection go first. If they took turns, all that a
// reducer has asked for ahead would arrive at once, and the link would idle until it asks again.
type line struct {
	mu      sync.Mutex
	waiting []*quic.Stream
}

const lastUrgency = 7

// InLine gives what is written to an accepted stream, until leave is called, way over later answers.
// One that its reader holds back delays no other.
func InLine(s Stream) (leave func()) {
	q, ok := s.(quicStream)
	if !ok {
		return func() {}
	}
	l := q.line
	l.mu.Lock()
	defer l.mu.Unlock()
	q.SetPriority(int8(min(len(l.waiting), lastUrgency)), true)
	l.waiting = append(l.waiting, q.Stream)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.waiting = slices.DeleteFunc(l.waiting, func(other *quic.Stream) bool { return other == q.Stream })
		for i, next := range l.waiting[:min(len(l.waiting), lastUrgency)] {
			next.SetPriority(int8(i), true)
		}
	}
}
