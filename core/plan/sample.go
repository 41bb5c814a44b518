package plan

import (
	"slices"

	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/sorter"
)

const (
	// bucketFootprint is the memory in which a bucket should sort: about a
	// core's own cache.
	bucketFootprint = mem.MiB
	// With more than manyBuckets open, scattering misses the cache more than
	// smaller sorts gain; only more threads or parts ask for more.
	manyBuckets    = 2048
	bucketsPerSlot = 8
	bucketsPerPart = 16
	keysPerBucket  = 12
)

// Sample is what one thread saw of its first output.
type Sample struct {
	Keys [][]byte
	// Size is the output so far, and Input the bytes that it was made from.
	Size  kvbuffer.Size
	Input int64
}

func sampleKeys(s Stage, bytes int64, slots int) int {
	buckets := int(min(2*bytes/bucketFootprint, manyBuckets))
	if slices.ContainsFunc(s.Legs, func(l Leg) bool { return l.Source == Custom }) {
		buckets = manyBuckets // the size of such splits says little about their output
	}
	ranges := buckets / max(s.Parts, 1)
	if s.Total {
		ranges = max(buckets, bucketsPerPart*s.Parts)
	}
	return max(ranges*keysPerBucket/slots, 256)
}

// ChooseCuts makes a shuffle's buckets from samples of a stage that has the
// given bytes of input. No container should get more than maxBuckets.
func ChooseCuts(s Stage, samples []Sample, bytes int64, slots, maxBuckets int) bucket.Cuts {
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
		expected = manyBuckets * bucketFootprint
	}
	buckets := int(min(expected/bucketFootprint, manyBuckets))
	buckets = min(max(buckets, min(bucketsPerSlot*slots, int(expected/(64*mem.KiB)))), maxBuckets, MaxParts)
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
