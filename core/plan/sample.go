package plan

import (
	"slices"

	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/sorter"
	"github.com/ringmr/ringmr/core/tuning"
)

const (
	bucketsPerSlot = 8
	bucketsPerPart = 16
	keysPerBucket  = 12
)

// Bucketing is what suits all containers of a job: buckets that sort in Size, but no more
// than Many unless there are many threads or parts, and never more than Most.
type Bucketing struct{ Size, Many, Most int }

// NewBucketing is that of one container.
func NewBucketing(t tuning.Tuning, most int) Bucketing {
	return Bucketing{t.BucketSize, t.Buckets, most}
}

// With returns what suits both. The zero Bucketing yields to any.
func (b Bucketing) With(other Bucketing) Bucketing {
	if b == (Bucketing{}) {
		return other
	}
	return Bucketing{min(b.Size, other.Size), min(b.Many, other.Many), min(b.Most, other.Most)}
}

// Sample is what one thread saw of its first output.
type Sample struct {
	Keys [][]byte
	// Size is the output so far, and Input the bytes that it was made from.
	Size  kvbuffer.Size
	Input int64
}

func sampleKeys(s Stage, bytes int64, slots int, b Bucketing) int {
	buckets := int(min(2*bytes/int64(max(b.Size, 1)), int64(b.Many)))
	if slices.ContainsFunc(s.Legs, func(l Leg) bool { return l.Source == Custom }) {
		buckets = b.Many // the size of such splits says little about their output
	}
	ranges := buckets / max(s.Parts, 1)
	if s.Total {
		ranges = max(buckets, bucketsPerPart*s.Parts)
	}
	return max(ranges*keysPerBucket/slots, 256)
}

// ChooseCuts makes a shuffle's buckets from samples of a stage that has the
// given bytes of input.
func ChooseCuts(s Stage, samples []Sample, bytes int64, slots int, b Bucketing) bucket.Cuts {
	var keys [][]byte
	var seen Sample
	for _, sample := range samples {
		keys = append(keys, sample.Keys...)
		seen.Size.Add(sample.Size)
		seen.Input += sample.Input
	}
	expected := float64(sorter.Footprint(seen.Size.Bytes, seen.Size.Records))
	if seen.Input > 0 {
		expected *= float64(bytes) / float64(seen.Input)
	} else {
		expected = float64(b.Many * b.Size)
	}
	buckets := int(min(expected/float64(b.Size), float64(b.Many)))
	buckets = min(max(buckets, min(bucketsPerSlot*slots, int(expected/(64*mem.KiB)))), b.Most, MaxParts)
	if s.Total {
		return bucket.Cut(keys, 1, min(max(buckets, bucketsPerPart*s.Parts), MaxParts), s.Spread)
	}
	return bucket.Cut(keys, s.Parts, max(buckets/s.Parts, 1), s.Spread)
}

// DefaultParts is the number of parts for so many bytes of input: enough to
// keep many hosts writing, few enough to spare a shared file system.
func DefaultParts(bytes int64) int {
	const partSize, most = 128 * mem.MiB, 4096
	return int(min(max((bytes+partSize-1)/partSize, 1), most))
}
