package combine

import (
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/record"
)

// maxEncoded is the size beyond which a value is not worth copying to combine it.
const maxEncoded = 16 * mem.KiB

// maxGrown is the size at which a value that keeps growing is let go, as each record
// costs a copy of it.
const maxGrown = 2 * mem.KiB

// stretch locates a value in an EncodedTable's memory.
type stretch struct{ start, end uint32 }

// EncodedTable combines values of varying size in their encoded form.
type EncodedTable struct {
	*Table[stretch]
	memory, values []byte
	limit          int
	passed         int64
	digest         uint64
	swollen        bool
	emit           func(key, value []byte)
}

// NewEncodedTable is NewTable for a combine that appends its result to dst.
func NewEncodedTable(limit int, combine func(dst, a, b []byte) []byte, emit func(key, value []byte), fail func(error)) *EncodedTable {
	t := &EncodedTable{limit: limit / 4, emit: emit}
	t.Table = NewTable(limit/2, func(a, b stretch) stretch {
		start := len(t.values)
		t.values = combine(t.values, t.bytesOf(a), t.bytesOf(b))
		// A sum of fixed size, as most are, takes no more room over time.
		if result := t.values[start:]; len(result) <= int(a.end-a.start) {
			a.end = a.start + uint32(copy(t.values[a.start:], result))
			t.values = t.values[:start]
			return a
		}
		t.swollen = t.swollen || len(t.values)-start > maxGrown
		return stretch{uint32(start), uint32(len(t.values))}
	}, func(key []byte, value stretch) { emit(key, t.bytesOf(value)) }, fail)
	var err error
	if t.memory, err = mem.Map(limit / 2); err != nil {
		fail(err)
	}
	t.values = t.memory[:0]
	return t
}

func (t *EncodedTable) bytesOf(s stretch) []byte { return t.values[s.start:s.end] }

// Added is the number of records that the table has been given.
func (t *EncodedTable) Added() int64 { return t.Table.Added() + t.passed }

// Digest is a hash of those records, whatever their order.
func (t *EncodedTable) Digest() uint64 { return t.digest }

// Add gives the table a record.
func (t *EncodedTable) Add(key, value string) {
	if t.digest += record.DigestFields(key, "", value); len(value) > maxEncoded {
		t.passed++
		t.emit(mem.Bytes(key), mem.Bytes(value))
		return
	}
	start := len(t.values)
	t.values = append(t.values, value...)
	t.Table.Add(key, stretch{uint32(start), uint32(len(t.values))})
	if len(t.values) > t.limit || t.swollen {
		t.Flush()
	}
}

// Flush emits all that the table holds.
func (t *EncodedTable) Flush() {
	t.Table.Flush()
	t.values, t.swollen = t.memory[:0], false
}

// Close frees the table's memory.
func (t *EncodedTable) Close() {
	t.Table.Close()
	mem.Unmap(t.memory)
}
