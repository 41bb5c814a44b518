package record

import (
	"bytes"
	"slices"
	"testing"

	"github.com/ringmr/ringmr/core/simd"
)

func digestOf(junk byte, bucket uint32, records ...string) uint64 {
	data, bounds := []byte{}, []uint32{0}
	for _, r := range records {
		data = Append(data, []byte(r), nil, nil)
		bounds = append(bounds, uint32(len(data)))
	}
	return simd.Digest(append(data, bytes.Repeat([]byte{junk}, Slack)...), bounds, slices.Repeat([]uint32{bucket}, len(records)))
}

func TestDigestSeesEveryByteAndNoOrder(t *testing.T) {
	seen := map[uint64]bool{}
	for size := range 100 {
		for at := range size + 1 {
			r := make([]byte, size+1)
			r[at] = 1
			for bucket := range uint32(2) {
				digest := digestOf(0, bucket, string(r[:size]), "other")
				if seen[digest] || digest != digestOf(0xff, bucket, "other", string(r[:size])) {
					t.Fatalf("%d bytes, with byte %d set", size, at)
				}
				seen[digest] = true
			}
		}
	}
}
