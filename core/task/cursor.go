package task

import (
	"unsafe"

	"github.com/ringmr/ringmr/core/radix"
	"github.com/ringmr/ringmr/core/record"
	"github.com/ringmr/ringmr/core/simd"
)

const (
	// Sorted records lie all over their window, so they are prefetched this many at a time,
	stride = 32
	// and this far into each.
	maxReach  = 128
	cacheLine = 64
)

// Cursor walks sorted records.
type Cursor struct {
	// Data holds the records of Entries, which are those not yet taken.
	Data    []byte
	Entries []radix.Entry
	// Open means that a key may outlast Data.
	Open bool

	thread  *Thread
	later   []radix.Entry // in Data too
	reach   int
	offsets [stride * (maxReach/cacheLine + 1)]int
}

// Refill moves on to the next entries, and reports whether there are any.
func (c *Cursor) Refill() bool {
	if len(c.later) == 0 {
		w, err := c.thread.sorter.Next()
		c.thread.Check(err)
		c.Data, c.later, c.Open = w.Data, w.Entries, w.Open
	}
	n := min(len(c.later), stride)
	c.Entries, c.later = c.later[:n], c.later[n:]
	if n > 0 {
		key, _, _ := c.Peek()
		c.thread.keyRun.sample(key, n)
	}
	offsets := c.offsets[:0]
	for _, e := range c.later[:min(len(c.later), stride)] {
		if offsets = append(offsets, int(e.At), int(e.At)+c.reach-1); c.reach > cacheLine {
			offsets = append(offsets, int(e.At)+cacheLine)
		}
	}
	simd.Prefetch(unsafe.Pointer(unsafe.SliceData(c.Data)), offsets)
	return n > 0
}

// More reports whether a record is left.
func (c *Cursor) More() bool { return len(c.Entries) > 0 || c.Refill() }

// SameKey reports whether the next record has the key of the last one taken.
func (c *Cursor) SameKey() bool {
	return (len(c.Entries) > 0 || (c.Open || len(c.later) > 0) && c.Refill()) && c.Entries[0].SameKey()
}

// Peek returns the fields of the next record.
func (c *Cursor) Peek() (key, order, value []byte) {
	return record.Fields(c.Data, int(c.Entries[0].At))
}

// Skip takes the next record.
func (c *Cursor) Skip() { c.Entries = c.Entries[1:] }
