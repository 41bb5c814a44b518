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

// Router finds the range of a key. It searches eight bytes of each key, taken
// after the prefix that all cuts share, and compares whole keys only on a tie.
type Router struct {
	cuts   [][]byte
	prefix []byte
	head   uint64   // the first word of prefix
	words  []uint64 // of the cuts, in order
	tree   []uint64 // the same as an implicit binary tree, rooted at 1
}

// NewRouter returns the router for c.
func NewRouter(c Cuts) *Router {
	r := &Router{cuts: c.Keys, tree: make([]uint64, 1<<bits.Len(uint(len(c.Keys))))}
	if n := len(c.Keys); n > 1 {
		r.prefix = c.Keys[0][:commonPrefix(c.Keys[0], c.Keys[n-1])]
		r.head = firstWord(slices.Grow(slices.Clip(r.prefix), 8))
	}
	for _, key := range c.Keys {
		r.words = append(r.words, r.Word(key))
	}
	for node := 1; node < len(r.tree); node++ {
		depth := bits.Len(uint(node))
		r.tree[node] = math.MaxUint64
		if rank := (2*node+1-1<<depth)*len(r.tree)>>depth - 1; rank < len(r.words) {
			r.tree[node] = r.words[rank]
		}
	}
	return r
}

// firstWord needs key to have capacity for eight bytes.
func firstWord(key []byte) uint64 {
	return binary.BigEndian.Uint64(key[:8]) &^ (math.MaxUint64 >> (8 * uint(len(key))))
}

// Stretch locates a key.
type Stretch struct{ Start, End uint32 }

// Words sets words[i] to the Word of keys[i], which lies in data.
func (r *Router) Words(words []uint64, data []byte, keys []Stretch) {
	n := len(r.prefix)
	for i, at := range keys[:len(words)] {
		key := data[at.Start:at.End]
		if n <= min(len(key), 8) && cap(key) >= n+8 && firstWord(key[:n]) == r.head {
			words[i] = firstWord(key[n:])
		} else {
			words[i] = r.Word(key)
		}
	}
}

// Word returns a number that never decreases as keys ascend.
func (r *Router) Word(key []byte) uint64 {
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

// Route sets ranges[i] to the range of the key with words[i], calling key(i)
// where the word does not decide. Both slices need capacity for a multiple of four.
func (r *Router) Route(ranges []uint32, words []uint64, key func(i int) []byte) {
	tree := r.tree
	leaves := uint64(len(tree))
	// Four searches at once hide each other's load latency.
	for i := 0; i < len(words); i += 4 {
		w, out := words[i:i+4:i+4], ranges[i:i+4:i+4]
		a, b, c, d := uint64(1), uint64(1), uint64(1), uint64(1)
		for a < leaves {
			a = descend(a, tree[a], w[0])
			b = descend(b, tree[b], w[1])
			c = descend(c, tree[c], w[2])
			d = descend(d, tree[d], w[3])
		}
		out[0], out[1], out[2], out[3] = uint32(a-leaves), uint32(b-leaves), uint32(c-leaves), uint32(d-leaves)
	}
	for i, word := range words {
		if below := int(ranges[i]); below < len(r.words) && r.words[below] == word {
			ranges[i] = r.breakTie(below, word, key(i))
		}
	}
}

// descend goes right if cut < word, without a branch.
func descend(node, cut, word uint64) uint64 {
	_, right := bits.Sub64(cut, word, 0)
	node, _ = bits.Add64(node, node, right)
	return node
}

func (r *Router) breakTie(first int, word uint64, key []byte) uint32 {
	// Few cuts share a word, as a rule, so gallop before bisecting.
	end := first + 1
	for end < len(r.words) && r.words[end] == word {
		end += end - first
	}
	tied := r.cuts[first:min(end, len(r.cuts))]
	return uint32(first + sort.Search(len(tied), func(i int) bool { return bytes.Compare(tied[i], key) > 0 }))
}
