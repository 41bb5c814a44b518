package input

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"unsafe"

	"golang.org/x/text/encoding/unicode"

	"github.com/ringmr/ringmr/core/compression"
	"github.com/ringmr/ringmr/core/mem"
)

// A compressed file, or one in UTF-16, can only be read from its start. It is cut
// into spans all the same: a batch of records belongs to the span that the decoder
// had reached when it began that batch, which is the same wherever it runs.
//
// The tasks of a container pass one cursor along. Each unpacks its span into memory
// and hands the cursor on before it maps, so one thread unpacks while the rest map.

// streamBuffer is how much of a file a decoder takes at a time.
const streamBuffer = 32 * mem.KiB

// Compressed reports whether the file's suffix is that of a codec.
func (f File) Compressed() bool { return compression.ByPath(f.Path) != nil }

// Weight guesses how much a span unpacks to.
func (s Span) Weight() int64 {
	if s.File.Compressed() {
		return (s.End - s.Start) * UsualRatio
	}
	return s.End - s.Start
}

// UsualRatio is how many times smaller compression is taken to make a file.
const UsualRatio = 4

// counted reads a file from its start.
type counted struct {
	*io.SectionReader
	taken int64
}

func (c *counted) Read(p []byte) (int, error) {
	n, err := c.SectionReader.Read(p)
	c.taken += int64(n)
	return n, err
}

// decoded blames a decoder's errors on the file.
type decoded struct {
	io.Reader
	codec string
}

func (d decoded) Read(p []byte) (int, error) {
	n, err := d.Reader.Read(p)
	if err == io.EOF {
		return n, err
	}
	return n, d.blame(err)
}

func (d decoded) blame(err error) error {
	switch {
	case err == nil:
		return nil
	case err == io.EOF || errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("it is cut short, or is not %s", d.codec)
	}
	return fmt.Errorf("it is damaged, or is not %s: %w", d.codec, err)
}

// unpack turns r to all that a file holds.
func (r *Reader) unpack(raw io.Reader, file File, format Format) (err error) {
	stream := bufio.NewReaderSize(raw, streamBuffer)
	if codec := compression.ByPath(file.Path); codec != nil {
		plain := decoded{codec: codec.Name}
		if plain.Reader, err = codec.Open(stream); err != nil {
			return fmt.Errorf("%s: %w", file.Name(), plain.blame(err))
		}
		stream = bufio.NewReaderSize(plain, 16)
	}
	start, err := stream.Peek(4)
	if err != nil && err != io.EOF {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	if format.kindOf(file.Path).isText() && isUTF16(string(start)) {
		return r.openStream(unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM).NewDecoder().Reader(stream), file, format)
	}
	return r.openStream(stream, file, format)
}

// cursor is a reader part of the way through a stream.
type cursor struct {
	*Reader
	key    volumeKey
	source Source
	raw    counted
	// began is how much had been taken when the last batch was begun, or -1.
	began int64
	ended bool
}

func (c *cursor) close() error {
	c.buffer.Free()
	return c.source.Close()
}

// next reads a batch if it belongs to a span that ends at end.
func (c *cursor) next(end int64) (more bool, err error) {
	if c.ended || c.raw.taken >= end {
		return false, nil
	}
	c.began = c.raw.taken
	more, err = c.Next()
	c.ended = !more
	return more, err
}

// Expect announces a span that is about to be read, so that no later span of its file
// takes the cursor past it. Read or Forget must follow.
func (s *Shelf) Expect(span Span, place uint32) {
	if span.End < span.File.Size {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.expected[span.File] = append(s.expected[span.File], place)
	}
}

// Forget undoes Expect.
func (s *Shelf) Forget(span Span, place uint32) {
	if span.End < span.File.Size {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.expected[span.File] = slices.DeleteFunc(s.expected[span.File], func(p uint32) bool { return p == place }); len(s.expected[span.File]) == 0 {
			delete(s.expected, span.File)
		}
		s.changed.Broadcast()
	}
}

