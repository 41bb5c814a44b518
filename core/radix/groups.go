package radix

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/ringmr/ringmr/core/record"
)

// Where keys repeat, it is quicker to number them through a hash table, sort each
// once, and deal the records out by number. Dealing them by the digits of their
// order first sorts every key's records at once, with no branch to mispredict.
const (
	// minRepeats is the number of records to a key from which that pays.
	minRepeats = 4
	// These bound the tables on the heap.
	maxGroups  = 1 << 13
	minGrouped = 256
	maxGrouped = 1 << indexBits

	orderDigit  = 11
	orderDigits = 2
	numberBits  = 16
	indexBits   = 17
)

// group is a distinct key. Its words are its bytes if it has 16 at most, and else a hash.
type group struct {
	low, high     uint64
	length, first uint32
}

type grouper struct {
	table   []uint16 // a group's number plus one
	groups  []group
	numbers []uint16 // by entry
	starts  []uint32 // by group: its size, and later its next position
	firsts  []Entry
	counts  [orderDigits][1 << orderDigit]uint32

	least, greatest uint64 // of the orders' first words
	longestOrder    int
}

// sortByGroups sorts entries unless they have too many keys.
func (s *Sorter) sortByGroups(entries []Entry, skip int) bool {
	g := &s.grouper
	if len(entries) < minGrouped || len(entries) > maxGrouped || !g.number(entries, s.data, skip) {
		return false
	}
	g.firsts = g.firsts[:0]
	for number, group := range g.groups {
		g.firsts = append(g.firsts, Entry{At: group.first, place: uint32(number)})
	}
	s.sortByKeys(g.firsts, skip)
	var position uint32
	for _, first := range g.firsts {
		size := &g.starts[first.place]
		*size, position = position, position+*size
	}
	exact := g.deal(entries, s.spare[:len(entries)])
	position = 0
	for _, first := range g.firsts {
		records := entries[position:g.starts[first.place]]
		position += uint32(len(records))
		for from, to := 0, 0; !exact && to < len(records); {
			if from, to = nextTie(records, to); from < to {
				s.sortOrders(records[from:to], 0)
			}
		}
		records[0].place &^= sameKey
	}
	s.repeats = len(entries) - len(g.groups)
	return true
}

// number finds each entry's group, and sets its Word to the first of its order.
func (g *grouper) number(entries []Entry, data []byte, skip int) bool {
	limit := min(2*len(entries)/minRepeats, maxGroups)
	size := 1 << bits.Len(uint(4*limit-1))
	g.table, g.numbers = slices.Grow(g.table[:0], size)[:size], slices.Grow(g.numbers[:0], len(entries))[:len(entries)]
	g.groups, g.starts = g.groups[:0], g.starts[:0]
	clear(g.table)
	table, numbers := g.table, g.numbers
	least, greatest, longest := uint64(math.MaxUint64), uint64(0), 0
	for i := range entries {
		e := &entries[i]
		key, order, value, _ := record.Bounds(data, int(e.At))
		key += skip
		length, words := uint(order-key), (*[16]byte)(data[key:])
		low := binary.BigEndian.Uint64(words[:]) & keepMask[min(length, 8)]
		high := binary.BigEndian.Uint64(words[8:]) & keepMask[min(max(length, 8)-8, 8)]
		if length > 16 {
			high = xxh3.Hash(data[key:order])
		}
		hi, lo := bits.Mul64(low^0xa0761d6478bd642f, high^0xe7037ed1a0b428db)
		for slot := int(((hi^lo)*0x9e3779b97f4a7c15)>>48) & (size - 1); ; slot = (slot + 1) & (size - 1) {
			if table[slot] == 0 {
				if len(g.groups) == limit {
					return false
				}
				g.groups, g.starts = append(g.groups, group{low, high, uint32(length), e.At}), append(g.starts, 0)
				table[slot] = uint16(len(g.groups))
			}
			number := table[slot] - 1
			if found := &g.groups[number]; (found.low^low)|(found.high^high)|uint64(found.length^uint32(length)) == 0 &&
				(length <= 16 || sameKeys(data, found.first, e.At)) {
				numbers[i] = number
				g.starts[number]++
				break
			}
		}
		e.Word = binary.BigEndian.Uint64(data[order:]) & keepMask[min(uint(value-order), orderStep)]
		least, greatest, longest = min(least, e.Word), max(greatest, e.Word), max(longest, value-order)
	}
	g.least, g.greatest, g.longestOrder = least, greatest, longest
	return true
}

func sameKeys(data []byte, a, b uint32) bool {
	first, _, _ := record.Fields(data, int(a))
	second, _, _ := record.Fields(data, int(b))
	return bytes.Equal(first, second)
}

// deal sorts entries by group and then by the leading digits of their order, and
// reports whether those digits say all. It marks every entry as a repeat.
func (g *grouper) deal(entries, spare []Entry) (exact bool) {
	const digitMask = 1<<orderDigit - 1
	least, span := g.least, g.greatest-g.least
	shift := uint(max(bits.Len64(span)-orderDigits*orderDigit, 0)) & 63
	low, high := &g.counts[0], &g.counts[1]
	clear(g.counts[:])
	// Words of digits, number and index are dealt in place of entries, so that all stays in cache.
	n := len(entries)
	room := unsafe.Slice((*uint64)(unsafe.Pointer(&spare[0])), 2*n)
	items, other := room[:n], room[n:]
	for i, number := range g.numbers[:n] {
		digits := (entries[i].Word - least) >> shift
		items[i] = (digits<<numberBits|uint64(number))<<indexBits | uint64(i)
		low[digits&digitMask]++
		high[digits>>orderDigit&digitMask]++
	}
	if span > 0 {
		dealByDigit(other, items, low, indexBits+numberBits)
		dealByDigit(items, other, high, indexBits+numberBits+orderDigit)
	}
	type rest struct{ at, place uint32 }
	rests, starts := unsafe.Slice((*rest)(unsafe.Pointer(&other[0])), n), g.starts
	for i, e := range entries {
		rests[i] = rest{e.At, e.place | sameKey}
	}
	for _, item := range items {
		next, r := &starts[uint16(item>>indexBits)], rests[item%(1<<indexBits)]
		entries[*next] = Entry{item >> indexBits, r.at, r.place}
		*next++
	}
	return int(shift) <= 8*(orderStep-g.longestOrder)
}

func dealByDigit(dst, src []uint64, counts *[1 << orderDigit]uint32, shift uint) {
	var sum uint32
	for digit, n := range counts {
		counts[digit], sum = sum, sum+n
	}
	for _, item := range src {
		next := &counts[item>>(shift&63)%(1<<orderDigit)]
		dst[*next] = item
		*next++
	}
}
