package hadoop

import (
	"bytes"
	"math"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

func hashBytes(hash int32, data []byte) int32 {
	for _, c := range data {
		hash = 31*hash + int32(int8(c))
	}
	return hash
}

func part(hash int32, parts int) int { return int(hash&math.MaxInt32) % parts }

// HashPartition is HashPartitioner, for a key of a Shufflable type.
func (t Type) HashPartition(content []byte, parts int) int {
	switch t {
	case Null:
		return 0
	case Int, Long:
		return part(int32(be.Uint32(content[len(content)-4:])), parts)
	}
	return part(hashBytes(1, content), parts)
}

// Shufflable reports whether ringmr can order and hash keys of the type.
func (t Type) Shufflable() bool {
	return slices.Contains([]Type{Text, Bytes, TypedBytes, Null, Int, Long}, t)
}

// Partition is KeyFieldBasedPartitioner, for a key as text.
func (k KeyFields) Partition(key []byte, parts int) int {
	if !utf8.Valid(key) {
		key = replaceInvalid(key)
	}
	var hash int32
	if len(k.Ranges) == 0 {
		for _, unit := range utf16.Encode(bytes.Runes(key)) {
			hash = 31*hash + int32(unit)
		}
	}
	for _, r := range k.Ranges {
		text, _ := k.Cut(key, r)
		hash = hashBytes(hash, text)
	}
	return part(hash, parts)
}

// replaceInvalid is Java's decoding, which puts one U+FFFD for as much as could have
// begun a character or a surrogate.
func replaceInvalid(text []byte) (valid []byte) {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			start := [3]byte{text[0]}
			if start[0] == 0xed {
				start[0] = 0xec
			}
			n := 1 + copy(start[1:], text[1:])
			for size < n && (!utf8.FullRune(start[:size+1]) || utf8.Valid(start[:size+1])) && !utf8.FullRune(start[:size]) {
				size++
			}
		}
		valid, text = utf8.AppendRune(valid, r), text[size:]
	}
	return valid
}
