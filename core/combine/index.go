package combine

import (
	"math/bits"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/ringmr/ringmr/core/simd"
)

const (
	// Probing this many keys together lets their cache misses overlap.
	batchSize = 128
	cacheLine = 64
	// fresh is added to the offset of a slot that has no value yet.
	fresh = 1
)

// index finds the slots of a batch of keys. A slot is a tag and then a value. A
// key's probe starts at an even slot, so that the first two tries share a cache line.
type index struct {
	waiting  uint
	batch    [batchSize]tag
	offsets  [batchSize]int
	words    [batchSize]uint64
	longKeys []byte // of the batch
	resting  int    // records still to pass through

	memory        []byte
	slots         []byte
	stride, count int
	used          int
	keys          []byte
	limit         int

	digest              uint64
	added, addedAtFlush int64
	emitSlot            func(key []byte, value unsafe.Pointer)
	fail                func(error)
	inline              [tagSize]byte
}

// slotSize keeps a slot from straddling more cache lines than it must.
func slotSize(value int) int {
	if size := tagSize + max(value, 1); size > cacheLine {
		return (size + tagSize - 1) &^ (tagSize - 1)
	}
	return 1 << bits.Len(uint(tagSize+max(value, 1)-1))
}

func tagAt(slots []byte, offset int) *tag {
	return (*tag)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(slots)), offset))
}

func home(hash uint64, count, stride int) int {
	slot, _ := bits.Mul64(hash, uint64(count))
	return int(slot&^1) * stride
}

// Digest is a hash of the records that have been flushed, as they were given and whatever their order.
func (x *index) Digest() uint64 { return x.digest }

// valueWords returns a word for each of n values of the given size.
func (x *index) valueWords(values unsafe.Pointer, n, size int) []uint64 {
	if size == 8 && uintptr(values)%8 == 0 {
		return unsafe.Slice((*uint64)(values), n)
	}
	for i := range n {
		if value := unsafe.Add(values, i*size); size == 4 {
			x.words[i] = uint64(*(*uint32)(value))
		} else {
			x.words[i] = xxh3.Hash(unsafe.Slice((*byte)(value), size))
		}
	}
	return x.words[:n]
}

// locateBatch sets offsets for the batch, or reports that the table is resting.
func (x *index) locateBatch(values unsafe.Pointer, size int) bool {
	batch := x.batch[:x.waiting]
	if x.resting <= 0 && (2*(x.used+len(batch)) > x.count || len(x.keys)+len(x.longKeys) > cap(x.keys)) {
		x.makeRoom()
	}
	offsets, slots, stride := x.offsets[:len(batch)], x.slots, x.stride
	x.digest += findHomes(offsets, batch, x.valueWords(values, len(batch), size), x.count, stride)
	if x.added += int64(len(batch)); x.resting > 0 {
		x.resting, x.addedAtFlush = x.resting-len(batch), x.added
		return false
	}
	simd.Prefetch(unsafe.Pointer(unsafe.SliceData(slots)), offsets)
	var missed [batchSize]uint8
	for _, i := range missed[:findInline(&missed, batch, offsets, slots, stride)] {
		offsets[i] = x.probe(batch[i], offsets[i])
	}
	return true
}

// findHomes takes the batch's digest on the way, while it has each key's hash.
//
//go:noinline
func findHomes(offsets []int, batch []tag, values []uint64, count, stride int) (digest uint64) {
	offsets, values = offsets[:len(batch)], values[:len(batch)]
	for i, t := range batch {
		hash := t.hash()
		offsets[i] = home(hash, count, stride)
		hi, lo := bits.Mul64(hash, hash+values[i])
		digest += hi ^ lo
	}
	return digest
}

// findInline finds the short keys that lie in one of their first two slots, without
// a branch. It lists the others, and returns their number.
func findInline(missed *[batchSize]uint8, batch []tag, offsets []int, slots []byte, stride int) (n uint) {
	offsets = offsets[:len(batch)]
	for i, t := range batch {
		first, second := tagAt(slots, offsets[i]), tagAt(slots, offsets[i]+stride)
		_, long := bits.Add64(t.high, 1<<56, 0)
		_, inFirst := bits.Sub64((first.low^t.low)|(first.high^t.high)|long, 1, 0)
		_, inSecond := bits.Sub64((second.low^t.low)|(second.high^t.high)|long, 1, 0)
		offsets[i] += stride & -int(inSecond)
		missed[n%batchSize] = uint8(i)
		n += uint(1 - inFirst - inSecond)
	}
	return n
}

func (x *index) probe(t tag, at int) int {
	for ; ; at = x.after(at) {
		s := tagAt(x.slots, at)
		if s.high == 0 {
			if *s = t; t.isLong() {
				s.high = t.high>>32<<32 | uint64(len(x.keys))
				x.keys = append(x.keys, t.keyIn(x.longKeys)...)
			}
			x.used++
			return at + fresh
		}
		if s.low == t.low && x.sameKey(*s, t) {
			return at
		}
	}
}

func (x *index) after(at int) int {
	if at += x.stride; at == len(x.slots) {
		return 0
	}
	return at
}

func (x *index) sameKey(stored, waiting tag) bool {
	if !waiting.isLong() {
		return stored.high == waiting.high
	}
	return stored.isLong() && string(stored.keyIn(x.keys)) == string(waiting.keyIn(x.longKeys))
}
