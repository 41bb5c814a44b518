package record

import (
	"math/bits"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Mix hashes two words. Digests are stored in journals, so it is frozen.
func Mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a^0x2d358dccaa6c78a5, b^0x8bb84b93962eacc9)
	return hi ^ lo
}

// Digest sums a hash of each record data[bounds[i]:bounds[i+1]] and of buckets[i], so
// it does not depend on their order. Data must have Slack bytes after them.
func Digest(data []byte, bounds, buckets []uint32) (sum uint64) {
	bounds = bounds[:len(buckets)+1]
	for i, bucket := range buckets {
		hash, at, left := uint64(bucket)<<32, unsafe.Pointer(&data[bounds[i]]), bounds[i+1]-bounds[i]
		for ; left > Slack; at, left = unsafe.Add(at, Slack), left-Slack {
			w := (*[4]uint64)(at)
			hash = Mix(w[0]^hash, w[1]) + Mix(w[2], w[3]+hash+1)
		}
		w, keep := (*[4]uint64)(at), &tailMasks[left]
		sum += Mix(Mix(w[0]&keep[0]^hash, w[1]&keep[1])^w[2]&keep[2], w[3]&keep[3])
	}
	return sum
}

var tailMasks = func() (masks [Slack + 1][4]uint64) {
	for n := range masks {
		for word := range masks[n] {
			masks[n][word] = 1<<(8*min(max(n-8*word, 0), 8)) - 1
		}
	}
	return masks
}()

// DigestFields is another such hash, for a record that is not laid out.
func DigestFields(key, order, value string) uint64 {
	return Mix(xxh3.HashString(key)+3*xxh3.HashString(order), xxh3.HashString(value))
}
