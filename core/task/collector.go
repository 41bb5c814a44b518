package task

import (
	"io"
	"slices"

	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/record"
	"github.com/ringmr/ringmr/core/simd"
)

const (
	batchRecords = bucket.MaxRoute
	batchBytes   = 16 * mem.KiB
	// maxUnrouted is how much a thread emits at most before it asks for the cuts.
	maxUnrouted = 16 * mem.MiB
)

// Collector takes a thread's records to the kvbuffer. It gathers a few in cache
// and routes them together, so that their searches and cache misses overlap.
//
// Until a shuffle's cuts are known, records go to a single bucket and their
// keys are sampled; afterwards they are read back and routed.
type Collector struct {
	count, used int
	capacity    int
	data        [batchBytes + record.Slack]byte
	bounds      [batchRecords + 1]uint32
	keys        [batchRecords]bucket.Stretch
	buckets     [batchRecords]uint32

	thread *Thread
	writer *kvbuffer.Writer
	cuts   bucket.Cuts
	router *bucket.Router // nil while all goes to bucket `only`
	only   uint32
	// ranges, if some keys are spread, has the range at this place for each of the router's.
	ranges, firsts, counts []uint32
	sampler                *bucket.Sampler
	unrouted               kvbuffer.Size
	added                  int64
	// bytes is the size of the records so far, and digest their simd.Digest.
	bytes  int64
	digest uint64
}

func newCollector(t *Thread) *Collector {
	c := &Collector{thread: t, capacity: min(batchBytes, t.ring.MaxInMemory())}
	if t.stage.Sink == plan.ToShuffle {
		c.sampler = bucket.NewSampler(t.Attempt.SampleKeys)
	}
	c.writer = t.ring.NewWriter(max(t.Attempt.Buckets, 1))
	return c
}

// Added is the number of records that the collector has been given.
func (c *Collector) Added() int64 { return c.added + int64(c.count) }

// Add takes a record.
func (c *Collector) Add(key, order, value string) {
	size := len(key) + len(order) + len(value)
	if c.count == batchRecords || c.used+record.MaxHeader+size > c.capacity {
		if c.flush(); record.MaxHeader+size > c.capacity {
			c.addLarge(mem.Bytes(key), mem.Bytes(order), mem.Bytes(value))
			return
		}
	}
	at := c.used + record.PutHeader(c.data[c.used:], len(key), len(order), len(value))
	c.keys[c.count] = bucket.Stretch{Start: uint32(at), End: uint32(at + len(key))}
	if !mem.CopyShort(&c.data[at], key) {
		copy(c.data[at:], key)
	}
	if at += len(key); len(order) == 8 {
		// A number has just been stored there, and a wider load would wait for that.
		*(*[8]byte)(c.data[at:]) = [8]byte(mem.Bytes(order))
	} else if len(order) > 0 {
		copy(c.data[at:], order)
	}
	if at += len(order); len(value) == 8 {
		*(*[8]byte)(c.data[at:]) = [8]byte(mem.Bytes(value))
	} else if len(value) > 0 {
		copy(c.data[at:], value)
	}
	at += len(value)
	c.count++
	c.used, c.bounds[c.count] = at, uint32(at)
}

func (c *Collector) enter(p plan.Piece) {
	c.flush()
	c.only = p.Bucket
	c.setPlace(p.Place)
}

func (c *Collector) setPlace(place uint32) {
	c.writer.SetPlace(place)
	for i := range c.ranges {
		c.ranges[i] = c.firsts[i] + uint32(uint64(place)*uint64(c.counts[i])/uint64(c.thread.Attempt.Places))
	}
}

func (c *Collector) flush() {
	if c.count == 0 {
		return
	}
	buckets := c.buckets[:c.count]
	c.route(buckets, c.data[:])
	if c.digests() {
		c.digest += simd.Digest(c.data[:], c.bounds[:], buckets)
	}
	c.thread.Check(c.writer.Append(c.data[:], c.bounds[:], buckets))
	size := kvbuffer.Size{Bytes: int64(c.used), Records: int64(c.count)}
	c.added, c.count, c.used = c.added+size.Records, 0, 0
	c.noteUnrouted(size)
}

