package input

import (
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/ringmr/ringmr/core/hadoop"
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

// Reader reads the records of spans in batches. It belongs to one thread.
type Reader struct {
	// Batch is valid until the next call of Next.
	Batch

	buffer    *mem.Buffer
	maxRecord int
	positions []uint32

	source io.ReaderAt
	stream io.Reader // in place of source
	span   Span      // a stream's size is unknown until its end
	format Format
	// start is where the unfinished record starts in Block; it is negative if
	// that record belongs to an earlier span and its head was dropped.
	start   int
	scanned int
	foreign bool // the unfinished record belongs to an earlier span
	done    bool

	quoting  quoting
	lastRow  int64 // where the last record handed out starts
	sequence *hadoop.SequenceReader
	pairs    []byte
}

// NewReader returns a reader that works in buffer and refuses records over maxRecord bytes.
func NewReader(buffer *mem.Buffer, maxRecord int) *Reader {
	return &Reader{buffer: buffer, maxRecord: maxRecord, positions: make([]uint32, scanSize+simd.PositionSlack)}
}

func (r *Reader) reset(span Span, format Format, head *Head) {
	*r = Reader{
		Batch:  Batch{Records: r.Records[:0], File: span.File, Head: head},
		buffer: r.buffer, maxRecord: r.maxRecord, positions: r.positions, pairs: r.pairs, span: span, format: format,
	}
	r.quoting.separator = head.Separator
}

// openStart turns the reader to a span at the start of its file, and reads the head.
func (r *Reader) openStart(source io.ReaderAt, span Span, format Format) error {
	r.reset(span, format, &Head{Kind: format.kindOf(span.File.Path)})
	r.source = source
	return r.readHead(io.NewSectionReader(source, 0, span.File.Size))
}

// openStream turns the reader to all that a file unpacks to.
func (r *Reader) openStream(stream io.Reader, file File, format Format) error {
	r.reset(Span{File: file, End: math.MaxInt64 / 2}, format, &Head{Kind: format.kindOf(file.Path)})
	r.stream, r.span.File.Size = stream, r.span.End
	return r.readHead(stream)
}

func (r *Reader) readHead(all io.Reader) error {
	switch kind := r.Head.Kind; {
	case kind == Sequence:
		r.sequence = hadoop.NewSequenceReader(all, 0, r.span.End, r.maxRecord)
		if err := r.sequence.ReadHeader(); err != nil {
			return fmt.Errorf("%s: %w", r.File.Name(), err)
		}
		r.Head.SequenceHeader = r.sequence.SequenceHeader
	case kind.isText():
		return r.startText()
	}
	return nil
}

// openWithin turns the reader to a later span. It starts at from, a place
// at or before the span where a table's row is certain to start.
func (r *Reader) openWithin(source io.ReaderAt, span Span, format Format, head *Head, from int64) (err error) {
	r.reset(span, format, head)
	r.source = source
	switch size := int64(format.Size); {
	case head.Kind == Fixed:
		r.base = (span.Start + size - 1) / size * size
	case head.Kind == Sequence:
		start := max(span.Start, head.Size)
		r.sequence = hadoop.NewSequenceReader(io.NewSectionReader(source, start, span.File.Size-start), start, span.End, r.maxRecord)
		r.sequence.SequenceHeader = head.SequenceHeader
		return r.sequence.SkipToMark()
	case span.Start <= head.start:
		r.base = head.start
	case head.Kind.IsTable():
		r.base, r.foreign = from, from < span.Start
	default:
		r.base, err = r.certainPoint()
		r.base, r.foreign = max(r.base, head.start), true
	}
	return err
}

// Next reads the next batch, and reports false at the end of the span.
func (r *Reader) Next() (bool, error) {
	if r.Records, r.Current = r.Records[:0], 0; r.sequence != nil {
		return r.nextPairs()
	}
	for !r.done {
		before := r.scanned
		r.scan()
		if r.scanned == before {
			var err error
			if r.atEnd() {
				err = r.endLastRecord()
			} else {
				err = r.fill()
			}
			if err != nil {
				return false, err
			}
		}
		r.keepOwn()
		if r.dropBlanks(); len(r.Records) > 0 {
			if first := r.Records[0]; int(first.End-first.Start) > r.maxRecord {
				return false, r.tooLarge(int(first.Start))
			}
			r.Consumed = min(r.base+int64(r.scanned), r.span.End) - r.span.Start
			return true, nil
		}
	}
	return false, nil
}

// scan appends the records that end in the next stretch of Block.
func (r *Reader) scan() {
	limit := min(r.scanned+scanSize, len(r.Block))
	switch kind := r.Head.Kind; {
	case kind == Whole:
		r.scanned = len(r.Block)
	case kind == Fixed:
		r.scanFixed(limit)
	case kind.IsTable():
		r.scanRows(limit)
	case kind.IsReads():
		r.scanReads(limit)
	case r.delimiter() != "":
		r.scanDelimited(limit)
	default:
		r.scanLines(limit)
	}
}

func (r *Reader) scanFixed(limit int) {
	for size := r.format.Size; r.start+size <= limit; r.start += size {
		r.Records = append(r.Records, Bounds{uint32(r.start), uint32(r.start + size)})
	}
	r.scanned = limit
}

// dropBlanks is for the kinds in which a blank line is no record.
func (r *Reader) dropBlanks() {
	if !r.Head.CanBeFlawed() {
		return
	}
	r.Records = slices.DeleteFunc(r.Records, func(b Bounds) bool { return isBlank(r.Block[b.Start:b.End], r.Head.Separator) })
}

// isBlank takes a row of nothing but separators for blank too, as spreadsheets save it so.
func isBlank(record []byte, separator byte) bool {
	for _, c := range record {
		if c != ' ' && (c < '\t' || c > '\r') && (c != separator || c == 0) {
			return false
		}
	}
	return true
}

func (r *Reader) tooLarge(start int) error {
	err := error(record.TooLargeError{Limit: r.maxRecord})
	if r.quoting.inside {
		err = fmt.Errorf("%w, or a quote is never closed", err)
	}
	return fmt.Errorf("%s: %w", r.File.Position(r.base+int64(start)), err)
}

func (r *Reader) atEnd() bool { return r.base+int64(len(r.Block)) >= r.span.File.Size }

func (r *Reader) endLastRecord() error {
	r.done = true
	rest, at := len(r.Block)-r.start, r.base+int64(r.start)
	if r.Head.Kind == Fixed && rest > 0 && at < r.span.End {
		return fmt.Errorf("%s: the file ends with %d bytes that are not a whole record of %d", r.File.Position(at), rest, r.format.Size)
	}
	if rest > 0 || r.Head.Kind == Whole {
		r.Records = append(r.Records, Bounds{uint32(r.start), uint32(len(r.Block))})
	}
	return nil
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
	if r.Head.Kind != Whole && (r.done || r.base+int64(next) >= r.span.End) {
		r.done = true
		for n := len(r.Records); n > 0 && r.base+int64(r.Records[n-1].Start) >= r.span.End; n-- {
			r.Records = r.Records[:n-1]
		}
	}
}

// fill drops what is finished with and reads more.
func (r *Reader) fill() error {
	drop := r.start
	if r.foreign && !r.Head.Kind.IsTable() {
		drop = r.scanned
	}
	kept := len(r.Block) - drop
	if kept > r.maxRecord+len(r.format.Delimiter)+readSize {
		return r.tooLarge(r.start)
	}
	if drop > 0 {
		copy(r.Block, r.Block[drop:])
	}
	r.base, r.start, r.scanned = r.base+int64(drop), r.start-drop, r.scanned-drop
	at := r.base + int64(kept)
	want := int(min(readSize, max(r.span.End-at, int64(kept))+overRead, max(r.span.File.Size-at, 0)))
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
	if r.stream == nil && want > 0 {
		_, err := r.source.ReadAt(r.Block[kept:], at)
		return err
	}
	for kept < len(r.Block) {
		n, err := r.stream.Read(r.Block[kept:])
		if kept += n; err == io.EOF {
			r.Block, r.span.File.Size = r.Block[:kept], r.base+int64(kept)
		} else if err != nil {
			return fmt.Errorf("%s: %w", r.File.Name(), err)
		}
	}
	return nil
}

// Close gives back memory that a giant record needed.
func (r *Reader) Close() {
	r.buffer.Repay()
	r.Block, r.source, r.stream, r.sequence = nil, nil, nil, nil
}
