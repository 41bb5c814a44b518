// Package radix sorts the records of a bucket.
//
// It never moves a record. It sorts 16-byte entries by one 64-bit word of the
// key, and looks at the next word only within runs that tie: through the key,
// then through the order. The sort is stable.
package radix

import (
	"encoding/binary"
	"math"

	"github.com/ringmr/ringmr/core/record"
)

// Entry stands for the record at offset At.
type Entry struct {
	Word uint64
	At   uint32
	// place has sameKey set, once sorted, if the entry before has the same key.
	place uint32
}

// EntrySize is the size of an Entry in bytes.
const EntrySize = 16

const sameKey = 1 << 31

// NewEntry returns a sorted entry for the record at offset at.
func NewEntry(at int, sameKeyAsPrevious bool) Entry {
	if sameKeyAsPrevious {
		return Entry{At: uint32(at), place: sameKey}
	}
	return Entry{At: uint32(at)}
}

// SameKey reports whether the entry before this one has the same key.
func (e Entry) SameKey() bool { return e.place&sameKey != 0 }

// Place is where in the input the record came from.
func (e Entry) Place() uint32 { return e.place &^ sameKey }

// A key's word holds seven of its bytes and then how many remained, up to
// eight. So a key sorts before any that it is a prefix of, zero bytes or not.
const (
	keyStep   = 7
	keyGoesOn = 8
	orderStep = 8
)

func keyWord(data []byte, from, end int) uint64 {
	left := uint(min(end-from, keyGoesOn))
	return binary.BigEndian.Uint64(data[from:])&keepMask[left]&^0xff | uint64(left)
}

// Scan appends an entry for each record in data[from:to]. The records' keys
// must agree in their first skip bytes, and data must have record.Slack bytes
// after them.
func Scan(entries []Entry, data []byte, from, to, skip int, place uint32) []Entry {
	for at := from; at < to; {
		key, order, _, end := record.Bounds(data, at)
		entries = append(entries, Entry{keyWord(data, key+skip, order), uint32(at), place})
		at = end
	}
	return entries
}

// Sorter holds the working state of sorts. It is not safe for concurrent use.
type Sorter struct {
	// Digit is the most bits in one, and at least 1. Its counts should fit in the first-level cache.
	Digit int

	data   []byte
	spare  []Entry
	counts []uint32
	tasks  []task

	grouper grouper
	// Of the last sort, which foretells the next: its size, and how many entries repeated a key.
	size, repeats int
}

// task is a run that ties up to some depth of its keys. Keeping such runs on a
// list and not on the stack lets keys share any number of bytes.
type task struct {
	entries []Entry
	depth   int
}

// Sort sorts entries that Scan made with the same data and skip. It overwrites
// spare, which must be as long as entries.
func (s *Sorter) Sort(entries, spare []Entry, data []byte, skip int) {
	repetitive := s.repeats*minRepeats > s.size*(minRepeats-1)
	s.data, s.spare, s.size, s.repeats = data, spare, len(entries), 0
	if !repetitive {
		s.sortLoaded(entries, skip)
	} else if !s.sortByGroups(entries, skip) {
		s.sortByKeys(entries, skip)
	}
}

func (s *Sorter) sortByKeys(entries []Entry, skip int) {
	s.loadKeys(entries, skip)
	s.sortLoaded(entries, skip)
}

func (s *Sorter) sortLoaded(entries []Entry, skip int) {
	s.sortKeys(entries, skip)
	for len(s.tasks) > 0 {
		t := s.tasks[len(s.tasks)-1]
		s.tasks = s.tasks[:len(s.tasks)-1]
		s.loadKeys(t.entries, t.depth)
		s.sortKeys(t.entries, t.depth)
	}
}

func (s *Sorter) loadKeys(entries []Entry, depth int) {
	data := s.data
	for i := range entries {
		key, order, _, _ := record.Bounds(data, int(entries[i].At))
		entries[i].Word = keyWord(data, key+depth, order)
	}
}

func (s *Sorter) sortKeys(entries []Entry, depth int) {
	s.sortWords(entries)
	for from, to := nextTie(entries, 0); from < len(entries); from, to = nextTie(entries, to) {
		if tied := entries[from:to]; byte(tied[0].Word) == keyGoesOn {
			s.tasks = append(s.tasks, task{tied, depth + keyStep})
		} else {
			s.sortGroup(tied)
		}
	}
}

// nextTie finds the first run of equal words at or after start.
func nextTie(entries []Entry, start int) (from, to int) {
	for from = start; from+1 < len(entries); from++ {
		if word := entries[from].Word; word == entries[from+1].Word {
			for to = from + 2; to < len(entries) && entries[to].Word == word; {
				to++
			}
			return from, to
		}
	}
	return len(entries), len(entries)
}

// sortGroup sorts entries whose keys are equal.
func (s *Sorter) sortGroup(group []Entry) {
	s.sortOrders(group, 0)
	s.repeats += len(group) - 1
	for i := 1; i < len(group); i++ {
		group[i].place |= sameKey
	}
}

func (s *Sorter) sortOrders(entries []Entry, depth int) {
	data := s.data
	for {
		// No order is a prefix of another, so those that tie so far end together.
		if _, order, value, _ := record.Bounds(data, int(entries[0].At)); order+depth >= value {
			return
		}
		for i := range entries {
			_, order, value, _ := record.Bounds(data, int(entries[i].At))
			entries[i].Word = binary.BigEndian.Uint64(data[order+depth:]) & keepMask[min(value-order-depth, orderStep)]
		}
		s.sortWords(entries)
		depth += orderStep
		// Looping on the longest run, and recursing on the rest, bounds the stack.
		var longest []Entry
		for from, to := nextTie(entries, 0); from < len(entries); from, to = nextTie(entries, to) {
			tied := entries[from:to]
			if len(tied) > len(longest) {
				longest, tied = tied, longest
			}
			if tied != nil {
				s.sortOrders(tied, depth)
			}
		}
		if entries = longest; entries == nil {
			return
		}
	}
}

// keepMask[n] keeps the first n bytes of a big-endian word.
var keepMask = func() (masks [9]uint64) {
	for n := range masks {
		masks[n] = ^(math.MaxUint64 >> (8 * n))
	}
	return masks
}()
