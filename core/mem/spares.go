package mem

import (
	"slices"
	"sync"
)

// Spares keeps mappings for reuse, since clearing a fresh one can cost more than a small
// task does. It is safe for concurrent use.
type Spares struct {
	// Limit is how many are kept.
	Limit int

	mu   sync.Mutex
	kept [][]byte
}

// Map is like the function, but the memory need not be zero.
func (s *Spares) Map(size int) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.kept, func(b []byte) bool { return len(b) == size })
	if i < 0 {
		return Map(size)
	}
	b := s.kept[i]
	s.kept = slices.Delete(s.kept, i, i+1)
	return b, nil
}

// Unmap takes back a mapping.
func (s *Spares) Unmap(b []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kept = append(s.kept, b); len(s.kept) > s.Limit {
		Unmap(s.kept[0])
		s.kept = slices.Delete(s.kept, 0, 1)
	}
}

// Close frees all that is kept.
func (s *Spares) Close() {
	for _, b := range s.kept {
		Unmap(b)
	}
}
