//go:build !amd64 || purego

package simd

import "unsafe"

func mask(s *Set, p *byte, n int) uint64 { return maskPortable(s, p, n) }

func positions(s *Set, dst *uint32, p *byte, n int, base uint32) int {
	return positionsPortable(s, dst, p, n, base)
}

func prefetch(unsafe.Pointer, []int) {}

func digest(data *byte, bounds, buckets *uint32, n int) uint64 {
	return digestPortable(data, bounds, buckets, n)
}

func scatter(memory *byte, cursors *Cursor, data *byte, bounds, buckets *uint32, n int) int {
	return scatterPortable(memory, cursors, data, bounds, buckets, n)
}
