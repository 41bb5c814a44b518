package mr

import (
	"encoding/binary"
	"iter"
	"math/bits"
	"strconv"
	"strings"
	"unsafe"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/simd"
)

// Text is a string, a []byte or a [View].
type Text interface{ ~string | ~[]byte }

// asString relies on a slice starting like a string.
func asString[T Text](text T) string { return *(*string)(unsafe.Pointer(&text)) }

var whiteSpace = simd.NewSet(" \t\n\v\f\r")

// Words yields the stretches of text between ASCII white space. It looks at 64
// bytes at a time, and is several times as fast as [strings.FieldsSeq].
func Words[T Text](text T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for rest := text; len(rest) > 0; {
			starts, ends, covered := findWords(asString(rest))
			for ; starts != 0; starts, ends = starts&(starts-1), ends&(ends-1) {
				end := covered
				if ends != 0 {
					end = bits.TrailingZeros64(ends)
				}
				if !yield(rest[bits.TrailingZeros64(starts):end]) {
					return
				}
			}
			rest = rest[covered:]
		}
	}
}

// findWords marks where the words that start in the first 64 bytes start and
// end. One that has no mark for its end reaches to covered.
func findWords(text string) (starts, ends uint64, covered int) {
	letters := ^whiteSpace.Mask(text)
	if covered = len(text); covered < 64 {
		letters &= 1<<(covered&63) - 1
	} else if covered = 64; letters>>63 != 0 {
		for covered < len(text) && !whiteSpace.Has(text[covered]) {
			covered++
		}
	}
	return letters &^ (letters << 1), ^letters & (letters << 1), covered
}

// byteSets has the set of each ASCII byte alone.
var byteSets = func() (sets [128]simd.Set) {
	for c := range sets {
		sets[c] = *simd.NewSet(string(rune(c)))
	}
	return sets
}()

// Fields fills dst with the first fields of text, which separator divides, and
// returns how many there were. It knows no quoting, and does not allocate.
func Fields[T Text](dst []T, text T, separator byte) (n int) {
	start := 0
	if int(separator) < len(byteSets) {
		for found := byteSets[separator].Mask(asString(text)); found != 0 && n < len(dst); found &= found - 1 {
			end := bits.TrailingZeros64(found)
			dst[n], n, start = text[start:end], n+1, end+1
		}
	}
	for ; n < len(dst) && start <= len(text); n++ {
		rest := text[start:]
		if end := strings.IndexByte(asString(rest), separator); end >= 0 {
			rest = rest[:end]
		}
		dst[n], start = rest, start+len(rest)+1
	}
	return n
}

// ParseInt reads text as a decimal integer and reports whether it is one, by the
// rules of [strconv.ParseInt]. It reads eight digits at a time.
func ParseInt[T Text](text T) (int64, bool) { return parseInt(asString(text)) }

func parseInt(text string) (int64, bool) {
	const zeros = 0x3030303030303030
	digits := mem.Bytes(text)
	var high, low uint64
	switch n := len(digits); {
	case n >= 8 && n <= 16:
		// Both words are aligned to the end of their digits, with zeros before them.
		high = (binary.LittleEndian.Uint64(digits) ^ zeros) << (8 * uint(16-n))
		low = binary.LittleEndian.Uint64(digits[n-8:]) ^ zeros
	case n >= 1 && n < 8:
		for _, c := range digits {
			low = low>>8 | uint64(c^'0')<<56
		}
	default:
		low = 0xff
	}
	if (high|low|(high+0x0606060606060606)|(low+0x0606060606060606))&0xf0f0f0f0f0f0f0f0 == 0 {
		return int64(eightDigits(high)*1e8 + eightDigits(low)), true
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil
}

// eightDigits joins the digits in a word's bytes, the first being the lowest, in
// pairs, fours and eights.
func eightDigits(word uint64) uint64 {
	word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
	word = (word*100 + word>>16) & 0x0000ffff0000ffff
	return (word*10000 + word>>32) & 0xffffffff
}
