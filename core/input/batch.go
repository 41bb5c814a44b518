package input

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/ringmr/ringmr/core/hadoop"
)

// Bounds locates a record, without its delimiter, in a Block.
type Bounds struct{ Start, End uint32 }

// Batch is some records of a file, at least one.
type Batch struct {
	Block   []byte
	Records []Bounds
	// Current is the record that the caller is working on, for Position.
	Current int
	File    File
	Head    *Head
	// Consumed is how much of the span has been read.
	Consumed int64
	// base is where Block starts in the file, once that is unpacked.
	base int64
}

// Record returns one of the records.
func (b *Batch) Record(i int) []byte {
	return b.Block[b.Records[i].Start:b.Records[i].End:b.Records[i].End]
}

// Offset is where the current record starts, or in a SequenceFile its block.
func (b *Batch) Offset() int64 {
	if b.Head.Kind == Sequence {
		return b.base
	}
	return b.base + int64(b.Records[b.Current].Start)
}

// Position names the file and offset of the current record.
func (b *Batch) Position() string { return b.File.Position(b.Offset()) }

// Position names an offset for a message.
func (f File) Position(offset int64) string { return fmt.Sprintf("%s, offset %d", f.Name(), offset) }

// CutPair returns the content of the key and value in a record of a SequenceFile.
func CutPair(record []byte) (key, value []byte) {
	end := 4 + binary.LittleEndian.Uint32(record)
	return record[4:end:end], record[end:]
}

// nextPairs fills the batch from a SequenceFile.
func (r *Reader) nextPairs() (more bool, err error) {
	r.pairs = r.pairs[:0]
	var unprintable error
	for err == nil && len(r.pairs) < scanSize {
		first := len(r.pairs) == 0
		err = r.sequence.Next(func(key, value []byte) {
			start := uint32(len(r.pairs))
			if r.format.Pairs {
				r.pairs = append(append(binary.LittleEndian.AppendUint32(r.pairs, uint32(len(key))), key...), value...)
			} else if unprintable == nil {
				r.pairs, unprintable = hadoop.AppendLine(r.pairs, r.Head.Key, key, "\t", r.Head.Value, value)
			}
			r.Records = append(r.Records, Bounds{start, uint32(len(r.pairs))})
		})
		err = cmp.Or(unprintable, err)
		if first {
			r.base = r.sequence.Offset
		}
	}
	if r.Block = r.pairs; err != nil && err != io.EOF {
		return false, fmt.Errorf("%s: %w", r.File.Position(r.sequence.Offset), err)
	}
	r.Consumed = r.base - r.span.Start
	return len(r.Records) > 0, nil
}
