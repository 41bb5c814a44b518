// Package combine folds the values of equal keys in a hash table, before they
// reach the kvbuffer.
package combine

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/simd"
)

const (
	// Probing this many keys together lets their cache misses overlap.
	batchSize = 128
	// Keys up to maxInline bytes lie in their slot; those over maxKey are not combined.
	maxInline = 15
	maxKey    = 1024
	// A first table that stays in cache keeps small jobs quick.
	firstSlots = 1 << 12
	// A table of patientSlots or more grows only while it pays.
	patientSlots = 1 << 21
	// The table pays if it removes at least one record in payRatio.
	payRatio = 5
	// When it does not, it steps aside for this many times the records it tried.
	restFactor = 16
)

// tag identifies a key. A short key is its bytes, with its length plus one in
// the top byte. A long key is its hash, then longKey, its length and its offset.
type tag struct{ low, high uint64 }

const longKey = 0xff << 56

func (t tag) isLong() bool { return t.high >= longKey }

func (t tag) keyIn(keys []byte) []byte {
	at := uint32(t.high)
	return keys[at : at+uint32(uint16(t.high>>32))]
}

func (t tag) hash() uint64 {
	high := t.high
	if t.isLong() {
		high = 0
	}
	hi, lo := bits.Mul64(t.low^0xa0761d6478bd642f, high^0xe7037ed1a0b428db)
	return (hi ^ lo) * 0x9e3779b97f4a7c15
}

type slot[V any] struct {
	tag
	value V
}

// Table combines values of type V, which must hold no pointers. It belongs to
// one thread.
type Table[V any] struct {
	waiting  int
	batch    [batchSize]slot[V]
	offsets  [batchSize]int
	longKeys []byte // of the batch
	resting  int    // records still to pass through

	memory []byte
	slots  []slot[V]
	shift  uint
	used   int
	keys   []byte
	limit  int

	added, addedAtFlush int64
	combine             func(a, b V) V
	emit                func(key []byte, value V)
	fail                func(error)
	inline              [16]byte
}

// NewTable returns a table within limit bytes that hands its results to emit.
// It calls fail, which must not return, if it cannot get memory.
func NewTable[V any](limit int, combine func(a, b V) V, emit func(key []byte, value V), fail func(error)) *Table[V] {
	return &Table[V]{limit: limit, combine: combine, emit: emit, fail: fail}
}

// Added is the number of records that the table has been given.
func (t *Table[V]) Added() int64 { return t.added + int64(t.waiting) }

// Add gives the table a record.
func (t *Table[V]) Add(key string, value V) {
	next := &t.batch[t.waiting%batchSize]
	if fitsWord(key) {
		next.tag = loadTag(key)
	} else if !t.makeTag(&next.tag, key) {
		t.added++
		t.emit(mem.Bytes(key), value)
		return
	}
	next.value = value
	if t.waiting++; t.waiting == batchSize {
		t.drain()
	}
}

// TextAdder returns t.Add for keys of a type K that starts with a string or
// bytes. For the usual short key it saves a call, which word count notices.
func TextAdder[K, V any](t *Table[V]) func(K, V) {
	return func(k K, value V) {
		key := *(*string)(unsafe.Pointer(&k))
		if n := uint(t.waiting); n < batchSize-1 && fitsWord(key) {
			t.batch[n] = slot[V]{loadTag(key), value}
			t.waiting++
		} else {
			t.Add(key, value)
		}
	}
}

// fitsWord reports whether key is short, and 16 bytes can be read there without
// leaving its page.
func fitsWord(key string) bool {
	return uint(len(key)-1) < maxInline && uintptr(unsafe.Pointer(unsafe.StringData(key)))&4095 <= 4096-16
}

//go:norace
//go:nocheckptr
func loadTag(key string) tag {
	words, keep := (*tag)(unsafe.Pointer(unsafe.StringData(key))), &inlineMasks[len(key)&15]
	return tag{words.low & keep.low, words.high&keep.high | uint64(len(key)+1)<<56}
}

var inlineMasks = func() (masks [16]tag) {
	for n := range masks {
		masks[n] = tag{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func (t *Table[V]) makeTag(dst *tag, key string) bool {
	switch {
	case len(key) <= maxInline:
		var b [16]byte
		copy(b[:], key)
		b[15] = byte(len(key) + 1)
		*dst = tag{binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:])}
	case len(key) <= maxKey:
		*dst = tag{xxh3.HashString(key), longKey | uint64(len(key))<<32 | uint64(len(t.longKeys))}
		t.longKeys = append(t.longKeys, key...)
	default:
		return false
	}
	return true
}

func (t *Table[V]) emitSlot(s *slot[V], keys []byte) {
	if s.isLong() {
		t.emit(s.keyIn(keys), s.value)
		return
	}
	binary.LittleEndian.PutUint64(t.inline[:], s.low)
	binary.LittleEndian.PutUint64(t.inline[8:], s.high)
	t.emit(t.inline[:s.high>>56-1], s.value)
}

// drain moves the batch into the table.
func (t *Table[V]) drain() {
	batch := t.batch[:t.waiting]
	if t.resting <= 0 && (2*(t.used+len(batch)) > len(t.slots) || len(t.keys)+len(t.longKeys) > cap(t.keys)) {
		t.makeRoom()
	}
	t.added += int64(len(batch))
	if t.resting > 0 {
		for i := range batch {
			t.emitSlot(&batch[i], t.longKeys)
		}
		t.resting, t.addedAtFlush = t.resting-len(batch), t.added
	} else {
		t.insert(batch)
	}
	t.waiting, t.longKeys = 0, t.longKeys[:0]
}

func (t *Table[V]) insert(batch []slot[V]) {
	size := int(unsafe.Sizeof(batch[0]))
	offsets, base, shift := t.offsets[:len(batch)], unsafe.Pointer(unsafe.SliceData(t.slots)), t.shift&63
	for i := range batch {
		offsets[i] = int(batch[i].hash()>>shift) * size
	}
	simd.Prefetch(base, offsets)
	combine := t.combine
	for i := range batch {
		r, s := &batch[i], (*slot[V])(unsafe.Add(base, offsets[i]))
		if (s.low^r.low)|(s.high^r.high) == 0 && !r.isLong() {
			s.value = combine(s.value, r.value)
		} else {
			t.probe(r, offsets[i]/size)
		}
	}
}

func (t *Table[V]) probe(r *slot[V], at int) {
	for ; ; at = (at + 1) & (len(t.slots) - 1) {
		s := &t.slots[at]
		if s.high == 0 {
			*s = *r
			if r.isLong() {
				s.high = r.high>>32<<32 | uint64(len(t.keys))
				t.keys = append(t.keys, r.keyIn(t.longKeys)...)
			}
			t.used++
			return
		}
		if s.low == r.low && t.sameKey(s.tag, r.tag) {
			s.value = t.combine(s.value, r.value)
			return
		}
	}
}

func (t *Table[V]) sameKey(stored, waiting tag) bool {
	if !waiting.isLong() {
		return stored.high == waiting.high
	}
	return stored.isLong() && string(stored.keyIn(t.keys)) == string(waiting.keyIn(t.longKeys))
}
