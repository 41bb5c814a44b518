package record

import (
	"github.com/zeebo/xxh3"

	"github.com/ringmr/ringmr/core/simd"
)

// DigestFields is a hash like simd.Digest, for a record that is not laid out.
func DigestFields(key, order, value string) uint64 {
	return simd.Mix(xxh3.HashString(key)+3*xxh3.HashString(order), xxh3.HashString(value))
}
