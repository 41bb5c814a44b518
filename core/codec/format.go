package codec

import (
	"math"
	"strconv"
	"time"
	"unsafe"
)

// Formatter prints values of one type as text, field by field.
type Formatter[T any] struct{ ops []op }

// NewFormatter returns the formatter of T, or says why there is none.
func NewFormatter[T any]() (Formatter[T], error) {
	l, err := Compile[T](Order)
	if err != nil {
		return Formatter[T]{}, err
	}
	return Formatter[T]{l.ops}, nil
}

// Append appends each field of v and a separator after it. The elements of a
// slice make one field, with commas between them.
func (f Formatter[T]) Append(dst []byte, v T, separator string) []byte {
	return format(dst, f.ops, unsafe.Pointer(&v), separator, ',')
}

func format(dst []byte, ops []op, base unsafe.Pointer, separator string, within byte) []byte {
	for i := range ops {
		o := &ops[i]
		p := unsafe.Add(base, o.offset)
		switch shift := (64 - 8*o.size) & 63; o.kind {
		case kindString, kindBytes, kindView:
			dst = append(dst, *(*string)(p)...)
		case kindInt:
			dst = strconv.AppendInt(dst, int64(loadTop(p, o.size))>>shift, 10)
		case kindUint:
			dst = strconv.AppendUint(dst, loadTop(p, o.size)>>shift, 10)
		case kindFloat:
			dst = appendFloat(dst, loadFloat(p, o.size), 8*int(o.size))
		case kindBool:
			dst = strconv.AppendBool(dst, *(*bool)(p))
		case kindTime:
			t := *(*time.Time)(p)
			dst = t.AppendFormat(dst, time.RFC3339Nano)
		case kindCopy, kindByteArray:
			dst = append(dst, unsafe.Slice((*byte)(p), o.size)...)
		case kindSlice:
			dst = formatSlice(dst, o, *(*sliceHeader)(p), within)
		case kindDescending:
			dst = format(dst, o.inner, base, separator, within)
			continue
		}
		if len(separator) == 1 {
			dst = append(dst, separator[0])
		} else {
			dst = append(dst, separator...)
		}
	}
	return dst
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	if size := math.Abs(f); size != 0 && (size < 1e-4 || size >= 1e21) {
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

// formatSlice puts colons between the fields of one element.
func formatSlice(dst []byte, o *op, s sliceHeader, between byte) []byte {
	if s.len == 0 || len(o.inner) == 0 {
		return dst
	}
	for i := range uintptr(s.len) {
		dst = format(dst, o.inner, unsafe.Add(s.data, i*o.size), ":", ':')
		dst[len(dst)-1] = between
	}
	return dst[:len(dst)-1]
}
