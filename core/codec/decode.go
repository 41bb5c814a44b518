package codec

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"reflect"
	"time"
	"unsafe"

	"github.com/ringmr/ringmr/core/mem"
)

// Lending is how a decoder lends Views. Tests compare a run that copies with
// one that poisons, to catch code that keeps a View too long.
type Lending int

const (
	// Direct lends the encoded bytes themselves.
	Direct Lending = iota
	// Copied lends copies that stay valid.
	Copied
	// Poisoned lends copies, and overwrites them at the next call.
	Poisoned
)

// Decoder decodes values of one type. It belongs to one thread. All but the
// Views in a result are the caller's to keep.
type Decoder[T any] struct {
	shortcut shortcut
	decoder
	result T
}

// NewDecoder returns a decoder for a layout compiled from T.
func NewDecoder[T any](l *Layout, lending Lending) *Decoder[T] {
	d := &Decoder[T]{shortcut: l.shortcut(), decoder: decoder{Layout: l, lending: lending}}
	if d.shortcut != noShortcut && unsafe.Sizeof(d.result) != l.ops[0].size || d.shortcut == asText && (!l.Borrows || lending != Direct) {
		d.shortcut = noShortcut
	}
	return d
}

// Decode returns the value at the start of src.
//
//go:nocheckptr
func (d *Decoder[T]) Decode(src []byte) T {
	var word uint64
	switch d.shortcut {
	case asText:
		return *(*T)(unsafe.Pointer(&src))
	case asMemory:
		return *(*T)(unsafe.Pointer(unsafe.SliceData(src[:unsafe.Sizeof(d.result)])))
	case asInt64:
		word = be.Uint64(src) ^ signBit
	case asUint64:
		word = be.Uint64(src)
	case asInt32:
		word = uint64(be.Uint32(src) ^ signBit>>32)
	case asUint32:
		word = uint64(be.Uint32(src))
	default:
		d.start(src, unsafe.Pointer(&d.result))
		return d.result
	}
	return *(*T)(unsafe.Pointer(&word))
}

// Skip returns what follows the value at the start of src, if its mode is Order.
func (d *Decoder[T]) Skip(src []byte) []byte { return d.decode(src, d.ops, unsafe.Pointer(&d.result)) }

type decoder struct {
	*Layout
	lending Lending
	lent    [][]byte
	slab    []byte
	zone    *time.Location
	offset  int
}

func (d *decoder) start(src []byte, p unsafe.Pointer) {
	if len(d.lent) > 0 {
		d.poison()
	}
	d.decode(src, d.ops, p)
}

func (d *decoder) poison() {
	for _, view := range d.lent {
		for i := range view {
			view[i] = '?'
		}
	}
	d.lent = d.lent[:0]
}

// slabSize trades allocations against the memory that one kept string pins.
const slabSize = 4 * mem.KiB

// alloc cuts size bytes, aligned to a power of two, from a slab on the heap.
func (d *decoder) alloc(size, align int) []byte {
	if size > slabSize/4 {
		return make([]byte, size)
	}
	start := (len(d.slab) + align - 1) &^ (align - 1)
	if start+size >= cap(d.slab) {
		d.slab, start = make([]byte, 0, slabSize), 0
	}
	d.slab = d.slab[:start+size]
	return d.slab[start : start+size : start+size]
}

func (d *decoder) own(b []byte) []byte {
	if n := len(d.slab); cap(d.slab)-n > 16 && mem.CopyShort(&d.slab[:n+1][n], mem.String(b)) {
		d.slab = d.slab[:n+len(b)]
		return d.slab[n:len(d.slab):len(d.slab)]
	}
	owned := d.alloc(len(b), 1)
	copy(owned, b)
	return owned
}

func (d *decoder) decode(src []byte, ops []op, base unsafe.Pointer) []byte {
	for i := range ops {
		o := &ops[i]
		p := unsafe.Add(base, o.offset)
		switch o.kind {
		case kindCopy, kindBool, kindByteArray:
			if o.size == 8 {
				*(*[8]byte)(p), src = [8]byte(src), src[8:]
			} else {
				src = src[copy(unsafe.Slice((*byte)(p), o.size), src):]
			}
		case kindInt:
			storeTop(p, readTop(src, o.size)^signBit, o.size)
			src = src[o.size:]
		case kindUint:
			storeTop(p, readTop(src, o.size), o.size)
			src = src[o.size:]
		case kindFloat:
			word := readTop(src, o.size)
			storeTop(p, word^(uint64(int64(^word)>>63)|signBit), o.size)
			src = src[o.size:]
		case kindTime:
			src = d.decodeTime(src, (*time.Time)(p))
		case kindString, kindBytes, kindView:
			src = d.decodeText(src, o, p)
		case kindSlice:
			src = d.decodeSlice(src, o, p)
		case kindDescending:
			flipped := d.own(src)
			Flip(flipped)
			src = src[len(src)-len(d.decode(flipped, o.inner, base)):]
		}
	}
	return src
}

