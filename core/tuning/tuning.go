// Package tuning holds the sizes that suit a host. None changes a job's records or their order.
package tuning

import (
	"cmp"
	"math/bits"

	"github.com/klauspost/cpuid/v2"

	"github.com/ringmr/ringmr/core/mem"
)

// The values of Compression.
const (
	Auto   = "auto"
	Always = "always"
	Never  = "never"
)

// Tuning is the [tuning] table of cluster.toml. Zero stands for the host's default.
type Tuning struct {
	// ChunkSize is the most that a bucket takes of a ring at a time. Larger chunks leave
	// more memory unused; smaller ones cost more calls to read back.
	ChunkSize int
	// BucketSize is the memory in which a bucket should sort.
	BucketSize int
	// Buckets is the number beyond which scattering misses the cache more than smaller sorts gain.
	Buckets int
	// RadixBits is the width of a sort's digit.
	RadixBits int
	// SpillAt is the percentage of a ring from which it spills. It stays zero for a choice by the ring's size.
	SpillAt int
	// MergeFanIn is the most runs in one merge.
	MergeFanIn int
	// Fetches is how many ranges of buckets a thread asks for ahead of the one that it sorts.
	Fetches int
	// Compression says whether the shuffle's bytes go through LZ4.
	Compression string
}

// OnThisHost fills in the defaults.
func (t Tuning) OnThisHost() Tuning {
	// Where a processor does not tell, these are usual.
	first, second := 32*mem.KiB, 512*mem.KiB
	if cache := cpuid.CPU.Cache; cache.L1D > 0 && cache.L2 > 0 {
		first, second = cache.L1D, min(max(cache.L2, 256*mem.KiB), 2*mem.MiB)
	}
	const counter, openLines = 4, 256
	return Tuning{
		ChunkSize:   cmp.Or(t.ChunkSize, 16*mem.KiB),
		BucketSize:  cmp.Or(t.BucketSize, 2*second),
		Buckets:     cmp.Or(t.Buckets, second/openLines),
		RadixBits:   cmp.Or(t.RadixBits, bits.Len(uint(first/counter))-1),
		SpillAt:     t.SpillAt,
		MergeFanIn:  cmp.Or(t.MergeFanIn, 256),
		Fetches:     cmp.Or(t.Fetches, 3),
		Compression: cmp.Or(t.Compression, Auto),
	}
}
