package kvbuffer

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/record"
	"github.com/ringmr/ringmr/core/scratch"
	"github.com/ringmr/ringmr/core/tuning"
)

func TestBucketsComeBackInOrderThroughSpills(t *testing.T) {
	const buckets = 7
	var counters counter.Shared
	ring, err := NewRing(256*mem.KiB, tuning.Tuning{}.OnThisHost(), scratch.NewSpace(scratch.Dir{Path: t.TempDir()}), &counters)
	testbed.Must(t, err)
	defer ring.Close()
	r, w := rand.New(rand.NewPCG(1, 1)), ring.NewWriter(buckets)
	var want [buckets][]byte
	for i := range 20_000 {
		b, data := r.Uint32N(buckets), bytes.Repeat([]byte{byte(i)}, 1+r.IntN(60))
		switch w.SetPlace(uint32(i / 300)); {
		case i%1500 == 0:
			data = bytes.Repeat(data, 1000)
			err = w.AppendLarge(b, data[:1], data[1:])
		case i == 9001:
			testbed.Must(t, ring.Resize(64*mem.KiB))
			fallthrough
		default:
			err = w.Append(append(data, make([]byte, record.Slack)...), []uint32{0, uint32(len(data))}, []uint32{b})
		}
		testbed.Must(t, err)
		want[b] = append(want[b], data...)
	}
	out := w.Close()
	var got [buckets][]byte
	for _, span := range [][2]int{{0, 3}, {3, 3}, {3, buckets}} {
		blocks := record.BlockReader{Reader: out.Open(span[0], span[1])}
		for block, err := blocks.Next(); err != io.EOF; block, err = blocks.Next() {
			data := make([]byte, block.Size)
			testbed.Must(t, errors.Join(err, blocks.Records(data)))
			got[block.Bucket] = append(got[block.Bucket], data...)
		}
	}
	for b := range buckets {
		if !bytes.Equal(got[b], want[b]) || out.Sizes[b].Bytes != int64(len(want[b])) {
			t.Errorf("bucket %d differs", b)
		}
	}
	if c := counters.Drain(); c[counter.Spills] == 0 || c[counter.OversizeRecords] == 0 {
		t.Errorf("a path was not taken: %v", c)
	}
}
