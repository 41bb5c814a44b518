package bucket

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
	"testing"
)

func TestHashIsFrozen(t *testing.T) {
	// XXH3-64 of nothing is 0x2d06800538d394c2.
	if got := HashPartition(nil, 1<<16); got != 0x94c2 {
		t.Errorf("got %x", got)
	}
}

func TestRoutesLikeABinarySearchIntoEvenRanges(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, prefix := range []string{"", "id", "https://example.org/pages/"} {
		keys := make([][]byte, 20_000)
		for i := range keys {
			keys[i] = []byte(prefix)
			for range 4 + r.IntN(20) {
				keys[i] = append(keys[i], "\x00\x00\x00a\xff"[r.IntN(5)])
			}
		}
		cuts := Cut(slices.Clone(keys[:4000]), 1, 40, false)
		keys = append(keys, nil, []byte("h"), []byte("z"), cuts.Keys[3])
		router, ranges := NewRouter(cuts), make([]uint32, len(keys))
		for i, key := range keys {
			router.Route(ranges[i:i+1], slices.Concat(key, []byte("slack for a word")[:i%16]), []Stretch{{0, uint32(len(key))}})
		}
		sizes := make([]int, cuts.Ranges())
		for i, key := range keys {
			want := sort.Search(len(cuts.Keys), func(c int) bool { return bytes.Compare(cuts.Keys[c], key) > 0 })
			if sizes[want]++; int(ranges[i]) != want {
				t.Fatalf("%q went to %d, not %d", key, ranges[i], want)
			}
		}
		if slices.Max(sizes) > 3*len(keys)/40 {
			t.Errorf("uneven ranges: %v", sizes)
		}
	}
}

func TestAddsTheFrozenPartition(t *testing.T) {
	for i := range 100_000 {
		key, parts, got := []byte(strconv.Itoa(i)), 1+i%(1<<(i%17)), []uint32{1}
		if AddPartitions(got, key, []Stretch{{0, uint32(len(key))}}, parts, 2); int(got[0]) != 1+2*HashPartition(key, parts) {
			t.Fatalf("%s among %d parts: got %d", key, parts, got[0])
		}
	}
}
