package hadoop

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ringmr/ringmr/core/compression"
	"github.com/ringmr/ringmr/core/record"
)

// A SequenceFile is a header and then records, or blocks of them, with a sync mark
// now and then: -1 and the 16 bytes that end the header.
const (
	sequenceMagic = "SEQ"
	syncEscape    = "\xff\xff\xff\xff"
	markSize      = len(syncEscape) + 16
)

// SequenceHeader is what a SequenceFile says of itself.
type SequenceHeader struct {
	Key, Value Type
	// Codec is nil if nothing is compressed. Unless Blocks is set, only values are.
	Codec  *compression.Codec
	Blocks bool
	// Mark is the file's sync mark, and Size the header's.
	Mark string
	Size int64
}

// SequenceReader reads a SequenceFile from its start, or from a sync mark.
type SequenceReader struct {
	SequenceHeader
	// Offset is where the last record or block read starts, and next where it ends.
	Offset, next int64

	source    *bufio.Reader
	end       int64
	limit     int
	err       error
	raw       []byte
	unpacking bufio.Reader
	sections  [4]bytes.Buffer
}

// NewSequenceReader reads source, which is at offset start of a file, up to the first
// sync mark at or after end. It refuses records and blocks of more than limit bytes.
func NewSequenceReader(source io.Reader, start, end int64, limit int) *SequenceReader {
	return &SequenceReader{source: bufio.NewReaderSize(source, 64<<10), next: start, end: end, limit: limit}
}

var errMalformed = errors.New("the SequenceFile is malformed")

// take returns n bytes, valid until the next call, or zeros once there is an error.
func (r *SequenceReader) take(n int64) []byte {
	if r.err == nil && n < 0 {
		r.err = errMalformed
	} else if r.err == nil && n > int64(r.limit) {
		r.err = record.TooLargeError{Limit: r.limit}
	}
	if r.err == nil {
		r.raw, r.next = slices.Grow(r.raw[:0], int(n))[:n], r.next+n
		if _, r.err = io.ReadFull(r.source, r.raw); r.err == nil {
			return r.raw
		} else if r.err == io.EOF || r.err == io.ErrUnexpectedEOF {
			r.err = errors.New("the SequenceFile is cut short")
		}
	}
	return make([]byte, min(max(n, 0), 16))
}

func (r *SequenceReader) int32() int64 { return int64(int32(be.Uint32(r.take(4)))) }

func (r *SequenceReader) vint() int64 {
	first, _ := r.source.Peek(1)
	n, _ := cutVInt(r.take(int64(vintSize(append(first[:len(first):len(first)], 0)[0]))))
	return n
}

func (r *SequenceReader) text() string { return string(r.take(r.vint())) }

// ReadHeader sets the header, at the start of a file.
func (r *SequenceReader) ReadHeader() error {
	start := string(r.take(4))
	version := start[3]
	if start[:3] != sequenceMagic || version < 4 || version > 6 {
		return errors.New("it is not a SequenceFile of version 4 to 6")
	}
	r.Key, r.Value = Type(r.text()), Type(r.text())
	flags := r.take(2)
	if r.Blocks = flags[1] != 0; flags[0] != 0 || r.Blocks {
		class := compression.ClassPackage + "DefaultCodec"
		if version >= 5 {
			class = r.text()
		}
		if r.Codec = compression.ByClass(class); r.Codec == nil && r.err == nil {
			return fmt.Errorf("its codec %.200q is not known", class)
		}
	}
	if version >= 6 {
		for metadata := 2 * r.int32(); metadata > 0 && r.err == nil; metadata-- {
			r.text()
		}
	}
	r.Mark = syncEscape + string(r.take(16))
	r.Size = r.next
	return r.err
}

// SkipToMark moves to the next sync mark, or to the end.
func (r *SequenceReader) SkipToMark() error {
	for r.next < r.end {
		window, err := r.source.Peek(r.source.Size())
		n := bytes.Index(window, []byte(r.Mark))
		found := n >= 0
		switch {
		case found:
		case err == io.EOF:
			r.end = 0
			return nil
		case err != nil:
			return err
		default:
			n = len(window) - markSize + 1
		}
		_, _ = r.source.Discard(n) // they are buffered
		if r.next += int64(n); found && r.next < r.end {
			return nil
		}
	}
	r.end = 0
	return nil
}

// Next calls do with the content of each key and value in the next record or block,
// or returns io.EOF.
func (r *SequenceReader) Next(do func(key, value []byte)) error {
	for r.err == nil {
		r.Offset = r.next
		switch start, err := r.source.Peek(4); {
		case r.end == 0 || len(start) == 0 && err == io.EOF:
			return io.EOF
		case err != nil && err != io.EOF:
			return err
		case string(start) != syncEscape && r.Blocks:
			return r.readBlock(do)
		case string(start) != syncEscape:
			return r.readRecord(do)
		case r.next >= r.end:
			return io.EOF
		case string(r.take(int64(markSize))) != r.Mark && r.err == nil:
			return errMalformed
		}
	}
	return r.err
}

func (r *SequenceReader) readRecord(do func(key, value []byte)) error {
	size, keySize := r.int32(), r.int32()
	both := r.take(size)
	if r.err != nil || keySize < 0 || keySize > size {
		return cmp.Or(r.err, errMalformed)
	}
	if r.Codec == nil {
		return r.deliver(both[:keySize], both[keySize:], do)
	}
	if err := r.unpack(&r.sections[0], both[keySize:]); err != nil {
		return err
	}
	return r.deliver(both[:keySize], r.sections[0].Bytes(), do)
}

// A block is a count, and then the keys' sizes, the keys, the values' sizes and the values.
func (r *SequenceReader) readBlock(do func(key, value []byte)) error {
	count := r.vint()
	for i := range r.sections {
		if packed := r.take(r.vint()); r.err == nil {
			r.err = r.unpack(&r.sections[i], packed)
		}
	}
	cut := func(sizes, data *bytes.Buffer) []byte {
		size, rest := cutVInt(sizes.Bytes())
		if sizes.Next(sizes.Len() - len(rest)); rest == nil || size < 0 || size > int64(data.Len()) {
			r.err = errMalformed
			return nil
		}
		return data.Next(int(size))
	}
	for ; count > 0 && r.err == nil; count-- {
		if key, value := cut(&r.sections[0], &r.sections[1]), cut(&r.sections[2], &r.sections[3]); r.err == nil {
			r.err = r.deliver(key, value, do)
		}
	}
	if r.err == nil && r.sections[0].Len() > 0 {
		return errMalformed
	}
	return r.err
}

func (r *SequenceReader) unpack(dst *bytes.Buffer, packed []byte) error {
	dst.Reset()
	r.unpacking.Reset(bytes.NewReader(packed))
	plain, err := r.Codec.Open(&r.unpacking)
	if err == nil {
		_, err = dst.ReadFrom(io.LimitReader(plain, int64(r.limit)+1))
	}
	if dst.Len() > r.limit {
		return record.TooLargeError{Limit: r.limit}
	} else if err != nil {
		return fmt.Errorf("%w: %v", errMalformed, err) //nolint:errorlint // it must not pass for io.EOF
	}
	return nil
}

func (r *SequenceReader) deliver(key, value []byte, do func(key, value []byte)) error {
	key, keyOK := r.Key.content(key)
	value, valueOK := r.Value.content(value)
	if !keyOK || !valueOK {
		return errMalformed
	}
	do(key, value)
	return nil
}