// digests reports whether the buckets are final, and the pipeline's own digest does not
// cover them. How often a key leaves a combiner is chance, so with a partitioner of
// the user's two runs are seldom known to agree.
func (c *Collector) digests() bool {
	return c.sampler == nil && (c.thread.pipeline.Digest == nil || c.thread.pipeline.Partition != nil)
}

// route finds the buckets of the first of c.keys, which lie in data.
func (c *Collector) route(buckets []uint32, data []byte) {
	key := func(i int) []byte { return data[c.keys[i].Start:c.keys[i].End] }
	if c.router == nil {
		for i := range buckets {
			if buckets[i] = c.only; c.sampler != nil {
				c.sampler.Offer(key(i))
			}
		}
		return
	}
	c.router.Route(buckets, data, c.keys[:])
	if c.ranges != nil {
		for i, found := range buckets {
			buckets[i] = c.ranges[found]
		}
	}
	parts, ranges := c.cuts.Partitions, c.cuts.Ranges()
	if partition := c.thread.pipeline.Partition; partition != nil {
		for i := range buckets {
			buckets[i] += uint32(partition(key(i)) * ranges)
		}
	} else if parts > 1 {
		bucket.AddPartitions(buckets, data, c.keys[:], parts, ranges)
	}
}

func (c *Collector) addLarge(key, order, value []byte) {
	t := c.thread
	size := len(key) + len(order) + len(value)
	// A key and a value cut from a record of the largest size must pass.
	if limit := t.Budget().Record; size > limit+mem.KiB {
		t.Reject(record.TooLargeError{Limit: limit})
	}
	if c.sampler != nil && size > t.ring.MaxInMemory() {
		c.sampler.Offer(key) // too large to read back
		c.unrouted.Add(kvbuffer.Size{Bytes: int64(size), Records: 1})
		c.awaitCuts()
	}
	var header [record.MaxHeader]byte
	c.keys[0] = bucket.Stretch{End: uint32(len(key))}
	if c.route(c.buckets[:1], key); c.digests() {
		c.digest += simd.Mix(record.DigestFields(mem.String(key), mem.String(order), mem.String(value)), uint64(c.buckets[0]))
	}
	t.Check(c.writer.AppendLarge(c.buckets[0], header[:record.PutHeader(header[:], len(key), len(order), len(value))], key, order, value))
	c.added++
	c.noteUnrouted(kvbuffer.Size{Bytes: int64(size), Records: 1})
}

func (c *Collector) noteUnrouted(size kvbuffer.Size) {
	if c.bytes += size.Bytes; c.sampler != nil {
		if c.unrouted.Add(size); c.unrouted.Bytes > maxUnrouted {
			c.awaitCuts()
		}
	}
}

// awaitCuts hands in the sample, and routes what was emitted so far. The batch
// must be empty.
func (c *Collector) awaitCuts() {
	if c.sampler == nil {
		return
	}
	t := c.thread
	var err error
	c.cuts, err = t.Env().Cuts(t.ctx, t.stage.ID, plan.Sample{Keys: c.sampler.Keys, Size: c.unrouted, Input: t.consumed})
	t.Check(err)
	early, added := c.writer.Close(), c.added
	defer early.Release()
	distinct, firsts, counts := c.cuts.Distinct()
	if len(distinct.Keys) < len(c.cuts.Keys) {
		c.ranges, c.firsts, c.counts = make([]uint32, len(firsts)), firsts, counts
	}
	c.sampler, c.router, c.writer = nil, bucket.NewRouter(distinct), t.ring.NewWriter(c.cuts.Buckets())
	blocks := record.BlockReader{Reader: early.Open(0, 1)}
	var data []byte
	for c.bytes = 0; ; {
		block, err := blocks.Next()
		if err == io.EOF {
			break
		}
		t.Check(err)
		data = slices.Grow(data[:0], int(block.Size))[:block.Size]
		t.Check(blocks.Records(data))
		c.setPlace(block.Place)
		for at := 0; at < len(data); {
			key, order, value, end := record.Bounds(data, at)
			c.Add(mem.String(data[key:order]), mem.String(data[order:value]), mem.String(data[value:end]))
			at = end
		}
		c.flush()
	}
	c.added = added
	c.setPlace(t.Piece.Place)
}
