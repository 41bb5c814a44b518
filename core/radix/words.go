package radix

import "math/bits"

// Up to this many entries, insertion beats another radix pass.
const insertionLimit = 24

// sortWords sorts entries by Word, stably.
func (s *Sorter) sortWords(entries []Entry) {
	if len(entries) <= insertionLimit || s.partition(entries, 0) {
		insertionSort(entries)
	}
}

// partition brings each entry within insertionLimit of its final position, and
// reports whether any may still be out of order. The digit comes from the span
// between the least and the greatest word, so leading bits that all share cost
// nothing. Counts from index base on are free for its use.
func (s *Sorter) partition(entries []Entry, base int) (unsorted bool) {
	least, greatest := entries[0].Word, entries[0].Word
	for i := range entries {
		least, greatest = min(least, entries[i].Word), max(greatest, entries[i].Word)
	}
	if least == greatest {
		return false
	}
	width := min(bits.Len(uint(len(entries)))+1, s.Digit)
	shift := uint(max(bits.Len64(greatest-least)-width, 0)) & 63
	top := base + int((greatest-least)>>shift) + 1
	if top > len(s.counts) {
		s.counts = make([]uint32, 2*top) // callers keep their slices of the old one
	}
	counts := s.counts[base:top]
	clear(counts)
	for i := range entries {
		counts[(entries[i].Word-least)>>shift]++
	}
	var sum, largest uint32
	for digit, n := range counts {
		counts[digit] = sum
		sum, largest = sum+n, max(largest, n)
	}
	spare := s.spare[:len(entries)]
	for _, e := range entries {
		next := &counts[(e.Word-least)>>shift]
		spare[*next] = e
		*next++
	}
	copy(entries, spare)
	if shift == 0 {
		return false
	}
	if largest > insertionLimit {
		start := uint32(0)
		for _, end := range counts {
			if end-start > insertionLimit {
				s.partition(entries[start:end], top)
			}
			start = end
		}
	}
	return true
}

func insertionSort(entries []Entry) {
	for i := 1; i < len(entries); i++ {
		e := entries[i]
		if e.Word >= entries[i-1].Word {
			continue
		}
		j := i
		for ; j > 0 && entries[j-1].Word > e.Word; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
}
