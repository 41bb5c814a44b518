// Package mem maps memory outside the Go heap and shares out a container's budget.
package mem

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Sizes in bytes.
const (
	KiB = 1 << 10
	MiB = 1 << 20
	GiB = 1 << 30
)

// Map returns size zeroed bytes, which take no memory until they are touched.
func Map(size int) ([]byte, error) {
	b, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("mapping %d bytes of memory: %w", size, err)
	}
	_ = unix.Madvise(b, unix.MADV_HUGEPAGE) // a hint, which some kernels refuse
	return b, nil
}

// MapModestly is Map for memory of which a small job touches only the start. That has no
// huge pages, as clearing one can take longer than such a job's work.
func MapModestly(size int) ([]byte, error) {
	b, err := Map(size)
	if err == nil {
		_ = unix.Madvise(b[:min(size, 2*MiB)], unix.MADV_NOHUGEPAGE) // a hint
	}
	return b, err
}

// Unmap ends a mapping made by Map. A nil mapping is ignored.
func Unmap(b []byte) {
	if b != nil {
		_ = unix.Munmap(b[:cap(b)]) // fails only for what Map did not return
	}
}

// Populate gets all pages of b at once. Reading and then writing each would fault twice.
func Populate(b []byte) { _ = unix.Madvise(b, unix.MADV_POPULATE_WRITE) }

// Discard gives the pages of b back to the system; they read as zeros afterwards.
func Discard(b []byte) { _ = unix.Madvise(b, unix.MADV_DONTNEED) }

// Slice views aligned memory as values of T, which must hold no pointers.
func Slice[T any](b []byte) []T {
	var one T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(one)))
}

// String views b as a string without copying it.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes views s as bytes, which must not be changed.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// CopyShort copies s to dst without a call, if s is short and 16 bytes can be read
// there without leaving its page. It overwrites 16 bytes.
//
//go:norace
//go:nocheckptr
func CopyShort(dst *byte, s string) bool {
	src := unsafe.Pointer(unsafe.StringData(s))
	if uint(len(s)-1) >= 16 || uintptr(src)&4095 > 4096-16 {
		return false
	}
	*(*[16]byte)(unsafe.Pointer(dst)) = *(*[16]byte)(src)
	return true
}
