package codec

import (
	"encoding/binary"
	"math"
	"strings"
	"time"
	"unsafe"

	"github.com/ringmr/ringmr/core/mem"
)

var be = binary.BigEndian

// sliceHeader is how Go lays out a slice.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// Encoder encodes values of one type. It belongs to one thread.
type Encoder[T any] struct {
	shortcut shortcut
	size     uintptr // of a shortcut's field
	layout   *Layout
	buffer   []byte
	word     [8]byte
	value    T
}

// NewEncoder returns an encoder for a layout compiled from T.
func NewEncoder[T any](l *Layout) *Encoder[T] {
	e := &Encoder[T]{shortcut: l.shortcut(), layout: l, buffer: make([]byte, 0, 256)}
	if e.shortcut != noShortcut {
		e.size = l.ops[0].size
	}
	return e
}

// Encode returns the encoding of v, which goes stale with v's bytes or at the next call.
func (e *Encoder[T]) Encode(v T) string {
	if e.shortcut == asText {
		return *(*string)(unsafe.Pointer(&v))
	}
	return e.encode(v)
}

// EncodeFields is Encode for a Composite layout. It spares a struct two copies, each of
// which would wait for the stores that made it.
func (e *Encoder[T]) EncodeFields(v *T) string { return e.layout.encode(&e.buffer, unsafe.Pointer(v)) }

func (e *Encoder[T]) encode(v T) string {
	switch e.shortcut {
	case asMemory:
		e.value = v
		return unsafe.String((*byte)(unsafe.Pointer(&e.value)), e.size)
	case asInt64:
		be.PutUint64(e.word[:], *(*uint64)(unsafe.Pointer(&v))^signBit)
	case asUint64:
		be.PutUint64(e.word[:], *(*uint64)(unsafe.Pointer(&v)))
	case asInt32:
		be.PutUint32(e.word[:], *(*uint32)(unsafe.Pointer(&v))^signBit>>32)
	case asUint32:
		be.PutUint32(e.word[:], *(*uint32)(unsafe.Pointer(&v)))
	default:
		return e.layout.encode(&e.buffer, unsafe.Pointer(&v))
	}
	return unsafe.String(&e.word[0], e.size)
}

func (l *Layout) encode(buffer *[]byte, p unsafe.Pointer) string {
	b := l.append((*buffer)[:0], l.ops, p)
	if cap(b) != cap(*buffer) {
		*buffer = b
	}
	return mem.String(b)
}

func (l *Layout) append(dst []byte, ops []op, base unsafe.Pointer) []byte {
	for i := range ops {
		o := &ops[i]
		p := unsafe.Add(base, o.offset)
		switch o.kind {
		case kindCopy, kindBool, kindByteArray:
			if o.size == 8 {
				dst = binary.NativeEndian.AppendUint64(dst, binary.NativeEndian.Uint64((*[8]byte)(p)[:]))
			} else {
				dst = append(dst, unsafe.Slice((*byte)(p), o.size)...)
			}
		case kindInt:
			dst = appendTop(dst, loadTop(p, o.size)^signBit, o.size)
		case kindUint:
			dst = appendTop(dst, loadTop(p, o.size), o.size)
		case kindFloat:
			dst = appendTop(dst, l.orderFloat(p, o.size), o.size)
		case kindTime:
			dst = l.appendTime(dst, *(*time.Time)(p))
		case kindString, kindBytes, kindView:
			if o.last || l.mode == Value {
				dst = appendText(dst, *(*string)(p), o.last)
			} else {
				dst = AppendOrderedText(dst, *(*string)(p))
			}
		case kindSlice:
			dst = l.appendSlice(dst, o, *(*sliceHeader)(p))
		case kindDescending:
			start := len(dst)
			dst = l.append(dst, o.inner, base)
			Flip(dst[start:])
		}
	}
	return dst
}

const signBit = 1 << 63

// loadTop loads a number of the given size into the top of a word.
func loadTop(p unsafe.Pointer, size uintptr) uint64 {
	switch size {
	case 8:
		return *(*uint64)(p)
	case 4:
		return uint64(*(*uint32)(p)) << 32
	case 2:
		return uint64(*(*uint16)(p)) << 48
	default:
		return uint64(*(*uint8)(p)) << 56
	}
}

func appendTop(dst []byte, word uint64, size uintptr) []byte {
	return be.AppendUint64(dst, word)[:len(dst)+int(size)]
}

func loadFloat(p unsafe.Pointer, size uintptr) float64 {
	if size == 4 {
		return float64(*(*float32)(p))
	}
	return *(*float64)(p)
}

func (l *Layout) orderFloat(p unsafe.Pointer, size uintptr) uint64 {
	word := loadTop(p, size)
	if l.mode == Key {
		if f := loadFloat(p, size); f == 0 {
			word = 0
		} else if math.IsNaN(f) {
			word = signBit - 1
		}
	}
	return word ^ (uint64(int64(word)>>63) | signBit)
}

func (l *Layout) appendTime(dst []byte, t time.Time) []byte {
	dst = be.AppendUint32(be.AppendUint64(dst, uint64(t.Unix())^signBit), uint32(t.Nanosecond()))
	if l.mode == Key {
		return dst
	}
	_, zone := t.Zone()
	return be.AppendUint32(dst, uint32(zone))
}

func appendText(dst []byte, s string, last bool) []byte {
	if !last {
		dst = binary.AppendUvarint(dst, uint64(len(s)))
	}
	return append(dst, s...)
}

// AppendOrderedText appends s so that it keeps its order whatever follows.
func AppendOrderedText(dst []byte, s string) []byte {
	if n := len(dst); cap(dst)-n >= 18 && mem.CopyShort(&dst[:n+1][n], s) && !hasZero((*[16]byte)(dst[n:n+16]), len(s)) {
		return append(dst[:n+len(s)], 0, 1)
	}
	for {
		zero := strings.IndexByte(s, 0)
		if zero < 0 {
			return append(append(dst, s...), 0, 1)
		}
		dst, s = append(append(dst, s[:zero]...), 0, 0xff), s[zero+1:]
	}
}

// hasZero reports whether one of the first n bytes is zero.
func hasZero(b *[16]byte, n int) bool {
	const ones = 0x0101010101010101
	low, high := binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:])
	tops := &firstTops[n]
	return (low-ones)&^low&tops[0]|(high-ones)&^high&tops[1] != 0
}

// firstTops[n] has the top bit of each of the first n bytes.
var firstTops = func() (tops [17][2]uint64) {
	for n := range 16 {
		tops[n+1] = tops[n]
		tops[n+1][n/8] |= 0x80 << (n % 8 * 8)
	}
	return tops
}()

func (l *Layout) appendSlice(dst []byte, o *op, s sliceHeader) []byte {
	ordered := l.mode != Value
	if !ordered {
		if dst = binary.AppendUvarint(dst, uint64(s.len)); o.contiguous() {
			return append(dst, unsafe.Slice((*byte)(s.data), uintptr(s.len)*o.size)...)
		}
	}
	for i := range uintptr(s.len) {
		if ordered {
			dst = append(dst, 1)
		}
		dst = l.append(dst, o.inner, unsafe.Add(s.data, i*o.size))
	}
	if ordered {
		dst = append(dst, 0)
	}
	return dst
}

// Flip reverses the order of an encoding.
func Flip(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}
