// Package gensort makes and checks the records of the Sort Benchmark.
//
// Record i is made from x(i+1), where x(0) = 0 and x(i+1) = A·x(i) + C mod 2^128.
package gensort

import (
	"encoding/binary"
	"math/bits"
)

// The sizes of a record and of the key at its start.
const (
	RecordSize = 100
	KeySize    = 10
)

const hexDigits = "0123456789ABCDEF"

type uint128 struct{ high, low uint64 }

func (a uint128) times(b uint128) uint128 {
	high, low := bits.Mul64(a.low, b.low)
	return uint128{high + a.high*b.low + a.low*b.high, low}
}

func (a uint128) plus(b uint128) uint128 {
	low, carry := bits.Add64(a.low, b.low, 0)
	return uint128{a.high + b.high + carry, low}
}

var (
	multiplier = uint128{0x2360ed051fc65da4, 0x4385df649fccf645}
	increment  = uint128{0x4a696d4772617952, 0x4950202020202001}
)

// Generator makes consecutive records.
type Generator struct {
	x      uint128
	number uint64
	record [RecordSize]byte
}

// At returns the generator whose first record has the given number.
func At(number uint64) *Generator {
	g := &Generator{number: number}
	// The step composed with itself is again of the form a·x + c.
	for a, c := multiplier, increment; number > 0; a, c, number = a.times(a), a.times(c).plus(c), number>>1 {
		if number&1 == 1 {
			g.x = a.times(g.x).plus(c)
		}
	}
	return g
}

// step moves on and fills in what both kinds of record have: the number in hex,
// and some last hex digits of x, each four times.
func (g *Generator) step(digitsAt, digits int) []byte {
	r := g.record[:]
	g.x = multiplier.times(g.x).plus(increment)
	copy(r[12:], "0000000000000000")
	for i := range 16 {
		r[43-i] = hexDigits[g.number>>(4*i)&15]
	}
	for i := range digits {
		binary.LittleEndian.PutUint32(r[digitsAt+4*(digits-1-i):], 0x01010101*uint32(hexDigits[g.x.low>>(4*i)&15]))
	}
	g.number++
	return r
}

// NextASCII returns the next record of `gensort -a`, valid until the next call.
func (g *Generator) NextASCII() []byte {
	r, word := g.step(46, 13), uint64(0)
	for i := range KeySize {
		switch i {
		case 0:
			word = g.x.high
		case 8:
			word = g.x.low
		}
		r[i], word = byte(' '+word%95), word/95
	}
	r[10], r[11], r[44], r[45], r[98], r[99] = ' ', ' ', ' ', ' ', '\r', '\n'
	return r
}

// NextBinary returns the next record of Hadoop's TeraGen, valid until the next call.
func (g *Generator) NextBinary() []byte {
	r := g.step(48, 12)
	binary.BigEndian.PutUint64(r, g.x.high)
	binary.BigEndian.PutUint32(r[8:], uint32(g.x.low>>48)<<16|0x0011)
	binary.BigEndian.PutUint32(r[44:], 0x8899AABB)
	binary.BigEndian.PutUint32(r[96:], 0xCCDDEEFF)
	return r
}
