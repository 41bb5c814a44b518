package simd

import "unsafe"

// Cursor is where a bucket's next record goes.
type Cursor struct {
	At      int
	Room    int32
	Records uint32
}

// Scatter copies each record data[bounds[i]:bounds[i+1]] to memory at cursors[buckets[i]], and moves
// that on. It stops at the first that would not leave a Block of room, and returns how many it has copied.
// The buckets must be in range, and the cursors' room within memory.
func Scatter(memory []byte, cursors []Cursor, data []byte, bounds, buckets []uint32) int {
	_ = data[:int(bounds[len(buckets)])+Block]
	return scatter(&memory[0], &cursors[0], &data[0], &bounds[0], unsafe.SliceData(buckets), len(buckets))
}

func scatterPortable(memory *byte, cursors *Cursor, data *byte, bounds, buckets *uint32, n int) int {
	ends := unsafe.Slice(bounds, n+1)
	for i, bucket := range unsafe.Slice(buckets, n) {
		c, size := (*Cursor)(unsafe.Add(unsafe.Pointer(cursors), uintptr(bucket)*unsafe.Sizeof(Cursor{}))), int32(ends[i+1]-ends[i])
		if size+Block > c.Room {
			return i
		}
		dst, src := unsafe.Add(unsafe.Pointer(memory), c.At), unsafe.Add(unsafe.Pointer(data), ends[i])
		copy(unsafe.Slice((*byte)(dst), size), unsafe.Slice((*byte)(src), size))
		c.At, c.Room, c.Records = c.At+int(size), c.Room-size, c.Records+1
	}
	return n
}
