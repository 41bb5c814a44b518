// Package hadoop speaks Hadoop's formats: Writables, typed bytes, SequenceFiles,
// and its ways to hash, compare and aggregate keys.
package hadoop

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

var be = binary.BigEndian

// Type is the class of a Writable. A value's content is its serialized form, less
// the length that starts a Text, a BytesWritable or a TypedBytesWritable.
type Type string

// The types that ringmr understands. Any other is carried as bytes.
const (
	Text       Type = "org.apache.hadoop.io.Text"
	Bytes      Type = "org.apache.hadoop.io.BytesWritable"
	Null       Type = "org.apache.hadoop.io.NullWritable"
	Boolean    Type = "org.apache.hadoop.io.BooleanWritable"
	Int        Type = "org.apache.hadoop.io.IntWritable"
	Long       Type = "org.apache.hadoop.io.LongWritable"
	VInt       Type = "org.apache.hadoop.io.VIntWritable"
	VLong      Type = "org.apache.hadoop.io.VLongWritable"
	Float      Type = "org.apache.hadoop.io.FloatWritable"
	Double     Type = "org.apache.hadoop.io.DoubleWritable"
	TypedBytes Type = "org.apache.hadoop.typedbytes.TypedBytesWritable"
)

// AppendVInt appends n in Hadoop's variable-length form.
func AppendVInt(dst []byte, n int64) []byte {
	if n >= -112 && n <= 127 {
		return append(dst, byte(n))
	}
	marker := -112
	if n < 0 {
		marker, n = -120, ^n
	}
	size := (bits.Len64(uint64(n)) + 7) / 8
	var word [8]byte
	be.PutUint64(word[:], uint64(n))
	return append(append(dst, byte(marker-size)), word[8-size:]...)
}

func vintSize(first byte) int {
	if marker := int(int8(first)); marker < -112 {
		return 2 + (-113-marker)%8
	}
	return 1
}

// cutVInt returns a nil rest if data ends too soon.
func cutVInt(data []byte) (n int64, rest []byte) {
	if len(data) == 0 || len(data) < vintSize(data[0]) {
		return 0, nil
	}
	size := vintSize(data[0])
	if size == 1 {
		return int64(int8(data[0])), data[1:]
	}
	for _, c := range data[1:size] {
		n = n<<8 | int64(c)
	}
	if int8(data[0]) < -120 {
		n = ^n
	}
	return n, data[size:]
}

// AppendSerialized appends a value as Hadoop stores it.
func (t Type) AppendSerialized(dst, content []byte) []byte {
	switch t {
	case Text:
		dst = AppendVInt(dst, int64(len(content)))
	case Bytes, TypedBytes:
		dst = be.AppendUint32(dst, uint32(len(content)))
	}
	return append(dst, content...)
}

// content undoes AppendSerialized, and reports whether the length fits the type.
func (t Type) content(serialized []byte) ([]byte, bool) {
	size := len(serialized)
	switch t {
	case Text:
		n, rest := cutVInt(serialized)
		return rest, rest != nil && n == int64(len(rest))
	case Bytes, TypedBytes:
		return serialized[min(4, size):], size >= 4 && int(be.Uint32(serialized)) == size-4
	case Boolean:
		return serialized, size == 1
	case Int, Float:
		return serialized, size == 4
	case Long, Double:
		return serialized, size == 8
	case VInt, VLong:
		return serialized, size > 0 && size == vintSize(serialized[0])
	}
	return serialized, true
}

// AppendText appends a value as Java prints it.
func (t Type) AppendText(dst, content []byte) ([]byte, error) {
	switch t {
	case Text:
		return append(dst, content...), nil
	case Bytes:
		return fmt.Appendf(dst, "% x", content), nil
	case Null:
		return append(dst, "(null)"...), nil
	case VInt, VLong:
		n, _ := cutVInt(content)
		return strconv.AppendInt(dst, n, 10), nil
	case TypedBytes:
		dst, _, err := walkTyped(dst, content, 0, true)
		return dst, err
	}
	if code, known := typeCodes[t]; known {
		return appendScalar(dst, code, content), nil
	}
	return dst, fmt.Errorf("only Java can print a %s", t)
}

// AppendLine appends a pair as TextOutputFormat prints it, but for the newline.
func AppendLine(dst []byte, keyType Type, key []byte, separator string, valueType Type, value []byte) (_ []byte, err error) {
	if keyType != Null {
		if dst, err = keyType.AppendText(dst, key); valueType != Null {
			dst = append(dst, separator...)
		}
	}
	if valueType != Null && err == nil {
		return valueType.AppendText(dst, value)
	}
	return dst, err
}

// AppendJavaFloat appends f as Java's Double.toString or Float.toString does.
func AppendJavaFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 0):
		return append(dst, "-Infinity"[int(max(math.Copysign(1, f), 0)):]...)
	case size == 0 || size >= 1e-3 && size < 1e7:
		return append(dst, withPoint(strconv.FormatFloat(f, 'f', -1, bits))...)
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, bits), "e")
	power, _ := strconv.Atoi(exponent)
	return fmt.Appendf(dst, "%sE%d", withPoint(digits), power)
}

func withPoint(digits string) string {
	if strings.Contains(digits, ".") {
		return digits
	}
	return digits + ".0"
}
