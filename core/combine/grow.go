package combine

import (
	"math/bits"
	"unsafe"

	"github.com/ringmr/ringmr/core/mem"
)

// makeRoom grows the table if that is allowed and worth it, and else empties it.
func (t *Table[V]) makeRoom() {
	slots, keys := len(t.slots), cap(t.keys)
	if slots == 0 {
		t.rebuild(max(2*batchSize, min(firstSlots, 1<<bits.Len(uint(t.limit/t.bytes(4, 0))))), batchSize*maxKey)
		return
	}
	if 2*(t.used+batchSize) > slots {
		slots *= 2
	}
	if len(t.keys)+len(t.longKeys) > keys {
		keys *= 2
	}
	tried := t.added - t.addedAtFlush
	pays := (tried-int64(t.used))*payRatio >= tried
	// While rehashing, the old table and the new both take memory.
	if len(t.memory)+t.bytes(slots, keys) <= t.limit && (pays || len(t.slots) < patientSlots) {
		t.rebuild(slots, keys)
		return
	}
	t.empty()
	if !pays {
		t.resting = int(tried) * restFactor
	}
}

func (t *Table[V]) bytes(slots, keys int) int { return slots*int(unsafe.Sizeof(slot[V]{})) + keys }

func (t *Table[V]) rebuild(slots, keys int) {
	memory, err := mem.Map(t.bytes(slots, keys))
	if err != nil {
		t.fail(err)
	}
	old, size := t.slots, t.bytes(slots, 0)
	t.slots, t.shift = mem.Slice[slot[V]](memory[:size]), uint(64-bits.TrailingZeros(uint(slots)))
	t.keys = append(memory[size:size], t.keys...)
	for i := range old {
		if old[i].high != 0 {
			at := int(old[i].hash() >> t.shift)
			for t.slots[at].high != 0 {
				at = (at + 1) & (slots - 1)
			}
			t.slots[at] = old[i]
		}
	}
	mem.Unmap(t.memory)
	t.memory = memory
}

func (t *Table[V]) empty() {
	for i := 0; t.used > 0; i++ {
		if s := &t.slots[i]; s.high != 0 {
			t.emitSlot(s, t.keys)
			s.tag = tag{}
			t.used--
		}
	}
	t.keys, t.addedAtFlush = t.keys[:0], t.added
}

// Flush emits all that the table holds.
func (t *Table[V]) Flush() {
	if t.waiting > 0 {
		t.drain()
	}
	t.empty()
}

// Close frees the table's memory.
func (t *Table[V]) Close() {
	mem.Unmap(t.memory)
	t.memory, t.slots, t.keys = nil, nil, nil
}
