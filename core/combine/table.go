// Package combine folds the values of equal keys in a hash table, before they
// reach the kvbuffer.
package combine

import (
	"unsafe"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/record"
)

// Table combines values of type V, which must hold no pointers. It belongs to
// one thread.
//
// All that does not depend on V is in the index: generic code is compiled in the
// user's package, where this one's plain functions are not inlined.
type Table[V any] struct {
	index
	values  [batchSize]V
	combine func(a, b V) V
	emit    func(key []byte, value V)
}

// NewTable returns a table within limit bytes that hands its results to emit.
// It calls fail, which must not return, if it cannot get memory.
func NewTable[V any](limit int, combine func(a, b V) V, emit func(key []byte, value V), fail func(error)) *Table[V] {
	t := &Table[V]{combine: combine, emit: emit}
	t.index = index{
		stride: slotSize(int(unsafe.Sizeof(t.values[0]))), limit: limit, fail: fail,
		emitSlot: func(key []byte, value unsafe.Pointer) { emit(key, *(*V)(value)) },
	}
	return t
}

// Added is the number of records that the table has been given.
func (t *Table[V]) Added() int64 { return t.added + int64(t.waiting) }

// Add gives the table a record.
func (t *Table[V]) Add(key string, value V) {
	n := t.waiting % batchSize
	if fitsWord(key) {
		t.batch[n] = loadTag(key)
	} else if !t.makeTag(&t.batch[n], key) {
		t.added, t.values[n] = t.added+1, value
		t.digest += record.DigestFields(key, "", unsafe.String((*byte)(unsafe.Pointer(&t.values[n])), unsafe.Sizeof(value)))
		t.emit(mem.Bytes(key), value)
		return
	}
	t.values[n] = value
	if t.waiting++; t.waiting == batchSize {
		t.drain()
	}
}

// TextAdder returns t.Add for keys of a type K that starts with a string or
// bytes. For the usual short key it saves a call, which word count notices.
// If it were inlined, nothing would be inlined into its closure.
//
//go:noinline
func TextAdder[K, V any](t *Table[V]) func(K, V) {
	return func(k K, value V) {
		key := *(*string)(unsafe.Pointer(&k))
		if n := t.waiting; n < batchSize-1 && fitsWord(key) {
			t.batch[n], t.values[n], t.waiting = loadTag(key), value, n+1
		} else {
			t.Add(key, value)
		}
	}
}

// drain moves the batch into the table.
func (t *Table[V]) drain() {
	values := t.values[:t.waiting]
	if t.locateBatch(unsafe.Pointer(&t.values), int(unsafe.Sizeof(t.values[0]))) {
		base, combine := unsafe.Pointer(unsafe.SliceData(t.slots)), t.combine
		for i, at := range t.offsets[:len(values)] {
			if value := (*V)(unsafe.Add(base, at&^fresh+tagSize)); at&fresh == 0 {
				*value = combine(*value, values[i])
			} else {
				*value = values[i]
			}
		}
	} else {
		for i, value := range values {
			t.emit(t.keyOf(t.batch[i], t.longKeys), value)
		}
	}
	t.waiting, t.longKeys = 0, t.longKeys[:0]
}

// Flush emits all that the table holds.
func (t *Table[V]) Flush() {
	if t.waiting > 0 {
		t.drain()
	}
	t.empty()
}
