// Package record lays out intermediate data, the same in memory, in spills and
// on the wire. Saved map output holds it, so it is frozen. All integers are little-endian.
//
// A record has three fields. Records are grouped by key, and sorted by key and
// then by order, both bytewise. No order is a proper prefix of another.
//
//	+--------+--------+--------+-----+-------+-------+
//	| key 1  | order 1| value 1| key | order | value |   lengths of one byte
//	+--------+--------+--------+-----+-------+-------+
//	| 0xff | key 4 | order 4 | value 4 | key | order | value |   if any is 255 or more
//	+------+-------+---------+---------+-----+-------+-------+
//
// A block holds whole records of one bucket that came from one place in the input.
//
//	+----------+---------+-----------+--------+---------------------+
//	| bucket 4 | place 4 | records 4 | size 4 | size bytes of records |
//	+----------+---------+-----------+--------+---------------------+
package record

import (
	"encoding/binary"
	"fmt"
	"iter"
	"unsafe"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/core/simd"
)

const (
	// ShortHeader is the size of the usual header.
	ShortHeader = 3
	// MaxHeader is the size of the other.
	MaxHeader = 13
	// Long marks the long header.
	Long = 0xff
	// Slack is how far a word-sized load may reach beyond the last record.
	Slack = simd.Block
)

var le = binary.LittleEndian

// PutHeader writes the header for fields of these lengths and returns its size.
func PutHeader(dst []byte, key, order, value int) int {
	if max(key, order, value) < Long {
		dst[2], dst[1], dst[0] = byte(value), byte(order), byte(key)
		return ShortHeader
	}
	return putLongHeader(dst, key, order, value)
}

func putLongHeader(dst []byte, key, order, value int) int {
	dst[0] = Long
	le.PutUint32(dst[1:], uint32(key))
	le.PutUint32(dst[5:], uint32(order))
	le.PutUint32(dst[9:], uint32(value))
	return MaxHeader
}

// Bounds returns where the key, order and value of the record at data[at]
// start, and where it ends.
func Bounds(data []byte, at int) (key, order, value, end int) {
	// Written without a call or a slice, so that it is inlined.
	if h := (*[ShortHeader]byte)(unsafe.Pointer(&data[at])); h[0] != Long {
		key, order, value, end = at+ShortHeader, int(h[0]), int(h[1]), int(h[2])
	} else {
		h := (*[3]uint32)(unsafe.Pointer(&h[1]))
		key, order, value, end = at+MaxHeader, int(h[0]), int(h[1]), int(h[2])
	}
	order += key
	value += order
	end += value
	return
}

// Fields returns the fields of the record at data[at].
func Fields(data []byte, at int) (key, order, value []byte) {
	k, o, v, end := Bounds(data, at)
	return data[k:o:o], data[o:v:v], data[v:end:end]
}

// Pairs yields the key and value of each record in data.
func Pairs(data []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for at := 0; at < len(data); {
			key, order, value, end := Bounds(data, at)
			if at = end; !yield(data[key:order:order], data[value:end:end]) {
				return
			}
		}
	}
}

// Append appends a record to dst.
func Append(dst, key, order, value []byte) []byte {
	var header [MaxHeader]byte
	dst = append(dst, header[:PutHeader(header[:], len(key), len(order), len(value))]...)
	return append(append(append(dst, key...), order...), value...)
}

// TooLargeError reports a record beyond the limit that a container's memory sets.
type TooLargeError struct{ Limit int }

func (e TooLargeError) Error() string {
	return fmt.Sprintf("a record is larger than %s, the limit here (about a quarter of the host's `memory`, and 1 GiB at most)",
		humanize.IBytes(uint64(e.Limit)))
}
