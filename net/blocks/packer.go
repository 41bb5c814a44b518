package blocks

import (
	"sync"
	"time"

	"github.com/pierrec/lz4/v4"
)

const (
	// LZ4 never beats a link that takes less than this many nanoseconds a byte.
	fastLink = 1.5
	// On such a link, any saving pays.
	slowestLink = 1e9
	// While it does not pay, it is tried on one frame in so many, as data changes.
	probeEvery = 64
)

// average follows a measurement.
type average float64

func (a *average) add(sample, weight float64) {
	if *a == 0 {
		weight = 1
	}
	*a += average((sample - float64(*a)) * weight)
}

// packer compresses while the time saved on the link exceeds the time spent.
type packer struct {
	saved   average // fraction of the bytes
	cost    average // nanoseconds a byte
	skipped int
}

func (p *packer) worthTrying(linkCost float64) bool {
	if linkCost < fastLink {
		return false
	}
	if float64(p.saved)*linkCost >= float64(p.cost) {
		return true
	}
	p.skipped++
	return p.skipped%probeEvery == 0
}

var compressors = sync.Pool{New: func() any { return new(lz4.CompressorCCompat) }}

// pack returns the compressed size, or 0 if it would not fit in dst.
func (p *packer) pack(dst, src []byte) (int, time.Duration) {
	compressor := compressors.Get().(*lz4.CompressorCCompat)
	defer compressors.Put(compressor)
	start := time.Now()
	size, err := compressor.CompressBlock(src, dst)
	took, saved := time.Since(start), 1-float64(size)/float64(len(src))
	if err != nil || size == 0 {
		size, saved = 0, 0
	}
	p.saved.add(saved, 0.25)
	p.cost.add(float64(took)/float64(len(src)), 0.25)
	return size, took
}

// gauge estimates how long a link keeps this end waiting, in nanoseconds a byte.
type gauge struct {
	mu   sync.Mutex
	cost average
}

func (g *gauge) add(waited time.Duration, bytes int64) {
	// The wait for a small body is latency, which compression cannot shorten.
	const memory = 4 << 20
	if bytes >= maxFrame/4 {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.cost.add(float64(max(waited, 1))/float64(bytes), min(float64(bytes)/memory, 1))
	}
}

func (g *gauge) read() float64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return float64(g.cost)
}
