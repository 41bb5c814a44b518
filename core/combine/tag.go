package combine

import (
	"encoding/binary"
	"math/bits"
	"unsafe"

	"github.com/zeebo/xxh3"
)

const (
	// Keys up to maxInline bytes lie in their slot; those over maxKey are not combined.
	maxInline = 15
	maxKey    = 1024
	tagSize   = 16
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

// fitsWord reports whether key is short, and 16 bytes can be read there without
// leaving its page. It and loadTag are generic so that generic code can inline them.
func fitsWord[S ~string](key S) bool {
	return uint(len(key)-1) < maxInline && uintptr(unsafe.Pointer(unsafe.StringData(string(key))))&4095 <= 4096-tagSize
}

//go:norace
//go:nocheckptr
func loadTag[S ~string](key S) tag {
	words, keep := (*tag)(unsafe.Pointer(unsafe.StringData(string(key)))), &inlineMasks[len(key)&15]
	return tag{words.low & keep.low, words.high&keep.high | uint64(len(key)+1)<<56}
}

var inlineMasks = func() (masks [16]tag) {
	for n := range masks {
		masks[n] = tag{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func (x *index) makeTag(dst *tag, key string) bool {
	switch {
	case len(key) <= maxInline:
		var b [tagSize]byte
		copy(b[:], key)
		b[maxInline] = byte(len(key) + 1)
		*dst = tag{binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:])}
	case len(key) <= maxKey:
		*dst = tag{xxh3.HashString(key), longKey | uint64(len(key))<<32 | uint64(len(x.longKeys))}
		x.longKeys = append(x.longKeys, key...)
	default:
		return false
	}
	return true
}

// keyOf returns a tag's key, which goes stale at the next call.
func (x *index) keyOf(t tag, keys []byte) []byte {
	if t.isLong() {
		return t.keyIn(keys)
	}
	binary.LittleEndian.PutUint64(x.inline[:], t.low)
	binary.LittleEndian.PutUint64(x.inline[8:], t.high)
	return x.inline[:t.high>>56-1]
}