func readTop(src []byte, size uintptr) uint64 {
	switch size {
	case 8:
		return be.Uint64(src)
	case 4:
		return uint64(be.Uint32(src)) << 32
	case 2:
		return uint64(be.Uint16(src)) << 48
	default:
		return uint64(src[0]) << 56
	}
}

func storeTop(p unsafe.Pointer, word uint64, size uintptr) {
	switch size {
	case 8:
		*(*uint64)(p) = word
	case 4:
		*(*uint32)(p) = uint32(word >> 32)
	case 2:
		*(*uint16)(p) = uint16(word >> 48)
	default:
		*(*uint8)(p) = uint8(word >> 56)
	}
}

func (d *decoder) decodeTime(src []byte, dst *time.Time) []byte {
	*dst, src = time.Unix(int64(be.Uint64(src)^signBit), int64(be.Uint32(src[8:]))).UTC(), src[12:]
	if d.mode == Key {
		return src
	}
	if offset := int(int32(be.Uint32(src))); offset != 0 {
		if offset != d.offset {
			d.zone, d.offset = time.FixedZone("", offset), offset
		}
		*dst = dst.In(d.zone)
	}
	return src[4:]
}

func (d *decoder) decodeText(src []byte, o *op, p unsafe.Pointer) (rest []byte) {
	text := src
	if !o.last {
		text, rest = d.cutText(src)
	}
	switch {
	case o.kind == kindString:
		*(*string)(p) = mem.String(d.own(text))
	case o.kind == kindView && d.lending == Direct:
		*(*[]byte)(p) = text[:len(text):len(text)]
	default:
		text = d.own(text)
		if *(*[]byte)(p) = text; o.kind == kindView && d.lending == Poisoned {
			d.lent = append(d.lent, text)
		}
	}
	return rest
}

func (d *decoder) cutText(src []byte) (text, rest []byte) {
	if d.mode == Value {
		size, n := binary.Uvarint(src)
		return src[n : n+int(size)], src[n+int(size):]
	}
	zero := firstZero(src)
	text = src[:zero:zero]
	for src[zero+1] == 0xff {
		src = src[zero+2:]
		zero = bytes.IndexByte(src, 0)
		text = append(append(text, 0), src[:zero]...)
	}
	return text, src[zero+2:]
}

// firstZero spares short text a call. There must be a zero.
func firstZero(src []byte) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	at := 0
	for ; at+8 <= min(len(src), 32); at += 8 {
		word := binary.LittleEndian.Uint64(src[at:])
		if zeros := (word - ones) &^ word & tops; zeros != 0 {
			return at + bits.TrailingZeros64(zeros)/8
		}
	}
	return at + bytes.IndexByte(src[at:], 0)
}

func (d *decoder) decodeSlice(src []byte, o *op, p unsafe.Pointer) []byte {
	s := (*sliceHeader)(p)
	*s = sliceHeader{}
	if d.mode != Value {
		for ; src[0] == 1; s.len++ {
			if s.len == s.cap {
				reflect.NewAt(o.slice, p).Elem().Grow(4)
			}
			src = d.decode(src[1:], o.inner, unsafe.Add(s.data, uintptr(s.len)*o.size))
		}
		return src[1:]
	}
	count, n := binary.Uvarint(src)
	if src = src[n:]; count == 0 {
		return src
	}
	if size := int(count) * int(o.size); o.plain && size > 0 {
		memory := d.alloc(size, 8)
		if *s = (sliceHeader{unsafe.Pointer(&memory[0]), int(count), int(count)}); o.contiguous() {
			return src[copy(memory, src):]
		}
	} else {
		reflect.NewAt(o.slice, p).Elem().Grow(int(count))
		s.len = int(count)
	}
	for i := range uintptr(count) {
		src = d.decode(src, o.inner, unsafe.Add(s.data, i*o.size))
	}
	return src
}
