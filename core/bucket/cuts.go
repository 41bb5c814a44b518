// Package bucket maps keys to parts, and to key ranges within a part that are
// small enough to sort in cache.
package bucket

import (
	"bytes"
	"slices"
)

// Cuts divides every partition into the same len(Keys)+1 key ranges. Range i
// holds the keys from Keys[i-1] up to but not including Keys[i]. Where Keys repeat,
// the empty ranges between them share the one key of the range before, in input order.
type Cuts struct {
	Partitions int
	Keys       [][]byte
}

// Ranges is the number of buckets in a partition.
func (c Cuts) Ranges() int { return len(c.Keys) + 1 }

// Buckets is the number of buckets in all.
func (c Cuts) Buckets() int { return c.Partitions * c.Ranges() }

// SharedPrefix is the length of a prefix that all keys in a bucket have in common.
func (c Cuts) SharedPrefix(bucket int) int {
	i := bucket % c.Ranges()
	if i == 0 || i == len(c.Keys) {
		return 0
	}
	if bytes.Equal(c.Keys[i-1], c.Keys[i]) {
		return len(c.Keys[i]) - 1
	}
	return commonPrefix(c.Keys[i-1], c.Keys[i])
}

// Cut returns cuts that divide sample, which it sorts, into at most the given
// number of even ranges. A key frequent enough to fill a range gets its own, and with spread as many as it fills.
func Cut(sample [][]byte, partitions, ranges int, spread bool) Cuts {
	slices.SortFunc(sample, bytes.Compare)
	cuts := Cuts{Partitions: partitions}
	add := func(key []byte) {
		if n := len(cuts.Keys); len(key) > 0 && n < ranges-1 && (n == 0 || bytes.Compare(cuts.Keys[n-1], key) < 0) {
			cuts.Keys = append(cuts.Keys, key)
		}
	}
	previous := 0
	for i := 1; i < ranges; i++ {
		at := i * len(sample) / ranges
		if at == previous {
			continue
		}
		key := sample[at]
		if first, _ := slices.BinarySearchFunc(sample[:at], key, bytes.Compare); first > 0 {
			// The shortest separator rarely ties with a key's first word.
			add(key[:commonPrefix(sample[first-1], key)+1])
		}
		if bytes.Equal(sample[previous], key) {
			after, n := append(slices.Clip(key), 0), len(cuts.Keys)
			alone := n > 0 && n < ranges-1 && bytes.Equal(cuts.Keys[n-1], after)
			if !spread {
				add(after)
			} else if alone {
				cuts.Keys = append(cuts.Keys, after)
			} else if add(key); len(cuts.Keys) < ranges-1 {
				add(after)
			}
		}
		previous = at
	}
	return cuts
}

func commonPrefix(a, b []byte) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// Distinct returns the cuts without repeats, and for each of their ranges the first of c's and how many there are.
func (c Cuts) Distinct() (distinct Cuts, firsts, counts []uint32) {
	distinct, firsts, counts = Cuts{Partitions: c.Partitions}, []uint32{0}, []uint32{1}
	for i, key := range c.Keys {
		if last := len(firsts) - 1; i > 0 && bytes.Equal(key, c.Keys[i-1]) {
			counts[last-1], firsts[last] = counts[last-1]+1, firsts[last]+1
		} else {
			distinct.Keys, firsts, counts = append(distinct.Keys, key), append(firsts, uint32(i+1)), append(counts, 1)
		}
	}
	return distinct, firsts, counts
}
