//go:build !purego

package simd

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// Without it, the assembly jumps to its portable twin.
var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 //nolint:unused // the assembly reads it

//go:noescape
func mask(s *Set, p *byte, n int) uint64

//go:noescape
func positions(s *Set, dst *uint32, p *byte, n int, base uint32) int

//go:noescape
func prefetch(base unsafe.Pointer, offsets []int)

//go:noescape
func digest(data *byte, bounds, buckets *uint32, n int) uint64

//go:noescape
func scatter(memory *byte, cursors *Cursor, data *byte, bounds, buckets *uint32, n int) int
