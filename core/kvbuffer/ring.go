// Package kvbuffer holds map output, partitioned into buckets but unsorted.
//
// Each thread owns a Ring: mapped memory cut into slabs, which a Writer cuts
// into chunks, one open chunk for each bucket. The slabs filled over a while
// make a segment. Segments queue in the order they were closed; when free slabs
// run short, a background goroutine spills from the tail of that queue while
// the thread fills its head.
package kvbuffer

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/scratch"
	"github.com/ringmr/ringmr/core/spill"
	"github.com/ringmr/ringmr/core/tuning"
)

const (
	slabsPerRing = 64
	maxSlab      = 16 * mem.MiB
	minSlab      = 4 * mem.KiB
	// A ring that can afford it spills in eighths, so that an input a little
	// too large for memory spills little. Smaller segments would make the
	// reads of a bucket too short.
	ampleSegment = 64 * mem.MiB
)

var errClosed = errors.New("kvbuffer: the ring is closed")

// Ring is one thread's memory for map output.
type Ring struct {
	memory   []byte
	slabSize int
	tuned    tuning.Tuning
	counters *counter.Shared

	// writing is held while a Writer appends, so that Resize can step in between.
	writing sync.Mutex
	open    *Writer

	mu       sync.Mutex
	changed  sync.Cond
	slabs    int   // how many may be used
	free     []int // offsets; the last freed is reused first, as its pages are warm
	closed   []*segment
	spilling bool
	reserve  int // free slabs that the spiller aims for
	err      error

	spills   *spill.File // written by the spiller
	oversize *spill.File // written by the thread
}

// NewRing maps a ring of the given size, which spills to space.
func NewRing(size int, tuned tuning.Tuning, space *scratch.Space, counters *counter.Shared) (*Ring, error) {
	r := &Ring{slabSize: slabSize(size), tuned: tuned, counters: counters, spills: spill.NewFile(space), oversize: spill.NewFile(space)}
	r.changed.L = &r.mu
	r.resize(size)
	var err error
	r.memory, err = mem.MapModestly(r.slabs * r.slabSize)
	return r, err
}

func slabSize(ringSize int) int {
	return min(max(ringSize/slabsPerRing, minSlab), maxSlab) &^ (minSlab - 1)
}

// Holds is how much map output the rings of a container take before they spill, with
// a fifth allowed for half-filled chunks and for threads that get more than their share.
func Holds(b mem.Budget) int64 {
	r := Ring{slabSize: slabSize(b.Ring)}
	r.slabs = b.Ring / r.slabSize
	return int64(b.Threads*(r.slabs-r.segmentSlabs())*r.slabSize) / 5 * 4
}

func (r *Ring) resize(size int) {
	r.slabs = max(size/r.slabSize, 2)
	r.free = r.free[:0]
	for i := r.slabs - 1; i >= 0; i-- {
		r.free = append(r.free, i*r.slabSize)
	}
	if r.reserve = r.segmentSlabs(); r.tuned.SpillAt > 0 {
		r.reserve = max(r.slabs*(100-r.tuned.SpillAt)/100, 1)
	}
}

func (r *Ring) segmentSlabs() int {
	return max(r.slabs/8, min(r.slabs/2, ampleSegment/r.slabSize))
}

// MaxBuckets is the most buckets for which a ring of this size spills in
// pieces worth a read.
func MaxBuckets(ringSize int) int { return max(ringSize/2/(16*mem.KiB), 16) }

// MaxInMemory is the size of the largest record that the ring holds itself.
func (r *Ring) MaxInMemory() int { return r.slabSize - 64 }

// takeSlab waits for a free slab.
func (r *Ring) takeSlab() (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.awaitFree(1); err != nil {
		return 0, err
	}
	slab := r.free[len(r.free)-1]
	r.free = r.free[:len(r.free)-1]
	r.startSpiller()
	return slab, nil
}

func (r *Ring) awaitFree(slabs int) error {
	if len(r.free) < slabs {
		defer r.counters.Since(counter.DiskWait, time.Now())
	}
	for len(r.free) < slabs && r.err == nil {
		r.startSpiller()
		r.changed.Wait()
	}
	return r.err
}

func (r *Ring) wantsSpill() bool { return len(r.free) < r.reserve && len(r.closed) > 0 && r.err == nil }

func (r *Ring) startSpiller() {
	if !r.spilling && r.wantsSpill() {
		r.spilling = true
		go r.spillTail()
	}
}

func (r *Ring) spillTail() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.wantsSpill() {
		s := r.closed[0]
		r.closed = r.closed[1:]
		r.mu.Unlock()
		err := s.spill()
		r.mu.Lock()
		if err != nil {
			r.err = err
			break
		}
		r.free = append(r.free, s.slabs...)
		r.changed.Broadcast()
	}
	r.spilling = false
	r.changed.Broadcast()
}

func (r *Ring) enqueue(s *segment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = append(r.closed, s)
}

// release frees a closed segment, wherever it is.
func (r *Ring) release(s *segment) {
	r.mu.Lock()
	i := slices.Index(r.closed, s)
	if i >= 0 {
		r.closed = slices.Delete(r.closed, i, i+1)
	}
	r.mu.Unlock()
	s.drop()
	if i >= 0 { // otherwise the spiller has the slabs
		r.mu.Lock()
		r.free = append(r.free, s.slabs...)
		r.changed.Broadcast()
		r.mu.Unlock()
	}
}

// Resize spills everything and continues with a size up to the first. Any goroutine may call it.
func (r *Ring) Resize(size int) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	if r.open != nil {
		r.open.closeSegment()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reserve = r.slabs
	if err := r.awaitFree(r.slabs); err != nil {
		return err
	}
	r.resize(size)
	mem.Discard(r.memory[r.slabs*r.slabSize:])
	return nil
}

// Close frees the ring's memory and files. Nothing may use its data afterwards.
func (r *Ring) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = errClosed
	for r.spilling {
		r.changed.Wait()
	}
	r.spills.Close()
	r.oversize.Close()
	mem.Unmap(r.memory)
}
