package hadoop

import (
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"strconv"
)

// The codes that start a value of typed bytes.
const (
	codeBytes = iota
	codeByte
	codeBool
	codeInt
	codeLong
	codeFloat
	codeDouble
	codeString
	codeVector
	codeList
	codeMap
	codeWritable   = 50
	codeLastCustom = 200
	codeEndOfList  = 255
)

const maxNesting = 1000

var (
	typeCodes   = map[Type]byte{Boolean: codeBool, Int: codeInt, Long: codeLong, Float: codeFloat, Double: codeDouble}
	scalarSizes = [codeString]int{codeByte: 1, codeBool: 1, codeInt: 4, codeLong: 8, codeFloat: 4, codeDouble: 8}
)

// AppendTyped appends a value as typed bytes.
func (t Type) AppendTyped(dst, content []byte) []byte {
	sized := func(code byte, payload []byte) []byte { return Bytes.AppendSerialized(append(dst, code), payload) }
	switch t {
	case TypedBytes:
		return append(dst, content...)
	case Text:
		return sized(codeString, content)
	case Bytes:
		return sized(codeBytes, content)
	case VInt:
		n, _ := cutVInt(content)
		return be.AppendUint32(append(dst, codeInt), uint32(n))
	case VLong:
		n, _ := cutVInt(content)
		return be.AppendUint64(append(dst, codeLong), uint64(n))
	}
	if code, known := typeCodes[t]; known {
		return append(append(dst, code), content...)
	}
	return sized(codeWritable, append(Bytes.AppendSerialized(nil, []byte(t)), content...))
}

// TypedSize returns the size of the value of typed bytes that starts data, or
// io.ErrUnexpectedEOF if it is not all there.
func TypedSize(data []byte) (int, error) {
	_, rest, err := walkTyped(nil, data, 0, false)
	return len(data) - len(rest), err
}

// walkTyped passes over one value, and appends it as text if asked to.
func walkTyped(dst, data []byte, depth int, asText bool) (text, rest []byte, err error) {
	if len(data) == 0 {
		return dst, nil, io.ErrUnexpectedEOF
	}
	code, data := data[0], data[1:]
	size := 0
	switch {
	case depth > maxNesting:
		return dst, nil, fmt.Errorf("typed bytes are nested over %d deep", maxNesting)
	case code > codeMap && (code < codeWritable || code > codeLastCustom):
		return dst, nil, fmt.Errorf("%d is not a code of typed bytes", code)
	case code > codeBytes && code < codeString:
		size = scalarSizes[code]
	case code == codeList:
		return walkItems(dst, data, code, math.MaxInt, depth, asText)
	case len(data) < 4:
		return dst, nil, io.ErrUnexpectedEOF
	default:
		size, data = int(be.Uint32(data)), data[4:]
	}
	switch {
	case code == codeVector:
		return walkItems(dst, data, code, size, depth, asText)
	case code == codeMap:
		return walkItems(dst, data, code, 2*size, depth, asText)
	case size > len(data):
		return dst, nil, io.ErrUnexpectedEOF
	case asText:
		dst = appendScalar(dst, code, data[:size])
	}
	return dst, data[size:], nil
}

func walkItems(dst, data []byte, code byte, count, depth int, asText bool) (text, rest []byte, err error) {
	put := func(s string) {
		if asText {
			dst = append(dst, s...)
		}
	}
	brackets := "[]"
	if code == codeMap {
		brackets = "{}"
	}
	put(brackets[:1])
	for i := 0; i < count && err == nil; i++ {
		if code == codeList && len(data) > 0 && data[0] == codeEndOfList {
			data = data[1:]
			break
		}
		if code == codeMap && i%2 == 1 {
			put("=")
		} else if i > 0 {
			put(", ")
		}
		dst, data, err = walkTyped(dst, data, depth+1, asText)
	}
	put(brackets[1:])
	return dst, data, err
}

func appendScalar(dst []byte, code byte, payload []byte) []byte {
	switch code {
	case codeByte:
		return strconv.AppendInt(dst, int64(int8(payload[0])), 10)
	case codeBool:
		return strconv.AppendBool(dst, payload[0] != 0)
	case codeInt:
		return strconv.AppendInt(dst, int64(int32(be.Uint32(payload))), 10)
	case codeLong:
		return strconv.AppendInt(dst, int64(be.Uint64(payload)), 10)
	case codeFloat:
		return AppendJavaFloat(dst, float64(math.Float32frombits(be.Uint32(payload))), 32)
	case codeDouble:
		return AppendJavaFloat(dst, math.Float64frombits(be.Uint64(payload)), 64)
	case codeString:
		return append(dst, payload...)
	}
	return hex.AppendEncode(dst, payload)
}
