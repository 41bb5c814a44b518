package combine

import (
	"unsafe"

	"github.com/ringmr/ringmr/core/mem"
)

const (
	// A first table that stays in cache keeps small jobs quick.
	firstSlots = 1 << 12
	// A table of patientSlots or more grows only while it pays.
	patientSlots = 1 << 21
	// The table pays if it removes at least one record in payRatio.
	payRatio = 5
	// When it does not, it steps aside for this many times the records it tried.
	restFactor = 16
)

// makeRoom grows the table if that is allowed and worth it, and else empties it.
func (x *index) makeRoom() {
	count, keys := x.count, cap(x.keys)
	if count == 0 {
		x.rebuild(max(2*batchSize, min(firstSlots, x.limit/x.stride/4*2)), batchSize*maxKey)
		return
	}
	if len(x.keys)+len(x.longKeys) > keys {
		keys *= 2
	}
	// While rehashing, the old table and the new both take memory.
	affordable := (x.limit - len(x.memory) - keys) / x.stride &^ 1
	needed := count
	if 2*(x.used+batchSize) > count {
		count, needed = min(4*count, max(2*count, patientSlots), affordable), 2*count
	}
	tried := x.added - x.addedAtFlush
	pays := (tried-int64(x.used))*payRatio >= tried
	if needed <= affordable && (pays || x.count < patientSlots) {
		x.rebuild(count, keys)
		return
	}
	x.empty()
	if !pays {
		x.resting = int(tried) * restFactor
	}
}

func (x *index) rebuild(count, keys int) {
	old, size := x.slots, count*x.stride
	memory, err := mem.Map(size + keys)
	if err != nil {
		x.fail(err)
	}
	x.slots, x.count, x.keys = memory[:size], count, append(memory[size:size], x.keys...)
	mem.Populate(x.slots)
	for from := 0; from < len(old); from += x.stride {
		if t := *tagAt(old, from); t.high != 0 {
			at := home(t.hash(), count, x.stride)
			for tagAt(x.slots, at).high != 0 {
				at = x.after(at)
			}
			copy(x.slots[at:], old[from:from+x.stride])
		}
	}
	mem.Unmap(x.memory)
	x.memory = memory
}

func (x *index) empty() {
	for at := 0; x.used > 0; at += x.stride {
		if t := tagAt(x.slots, at); t.high != 0 {
			x.emitSlot(x.keyOf(*t, x.keys), unsafe.Pointer(&x.slots[at+tagSize]))
			*t = tag{}
			x.used--
		}
	}
	x.keys, x.addedAtFlush = x.keys[:0], x.added
}

// Close frees the table's memory.
func (x *index) Close() {
	mem.Unmap(x.memory)
	x.memory, x.slots, x.keys, x.count = nil, nil, nil, 0
}
