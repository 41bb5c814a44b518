package bucket

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"
)

// HashPartition returns a key's part. The hash is frozen: XXH3-64, seed 0.
func HashPartition(key []byte, parts int) int { return int(xxh3.Hash(key) % uint64(parts)) }

// AddPartitions adds to each of buckets the number of ranges before the part of its key, which lies in data.
func AddPartitions(buckets []uint32, data []byte, keys []Stretch, parts, ranges int) {
	// This is HashPartition without its division: the quotient is right, or one short.
	divisor := uint64(parts)
	inverse := math.MaxUint64 / divisor
	for i, at := range keys[:len(buckets)] {
		hash := xxh3.Hash(data[at.Start:at.End])
		quotient, _ := bits.Mul64(hash, inverse)
		rest := hash - quotient*divisor
		buckets[i] += uint32(int(min(rest, rest-divisor)) * ranges)
	}
}

// Router finds the range of a key. It goes by eight bytes of each key, taken
// after the prefix that all cuts share, and compares whole keys only on a tie.
// The word's leading bits pick a cell, and few cuts lie within each.
type Router struct {
	cuts   [][]byte
	prefix []byte
	head   uint64   // the first word of prefix
	words  []uint64 // of the cuts, in order, and then as many of the greatest word as a search may pass

	least uint64
	shift uint
	below []uint16 // by cell: how many cuts lie before it
	reach int      // a power of two above the number of cuts in any cell
}

// NewRouter returns the router for c.
func NewRouter(c Cuts) *Router {
	// Text uses few of the cells, so there are many, but only those in use take room in the cache.
	const spareBits, mostBits = 7, 16
	r, n := &Router{cuts: c.Keys, reach: 1}, len(c.Keys)
	if n > 1 {
		r.prefix = c.Keys[0][:commonPrefix(c.Keys[0], c.Keys[n-1])]
		r.head = firstWord(slices.Grow(slices.Clip(r.prefix), 8))
	}
	for _, key := range c.Keys {
		r.words = append(r.words, r.word(key))
	}
	var span uint64
	if n > 0 {
		r.least, span = r.words[0], r.words[n-1]-r.words[0]
	}
	r.shift = uint(max(bits.Len64(span)-min(bits.Len(uint(n))+spareBits, mostBits), 0))
	r.below = make([]uint16, span>>r.shift+1)
	passed := 0
	for cell := range r.below {
		r.below[cell] = uint16(passed)
		for passed < n && r.cell(r.words[passed]) == uint64(cell) {
			passed++
		}
		r.reach = max(r.reach, 1<<bits.Len(uint(passed-int(r.below[cell]))))
	}
	r.words = append(r.words, slices.Repeat([]uint64{math.MaxUint64}, r.reach)...)
	return r
}

func (r *Router) cell(word uint64) uint64 {
	above, under := bits.Sub64(word, r.least, 0)
	return min(above&(under-1)>>(r.shift&63), uint64(len(r.below)-1))
}

// firstWord needs key to have capacity for eight bytes.
func firstWord(key []byte) uint64 {
	return binary.BigEndian.Uint64(key[:8]) &^ (math.MaxUint64 >> (8 * uint(len(key))))
}

// Stretch locates a key.
type Stretch struct{ Start, End uint32 }

// word returns a number that never decreases as keys ascend.
func (r *Router) word(key []byte) uint64 {
	if !bytes.HasPrefix(key, r.prefix) {
		if bytes.Compare(key, r.prefix) < 0 {
			return 0
		}
		return math.MaxUint64
	}
	var word [8]byte
	copy(word[:], key[len(r.prefix):])
	return binary.BigEndian.Uint64(word[:])
}

// MaxRoute is the most keys that one call of Route takes.
const MaxRoute = 128

// Route sets ranges[i] to the range of keys[i], which lies in data.
func (r *Router) Route(ranges []uint32, data []byte, keys []Stretch) {
	var room [MaxRoute]uint64
	words, keys, cuts := room[:len(ranges)], keys[:len(ranges)], r.words
	r.loadWords(words, data, keys)
	for i, word := range words {
		ranges[i] = uint32(r.below[r.cell(word)])
	}
	// All searches take each step together and without a branch, so that their loads overlap.
	for step := uint32(r.reach / 2); step > 0; step /= 2 {
		for i, word := range words {
			_, after := bits.Sub64(cuts[ranges[i]+step-1], word, 0)
			ranges[i] += step & -uint32(after)
		}
	}
	for i, word := range words {
		if below := int(ranges[i]); cuts[below] == word && below < len(r.cuts) {
			ranges[i] = r.breakTie(below, word, data[keys[i].Start:keys[i].End])
		}
	}
}

func (r *Router) loadWords(words []uint64, data []byte, keys []Stretch) {
	n, keys := len(r.prefix), keys[:len(words)]
	for i, at := range keys {
		switch key := data[at.Start:at.End]; {
		case n == 0 && cap(key) >= 8:
			words[i] = firstWord(key)
		case n <= len(key) && cap(key) >= n+8 && (n <= 8 && firstWord(key[:n]) == r.head || string(key[:n]) == string(r.prefix)):
			words[i] = firstWord(key[n:])
		default:
			words[i] = r.word(key)
		}
	}
}

func (r *Router) breakTie(first int, word uint64, key []byte) uint32 {
	// Few cuts share a word, as a rule, so gallop before bisecting.
	end := first + 1
	for end < len(r.cuts) && r.words[end] == word {
		end += end - first
	}
	tied := r.cuts[first:min(end, len(r.cuts))]
	return uint32(first + sort.Search(len(tied), func(i int) bool { return bytes.Compare(tied[i], key) > 0 }))
}
