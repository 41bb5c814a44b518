// Package simd holds the few loops that pay for assembly. Each has a portable
// twin, which runs on other processors and which the tests compare it with.
package simd

import "unsafe"

// Set is a set of ASCII bytes, indexed by low nibble so that one vector
// shuffle classifies 32 bytes.
type Set [16]byte

// NewSet returns the set of members, which must be ASCII and differ in their
// low four bits.
func NewSet(members string) *Set {
	const vacant = 0x80
	var s Set
	for i := range s {
		s[i] = vacant
	}
	for _, c := range []byte(members) {
		if c >= vacant || s[c&15] != vacant {
			panic("simd: cannot make a set of " + members)
		}
		s[c&15] = c
	}
	return &s
}

// Has reports whether c is a member.
func (s *Set) Has(c byte) bool { return c < 0x80 && s[c&15] == c }

// Mask has bit i set if text[i] is a member, for the first 64 bytes of text.
func (s *Set) Mask(text string) uint64 { return mask(s, unsafe.StringData(text), len(text)) }

// Positions stores base+i in dst for each member text[i] and returns how many
// there were. It may scribble on all of dst, which must have room for
// len(text)+PositionSlack entries.
func (s *Set) Positions(dst []uint32, text []byte, base uint32) int {
	dst = dst[:len(text)+PositionSlack]
	whole := len(text) &^ 63
	n := positions(s, &dst[0], unsafe.SliceData(text), whole, base)
	return n + positionsPortable(s, &dst[n], unsafe.SliceData(text[whole:]), len(text)-whole, base+uint32(whole))
}

// PositionSlack is the spare room that Positions needs.
const PositionSlack = 8

// Prefetch starts loading the cache line at base+offset for each offset.
func Prefetch(base unsafe.Pointer, offsets []int) { prefetch(base, offsets) }

func maskPortable(s *Set, p *byte, n int) (m uint64) {
	for i, c := range unsafe.Slice(p, min(n, 64)) {
		if s.Has(c) {
			m |= 1 << i
		}
	}
	return m
}

func positionsPortable(s *Set, dst *uint32, p *byte, n int, base uint32) (found int) {
	out := unsafe.Slice(dst, n)
	for i, c := range unsafe.Slice(p, n) {
		if s.Has(c) {
			out[found] = base + uint32(i)
			found++
		}
	}
	return found
}
