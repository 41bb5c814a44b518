package kvbuffer

import (
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/record"
	"github.com/ringmr/ringmr/core/simd"
)

const (
	minChunk  = 128
	cacheLine = 64
)

// openChunk is the state of a bucket that few records touch. Its cursor has no room unless a block is open.
type openChunk struct {
	start, end int
	block      int // where the open block's header goes
}

// Writer appends records to a Ring. A ring has one Writer at a time.
type Writer struct {
	ring    *Ring
	cursors []simd.Cursor
	chunks  []openChunk
	touched []int32 // buckets with an open block
	place   uint32

	segment         *segment
	slabAt, slabEnd int
	chunkSize       int
	output          *Output
}

// NewWriter starts an Output with the given number of buckets.
func (r *Ring) NewWriter(buckets int) *Writer {
	w := &Writer{
		ring: r, cursors: make([]simd.Cursor, buckets), chunks: make([]openChunk, buckets),
		output: &Output{Sizes: make([]Size, buckets)},
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	r.open = w
	return w
}

// SetPlace says where in the input the next records come from.
func (w *Writer) SetPlace(place uint32) {
	w.ring.writing.Lock()
	defer w.ring.writing.Unlock()
	if place != w.place {
		w.closeBlocks()
		w.place = place
	}
}

// Append adds the record data[bounds[i]:bounds[i+1]] to buckets[i], for each i.
// None may be larger than the ring's MaxInMemory, and data must have
// record.Slack bytes after them.
func (w *Writer) Append(data []byte, bounds, buckets []uint32) error {
	w.ring.writing.Lock()
	defer w.ring.writing.Unlock()
	for {
		n := simd.Scatter(w.ring.memory, w.cursors, data, bounds, buckets)
		if n == len(buckets) {
			return nil
		}
		if err := w.put(buckets[n], int(bounds[n+1]-bounds[n]), data[bounds[n]:bounds[n+1]]); err != nil {
			return err
		}
		bounds, buckets = bounds[n+1:], buckets[n+1:]
	}
}

// AppendLarge adds one record, given in pieces, of any size. One that is too
// large for the ring goes straight to disk.
func (w *Writer) AppendLarge(bucket uint32, pieces ...[]byte) error {
	w.ring.writing.Lock()
	defer w.ring.writing.Unlock()
	size := 0
	for _, p := range pieces {
		size += len(p)
	}
	if size > w.ring.MaxInMemory() {
		return w.appendOversize(bucket, size, pieces)
	}
	return w.put(bucket, size, pieces...)
}

func (w *Writer) put(bucket uint32, size int, pieces ...[]byte) error {
	c := &w.cursors[bucket]
	if size > int(c.Room) {
		if err := w.makeRoom(bucket, size); err != nil {
			return err
		}
	}
	for _, p := range pieces {
		c.At += copy(w.ring.memory[c.At:], p)
	}
	c.Room -= int32(size)
	c.Records++
	return nil
}

func (w *Writer) appendOversize(bucket uint32, size int, pieces [][]byte) error {
	w.closeChunk(bucket)
	var header [record.BlockHeader]byte
	record.Block{Bucket: bucket, Place: w.place, Records: 1, Size: uint32(size)}.Put(header[:])
	file := w.ring.oversize
	start := file.Offset()
	for _, p := range append([][]byte{header[:]}, pieces...) {
		if _, err := file.Write(p); err != nil {
			return err
		}
	}
	s := w.openSegment()
	s.chunks = append(s.chunks, chunk{start, uint32(len(header) + size), bucket | onDisk})
	w.output.Sizes[bucket].Add(Size{int64(size), 1})
	w.ring.counters.Add(counter.OversizeRecords, 1)
	return file.Flush()
}

// makeRoom opens a block with room for size bytes.
func (w *Writer) makeRoom(bucket uint32, size int) error {
	c, open := &w.cursors[bucket], &w.chunks[bucket]
	wasTouched := c.Records > 0
	need := record.BlockHeader + size
	if wasTouched || open.end-c.At < need {
		w.closeChunk(bucket)
		before := w.segment
		start, end, err := w.carve(need)
		if err != nil {
			return err
		}
		open.start, open.end, c.At = start, end, start
		wasTouched = wasTouched && w.segment == before
	}
	if !wasTouched {
		w.touched = append(w.touched, int32(bucket))
	}
	open.block = c.At
	c.At += record.BlockHeader
	c.Room = int32(open.end - c.At)
	return nil
}

// carve cuts a chunk of at least need bytes from the segment's last slab.
func (w *Writer) carve(need int) (start, end int, err error) {
	if w.slabEnd-w.slabAt < need {
		if w.segment != nil && len(w.segment.slabs) >= w.ring.segmentSlabs() {
			w.closeSegment()
		}
		if w.slabAt, err = w.ring.takeSlab(); err != nil {
			w.slabEnd = 0
			return 0, 0, err
		}
		w.slabEnd = w.slabAt + w.ring.slabSize
		s := w.openSegment()
		s.slabs = append(s.slabs, w.slabAt)
	}
	// An odd number of cache lines keeps the buckets' cursors in different cache sets.
	size := (max(need, w.chunkSize)+cacheLine-1)/cacheLine | 1
	start, end = w.slabAt, min(w.slabAt+size*cacheLine, w.slabEnd)
	w.slabAt = end
	return start, end, nil
}

func (w *Writer) openSegment() *segment {
	if w.segment == nil {
		w.segment = &segment{ring: w.ring, buckets: len(w.cursors)}
		// Half-filled chunks then waste at most a sixteenth of a segment.
		w.chunkSize = min(max(w.ring.segmentSlabs()*w.ring.slabSize/len(w.cursors)/8, minChunk), w.ring.tuned.ChunkSize)
	}
	return w.segment
}

func (w *Writer) closeBlock(bucket uint32) {
	c, block := &w.cursors[bucket], w.chunks[bucket].block
	if c.Records == 0 {
		return
	}
	size := c.At - block - record.BlockHeader
	record.Block{Bucket: bucket, Place: w.place, Records: c.Records, Size: uint32(size)}.Put(w.ring.memory[block:])
	w.output.Sizes[bucket].Add(Size{int64(size), int64(c.Records)})
	c.Room, c.Records = 0, 0
}

func (w *Writer) closeBlocks() {
	for _, bucket := range w.touched {
		w.closeBlock(uint32(bucket))
	}
	w.touched = w.touched[:0]
}

func (w *Writer) closeChunk(bucket uint32) {
	w.closeBlock(bucket)
	c, open := &w.cursors[bucket], &w.chunks[bucket]
	if c.At > open.start {
		w.segment.chunks = append(w.segment.chunks, chunk{int64(open.start), uint32(c.At - open.start), bucket})
	}
	*c, *open = simd.Cursor{}, openChunk{}
}

func (w *Writer) closeSegment() {
	if w.segment == nil {
		return
	}
	for bucket := range w.cursors {
		w.closeChunk(uint32(bucket))
	}
	w.segment.index()
	w.output.segments = append(w.output.segments, w.segment)
	w.ring.enqueue(w.segment)
	w.segment, w.touched, w.slabAt, w.slabEnd = nil, w.touched[:0], 0, 0
}

// Close returns all that was written.
func (w *Writer) Close() *Output {
	w.ring.writing.Lock()
	defer w.ring.writing.Unlock()
	w.closeSegment()
	w.ring.open = nil
	return w.output
}