// take waits for the span's turn, and returns the cursor nearest before it.
func (s *Shelf) take(span Span, place uint32, format Format) (*cursor, error) {
	key := volumeKey{span.File, format}
	var nearest *cursor
	s.mu.Lock()
	for span.Start > 0 && slices.ContainsFunc(s.expected[span.File], func(p uint32) bool { return p < place }) {
		s.changed.Wait()
	}
	for _, c := range s.parked {
		if c.key == key && c.began < span.Start && (nearest == nil || c.began > nearest.began) {
			nearest = c
		}
	}
	s.parked = slices.DeleteFunc(s.parked, func(c *cursor) bool { return c == nearest })
	if s.mu.Unlock(); nearest != nil {
		return nearest, nil
	}
	source, err := s.open(Span{File: span.File, End: span.File.Size})
	if err != nil {
		return nil, err
	}
	// A parked cursor must not keep the container's one loan, so it has its own.
	buffer := mem.NewBuffer(16*readSize, mem.NewOverdraft(s.makeRoom))
	c := &cursor{Reader: NewReader(buffer, s.maxRecord), key: key, source: source, began: -1}
	c.raw.SectionReader = io.NewSectionReader(source, 0, span.File.Size)
	if err := c.unpack(&c.raw, span.File, format); err != nil {
		_ = c.close()
		return nil, err
	}
	// Opening takes a whole block, which may exceed a span. Counting from here gives the
	// first span records, and the stage's cuts are made from those.
	c.raw.taken = 0
	return c, nil
}

func (s *Shelf) park(c *cursor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.parked = append(s.parked, c); len(s.parked) > s.maxParked {
		_ = s.parked[0].close() // whoever reads the file's end checks it
		s.parked = slices.Delete(s.parked, 0, 1)
	}
}

// Close frees the cursors.
func (s *Shelf) Close() {
	for _, c := range s.parked {
		_ = c.close()
	}
}

func (s *Shelf) readStream(r *Reader, span Span, place uint32, format Format, do func(*Batch)) error {
	if span.Start == 0 && span.End == span.File.Size {
		return s.readWholeStream(r, span, format, do)
	}
	c, err := s.take(span, place, format)
	if err != nil {
		return err
	}
	defer func() {
		if c != nil {
			_ = c.close() // something has failed already
		}
	}()
	for more := true; more && err == nil; {
		more, err = c.next(span.Start)
	}
	held := heldBatches{buffer: r.buffer}
	end := span.End
	if end == span.File.Size {
		end++ // the last span has what is unpacked once all is taken
	}
	for more := true; more && err == nil; {
		if more, err = c.next(end); more {
			c.Consumed = min(c.raw.taken, span.End) - span.Start
			err = held.add(&c.Batch, do)
		}
	}
	if err != nil {
		return err
	}
	if span.End == span.File.Size {
		err = c.close()
	} else {
		s.park(c)
	}
	c = nil
	s.Forget(span, place)
	held.play(do)
	return err
}

func (s *Shelf) readWholeStream(r *Reader, span Span, format Format, do func(*Batch)) (err error) {
	source, err := s.open(span)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, source.Close()) }()
	raw := &counted{SectionReader: io.NewSectionReader(source, 0, span.File.Size)}
	if err := r.unpack(raw, span.File, format); err != nil {
		return err
	}
	return r.each(func(b *Batch) {
		b.Consumed = raw.taken
		do(b)
	})
}

// heldBatches keeps copies in a thread's buffer.
type heldBatches struct {
	buffer  *mem.Buffer
	used    int
	batches []Batch
}

// add keeps a copy of b if there is room, and else plays what is held and then b.
func (h *heldBatches) add(b *Batch, do func(*Batch)) error {
	first, last := b.Records[0].Start, b.Records[len(b.Records)-1].End
	bounds := len(b.Records) * int(unsafe.Sizeof(Bounds{}))
	size := (bounds + int(last-first) + 7) &^ 7
	if h.used+size > h.buffer.Share() {
		h.play(do)
		do(b)
		return nil
	}
	if err := h.buffer.Grow(h.buffer.Share()); err != nil {
		return err
	}
	room, kept := h.buffer.Bytes[h.used:][:size], *b
	kept.Records, kept.Block, kept.base = mem.Slice[Bounds](room[:bounds]), room[bounds:], b.base+int64(first)
	copy(kept.Block, b.Block[first:last])
	for i, r := range b.Records {
		kept.Records[i] = Bounds{r.Start - first, r.End - first}
	}
	h.used, h.batches = h.used+size, append(h.batches, kept)
	return nil
}

func (h *heldBatches) play(do func(*Batch)) {
	for i := range h.batches {
		do(&h.batches[i])
	}
	h.used, h.batches = 0, h.batches[:0]
}
