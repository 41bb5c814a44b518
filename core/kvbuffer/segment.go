package kvbuffer

import (
	"errors"
	"io"
	"sync"
	"unsafe"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/simd"
	"github.com/ringmr/ringmr/core/spill"
)

var errReleased = errors.New("kvbuffer: the map output was released")

// chunk is a stretch of whole blocks of one bucket.
type chunk struct {
	start int64
	size  uint32
	// bucket has onDisk set if the chunk lies in the ring's file of oversize records.
	bucket uint32
}

const onDisk = 1 << 31

// segment is the unit of spilling. Once closed it never changes, except that it
// may move from memory to disk, even while it is being read.
type segment struct {
	ring    *Ring
	buckets int
	slabs   []int

	mu       sync.RWMutex
	chunks   []chunk // by bucket once closed, and in the order written
	firsts   []int32 // for each bucket, its first chunk
	spilled  *spill.Spill
	released bool
}

// index sorts the chunks by bucket.
func (s *segment) index() {
	next := make([]int32, s.buckets+2)
	for _, c := range s.chunks {
		next[c.bucket&^onDisk+2]++
	}
	for i := 2; i < len(next); i++ {
		next[i] += next[i-1]
	}
	sorted := make([]chunk, len(s.chunks))
	for _, c := range s.chunks {
		slot := &next[c.bucket&^onDisk+1]
		sorted[*slot] = c
		*slot++
	}
	s.chunks, s.firsts = sorted, next[:s.buckets+1]
}

func (s *segment) spill() error {
	s.mu.RLock()
	chunks, firsts, released := s.chunks, s.firsts, s.released
	var spilled *spill.Spill
	var err error
	if !released {
		spilled, err = s.ring.spills.WriteSpill(s.buckets, func(bucket int, w io.Writer) error {
			return s.writeChunks(w, chunks[firsts[bucket]:firsts[bucket+1]])
		})
	}
	s.mu.RUnlock()
	if released || err != nil {
		return err
	}
	s.ring.counters.Add(counter.Spills, 1)
	s.ring.counters.Add(counter.SpilledBytes, spilled.Size())
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.released {
		spilled.Forget()
	}
	s.spilled, s.chunks, s.firsts = spilled, nil, nil
	return nil
}

func (s *segment) writeChunks(w io.Writer, chunks []chunk) (err error) {
	for _, c := range chunks {
		if end := c.start + int64(c.size); c.bucket&onDisk != 0 {
			_, err = io.Copy(w, s.ring.oversize.Open(c.start, end))
		} else {
			_, err = w.Write(s.ring.memory[c.start:end])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *segment) drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spilled != nil {
		s.spilled.Forget()
	}
	s.released, s.chunks, s.firsts = true, nil, nil
}

// segmentReader reads a range of buckets. It pins nothing between calls, so a
// stalled reader never holds up a spill.
type segmentReader struct {
	segment  *segment
	from, to int
	read     int64
	chunk    int // chunks finished
	within   int64
	oversize *spill.Reader
	spilled  *spill.Reader
}

func (r *segmentReader) Read(p []byte) (n int, err error) {
	s := r.segment
	s.mu.RLock()
	defer s.mu.RUnlock()
	switch {
	case s.released:
		return 0, errReleased
	case s.spilled == nil:
		n, err = r.readChunk(p)
		r.read += int64(n)
		return n, err
	case r.spilled == nil:
		if r.spilled, err = s.spilled.Open(r.from, r.to, r.read); err != nil {
			return 0, err
		}
	}
	return r.spilled.Read(p)
}

var firstLines = []int{0, 1 * cacheLine, 2 * cacheLine, 3 * cacheLine, 4 * cacheLine, 5 * cacheLine, 6 * cacheLine, 7 * cacheLine}

func (r *segmentReader) readChunk(p []byte) (n int, err error) {
	s := r.segment
	chunks := s.chunks[s.firsts[r.from]:s.firsts[r.to]]
	if r.chunk == len(chunks) {
		return 0, io.EOF
	}
	c := chunks[r.chunk]
	if r.within == 0 && r.chunk+1 < len(chunks) && chunks[r.chunk+1].bucket&onDisk == 0 {
		// The processor cannot guess where the next one lies.
		simd.Prefetch(unsafe.Pointer(&s.ring.memory[chunks[r.chunk+1].start]), firstLines)
	}
	if end := c.start + int64(c.size); c.bucket&onDisk == 0 {
		n = copy(p, s.ring.memory[c.start+r.within:end])
	} else {
		if r.oversize == nil {
			r.oversize = s.ring.oversize.Open(c.start, end)
		}
		n, err = r.oversize.Read(p)
	}
	if r.within += int64(n); r.within == int64(c.size) {
		r.chunk, r.within, r.oversize = r.chunk+1, 0, nil
	}
	return n, err
}
