package kvbuffer

import (
	"unsafe"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/record"
	"github.com/ringmr/ringmr/core/simd"
)

const (
	// Larger chunks leave more memory unused at the end of a segment; smaller
	// ones cost more calls to read back.
	maxChunk  = 16 * mem.KiB
	minChunk  = 128
	cacheLine = 64
)

// MaxAppend is the most records that one call of Append takes.
const MaxAppend = 128

// cursor is the state of a bucket that each record touches.
type cursor struct {
	at      int
	room    int32 // zero unless a block is open
	records uint32
}

// openChunk is the rest of that state.
type openChunk struct {
	start, end int
	block      int // where the open block's header goes
}

// Writer appends records to a Ring. A ring has one Writer at a time.
type Writer struct {
	ring    *Ring
	cursors []cursor
	chunks  []openChunk
	touched []int32 // buckets with an open block
	place   uint32

	segment         *segment
	slabAt, slabEnd int
	chunkSize       int
	output          *Output
	ahead           [2 * MaxAppend]int
}

// NewWriter starts an Output with the given number of buckets.
func (r *Ring) NewWriter(buckets int) *Writer {
	w := &Writer{
		ring: r, cursors: make([]cursor, buckets), chunks: make([]openChunk, buckets),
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
	memory, cursors := w.ring.memory, w.cursors
	// The cache lines after each cursor are cold; load them all at once.
	ahead := w.ahead[:2*len(buckets)]
	for i, bucket := range buckets {
		at := cursors[bucket].at
		ahead[2*i], ahead[2*i+1] = at+cacheLine, at+int(bounds[i+1]-bounds[i])
	}
	simd.Prefetch(unsafe.Pointer(unsafe.SliceData(memory)), ahead)
	for i, bucket := range buckets {
		rec := data[bounds[i]:bounds[i+1]]
		c := &cursors[bucket]
		if len(rec) > int(c.room) {
			if err := w.makeRoom(bucket, len(rec)); err != nil {
				return err
			}
		}
		if len(rec) <= record.Slack && c.room >= record.Slack {
			// Two moves, where a call would cost more than the copy.
			dst, src := (*[2][16]byte)(unsafe.Pointer(&memory[c.at])), (*[2][16]byte)(unsafe.Pointer(&rec[0]))
			dst[0] = src[0]
			dst[1] = src[1]
		} else {
			copy(memory[c.at:c.at+len(rec)], rec)
		}
		c.at += len(rec)
		c.room -= int32(len(rec))
		c.records++
	}
	return nil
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
	c := &w.cursors[bucket]
	if size > int(c.room) {
		if err := w.makeRoom(bucket, size); err != nil {
			return err
		}
	}
	for _, p := range pieces {
		c.at += copy(w.ring.memory[c.at:], p)
	}
	c.room -= int32(size)
	c.records++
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
	wasTouched := c.records > 0
	need := record.BlockHeader + size
	if wasTouched || open.end-c.at < need {
		w.closeChunk(bucket)
		before := w.segment
		start, end, err := w.carve(need)
		if err != nil {
			return err
		}
		open.start, open.end, c.at = start, end, start
		wasTouched = wasTouched && w.segment == before
	}
	if !wasTouched {
		w.touched = append(w.touched, int32(bucket))
	}
	open.block = c.at
	c.at += record.BlockHeader
	c.room = int32(open.end - c.at)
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
		w.chunkSize = min(max(w.ring.segmentSlabs()*w.ring.slabSize/len(w.cursors)/8, minChunk), maxChunk)
	}
	return w.segment
}

func (w *Writer) closeBlock(bucket uint32) {
	c, block := &w.cursors[bucket], w.chunks[bucket].block
	if c.records == 0 {
		return
	}
	size := c.at - block - record.BlockHeader
	record.Block{Bucket: bucket, Place: w.place, Records: c.records, Size: uint32(size)}.Put(w.ring.memory[block:])
	w.output.Sizes[bucket].Add(Size{int64(size), int64(c.records)})
	c.room, c.records = 0, 0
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
	if c.at > open.start {
		w.segment.chunks = append(w.segment.chunks, chunk{int64(open.start), uint32(c.at - open.start), bucket})
	}
	*c, *open = cursor{}, openChunk{}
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
