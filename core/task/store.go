package task

import (
	"fmt"
	"io"
	"sync"

	"github.com/ringmr/ringmr/core/kvbuffer"
)

// Store holds a container's sealed batches.
type Store struct {
	mu     sync.RWMutex
	stages map[int]map[int]*kvbuffer.Output
}

func (s *Store) put(stage, batch int, out *kvbuffer.Output) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stages == nil {
		s.stages = map[int]map[int]*kvbuffer.Output{}
	}
	if s.stages[stage] == nil {
		s.stages[stage] = map[int]*kvbuffer.Output{}
	}
	if s.stages[stage][batch] != nil { // restored twice
		out.Release()
		return
	}
	s.stages[stage][batch] = out
}

func (s *Store) get(stage, batch int) *kvbuffer.Output {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.stages[stage][batch]
}

func (s *Store) drop(stage int) {
	s.mu.Lock()
	batches := s.stages[stage]
	delete(s.stages, stage)
	s.mu.Unlock()
	for _, out := range batches {
		out.Release()
	}
}

// Open returns the blocks of buckets [from, to) in some batches of a stage.
func (s *Store) Open(stage int, batches []int, from, to int) (io.Reader, error) {
	readers := make([]io.Reader, len(batches))
	for i, batch := range batches {
		out := s.get(stage, batch)
		if out == nil || from < 0 || from > to || to > len(out.Sizes) {
			return nil, fmt.Errorf("no buckets %d to %d of stage %d, batch %d are held here", from, to, stage, batch)
		}
		readers[i] = out.Open(from, to)
	}
	return io.MultiReader(readers...), nil
}
