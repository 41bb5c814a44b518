package simd

import (
	"math/bits"
	"unsafe"
)

// Block is how many bytes Digest and Scatter take at a time. That many must follow the last record.
const Block = 32

// Mix hashes two words. Digests are stored in journals, so it is frozen.
func Mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a^mixKeys[0], b^mixKeys[1])
	return hi ^ lo
}

var (
	mixKeys = [2]uint64{0x2d358dccaa6c78a5, 0x8bb84b93962eacc9}
	// Each word of a block has a key, which moves on by its step from block to block.
	wordKeys = [4]uint64{0xa0761d6478bd642f, 0xe7037ed1a0b428db, 0x8ebc6af09c88c6e3, 0x589965cc75374cc3}
	keySteps = [4]uint64{0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9, 0x94d049bb133111eb, 0xd6e8feb86659fd93}
	// tailMasks[Block-n:] keeps the first n bytes of a block.
	tailMasks = func() (masks [2 * Block]byte) {
		for i := range Block {
			masks[i] = 0xff
		}
		return masks
	}()
)

// Digest sums a hash of each record data[bounds[i]:bounds[i+1]] and of buckets[i], so
// it does not depend on their order. It is frozen too. No record may be empty.
func Digest(data []byte, bounds, buckets []uint32) uint64 {
	_ = data[:int(bounds[len(buckets)])+Block]
	return digest(&data[0], &bounds[0], unsafe.SliceData(buckets), len(buckets))
}

func digestPortable(data *byte, bounds, buckets *uint32, n int) (sum uint64) {
	ends := unsafe.Slice(bounds, n+1)
	for i, bucket := range unsafe.Slice(buckets, n) {
		var lanes [2]uint64
		keys := wordKeys
		for at := ends[i]; at < ends[i+1]; at += Block {
			words := (*[4]uint64)(unsafe.Add(unsafe.Pointer(data), at))
			keep := (*[4]uint64)(unsafe.Pointer(&tailMasks[Block-min(ends[i+1]-at, Block)]))
			for j := range words {
				word := words[j] & keep[j]
				keyed := word ^ keys[j]
				lanes[j%2] += uint64(uint32(keyed))*(keyed>>32) + word
				keys[j] += keySteps[j]
			}
		}
		sum += Mix(lanes[0]+uint64(bucket), lanes[1])
	}
	return sum
}
