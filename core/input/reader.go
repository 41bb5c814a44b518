package input

import (
	"fmt"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/record"
	"github.com/ringmr/ringmr/core/simd"
)

const (
	// readSize is large enough to hide the system call, and stays in cache.
	readSize = 128 * mem.KiB
	// overRead is the first guess at how far a span's last record reaches.
	overRead = 4 * mem.KiB
	// scanSize is how much is cut into records at a time.
	scanSize = 16 * mem.KiB
)

// Format says how a file is cut into records. The zero Format is lines that end
// in LF, CRLF or a lone CR.
type Format struct {
	// Delimiter, if set, ends a record in place of those.
	Delimiter string
	// Size, if set, is the size of every record.
	Size int
}

// Bounds locates a record, without its delimiter, in a Reader's Block.
type Bounds struct{ Start, End uint32 }

// Reader reads the records of spans in batches. It belongs to one thread.
type Reader struct {
	// Block holds the batch's Records until the next call of Next.
	Block   []byte
	Records []Bounds
	// Current is the record that the caller is working on, for Position.
	Current int

	buffer    *mem.Buffer
	maxRecord int
	positions []uint32

	source Source
	span   Span
	format Format
	base   int64 // where Block starts in the file
	// start is where the unfinished record starts in Block; it is negative if
	// that record belongs to an earlier span and its head was dropped.
	start   int
	scanned int
	foreign bool // the unfinished record belongs to an earlier span
	done    bool
}

// NewReader returns a reader that works in buffer and refuses records over maxRecord bytes.
func NewReader(buffer *mem.Buffer, maxRecord int) *Reader {
	return &Reader{buffer: buffer, maxRecord: maxRecord, positions: make([]uint32, scanSize+simd.PositionSlack)}
}

// Open turns the reader to span, which source holds.
func (r *Reader) Open(source Source, span Span, format Format) (err error) {
	r.source, r.span, r.format = source, span, format
	r.Block, r.Records, r.start, r.scanned, r.foreign, r.done = nil, r.Records[:0], 0, 0, false, false
	switch size := int64(format.Size); {
	case size > 0:
		r.base = (span.Start + size - 1) / size * size
		if rest := span.File.Size % size; rest != 0 {
			return fmt.Errorf("%s: the file ends with %d bytes that are not a whole record of %d", position(span.File, span.File.Size-rest), rest, size)
		}
	case span.Start <= int64(len(byteOrderMark)):
		return r.startText()
	default:
		r.foreign = true
		r.base, err = r.certainPoint()
	}
	return err
}

func position(f File, offset int64) string { return fmt.Sprintf("%s, offset %d", f.Name(), offset) }

// Offset is where the current record starts in its file.
func (r *Reader) Offset() int64 {
	if r.Current < len(r.Records) {
		return r.base + int64(r.Records[r.Current].Start)
	}
	return r.base + int64(r.start)
}

// Position names the file and offset of the current record.
func (r *Reader) Position() string { return position(r.span.File, r.Offset()) }

// Next reads the next batch, and reports false at the end of the span.
func (r *Reader) Next() (bool, error) {
	r.Records, r.Current = r.Records[:0], 0
	for !r.done {
		before := r.scanned
		r.scan()
		if r.scanned == before {
			if r.atEnd() {
				r.endLastRecord()
			} else if err := r.fill(); err != nil {
				return false, err
			}
		}
		r.keepOwn()
		if len(r.Records) > 0 {
			if first := r.Records[0]; int(first.End-first.Start) > r.maxRecord {
				return false, r.tooLarge()
			}
			return true, nil
		}
	}
	return false, nil
}

func (r *Reader) tooLarge() error {
	return fmt.Errorf("%s: %w", r.Position(), record.TooLargeError{Limit: r.maxRecord})
}

func (r *Reader) atEnd() bool { return r.base+int64(len(r.Block)) >= r.span.File.Size }

func (r *Reader) endLastRecord() {
	if r.start < len(r.Block) {
		r.Records = append(r.Records, Bounds{uint32(r.start), uint32(len(r.Block))})
	}
	r.done = true
}

// keepOwn drops the records that start outside the span.
func (r *Reader) keepOwn() {
	if r.foreign && len(r.Records) > 0 {
		own := 1
		for own < len(r.Records) && r.base+int64(r.Records[own].Start) < r.span.Start {
			own++
		}
		r.Records = r.Records[:copy(r.Records, r.Records[own:])]
		r.foreign = r.base+int64(r.start) < r.span.Start
	}
	next := r.start
	if r.foreign {
		next = r.scanned
	}
	if r.done || r.base+int64(next) >= r.span.End {
		r.done = true
		for n := len(r.Records); n > 0 && r.base+int64(r.Records[n-1].Start) >= r.span.End; n-- {
			r.Records = r.Records[:n-1]
		}
	}
}

// fill drops what is finished with and reads more.
func (r *Reader) fill() error {
	drop := r.start
	if r.foreign {
		drop = r.scanned
	}
	kept := len(r.Block) - drop
	if kept > r.maxRecord+len(r.format.Delimiter)+1 {
		return r.tooLarge()
	}
	if drop > 0 {
		copy(r.Block, r.Block[drop:])
	}
	r.base, r.start, r.scanned = r.base+int64(drop), r.start-drop, r.scanned-drop
	at := r.base + int64(kept)
	want := int(min(readSize, max(r.span.End-at, int64(kept))+overRead, r.span.File.Size-at))
	if need := kept + want; need > len(r.buffer.Bytes) {
		size := max(2*need, 2*readSize)
		if share := r.buffer.Share(); need <= share {
			size = min(size, share)
		}
		if err := r.buffer.Grow(size); err != nil {
			return err
		}
	}
	r.Block = r.buffer.Bytes[:kept+want]
	_, err := r.source.ReadAt(r.Block[kept:], at)
	return err
}

// Close gives back memory that a giant record needed.
func (r *Reader) Close() {
	r.buffer.Repay()
	r.Block, r.source = nil, nil
}
