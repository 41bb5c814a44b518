package jobs

import (
	"fmt"
	"sync"

	"github.com/ringmr/ringmr/core/mr"
)

// A k-mer is held in a word, two bits to a base, so that its order is that of its text.
const (
	bases = "ACGT"
	maxK  = 32
	// minimizerLength gives enough keys that the k-mers of each fit in a cache.
	minimizerLength = 10
)

// baseCodes has a base's number plus one.
var baseCodes = [256]uint8{'A': 1, 'C': 2, 'G': 3, 'T': 4, 'a': 1, 'c': 2, 'g': 3, 't': 4}

// strands is the last so many bases, on both strands.
type strands struct{ forward, reverse uint64 }

func (s strands) push(code uint64, length int) strands {
	top := uint(2*length-2) & 63
	return strands{(s.forward<<2 | code) & (4<<top - 1), s.reverse>>2 | (code^3)<<top}
}

func (s strands) canonical() uint64 { return min(s.forward, s.reverse) }

// kMers shuffles stretches of reads, not single k-mers. Neighbouring k-mers mostly share
// their minimizer, the short stretch within them that has the least hash, and equal ones
// always do. So each minimizer's k-mers can be counted apart.
func kMers(p *mr.Plan) error {
	k, least := mr.Arg(p, "k", 21), mr.Arg[int64](p, "min_count", 2)
	if k < 1 || k > maxK {
		return mr.BadArg("k", fmt.Sprint("must be from 1 to ", maxK))
	}
	stretches := mr.Map(mr.Sequences(p), func(_ *mr.Task, read mr.Sequence, emit func(uint32, mr.View)) error {
		for rest := read.Bases; len(rest) >= k; {
			rest = rest[cutByMinimizer(rest, k, emit):]
		}
		return nil
	})
	counts := mr.Reduce(stretches.GroupByKey(), func(_ *mr.Task, _ uint32, stretches *mr.Values[mr.View], emit func(uint64, int64)) error {
		tally := tallies.Get().(*kMerTally)
		defer tallies.Put(tally)
		for stretch := range stretches.All() {
			tally.add(stretch, k)
		}
		tally.drain(least, emit)
		return nil
	})
	mr.Map(counts.GroupByKey().Pairs(), func(_ *mr.Task, c mr.Pair[uint64, int64], emit func(mr.View, int64)) error {
		text := make([]byte, k)
		for i := range text {
			text[i] = bases[c.Key>>(2*(k-1-i))&3]
		}
		emit(text, c.Value)
		return nil
	}).WriteText()
	return nil
}

// cutByMinimizer emits the stretches that the first run of ACGT in text falls into, and
// returns where to go on. It takes a few hundred bases at a time.
func cutByMinimizer(text mr.View, k int, emit func(uint32, mr.View)) (next int) {
	var hashes [256]uint32
	var s strands
	m, n := min(k, minimizerLength), 0
	for ; n < min(len(text), len(hashes)) && baseCodes[text[n]] != 0; n++ {
		s = s.push(uint64(baseCodes[text[n]]-1), m)
		hashes[n] = uint32((s.canonical() ^ 0x5bd1e995) * 0x9e3779b97f4a7c15 >> 32)
	}
	if n < k {
		return n + 1
	}
	// Each pass widens the window that least[i] is the least of, until that is k-mer i's.
	least := hashes[m-1 : n]
	for width, want := 1, k-m+1; width < want; {
		step := min(width, want-width)
		for i, later := range least[step:] {
			least[i] = min(least[i], later)
		}
		least, width = least[:len(least)-step], width+step
	}
	start := 0
	for i, hash := range least {
		if hash != least[start] {
			emit(least[start], text[start:i-1+k])
			start = i
		}
	}
	emit(least[start], text[start:n])
	return n - k + 1
}

// kMerTally is a hash table that is quick to empty.
type kMerTally struct {
	slots []kMerCount
	used  []int
}

type kMerCount struct {
	kMer  uint64
	count int64
}

var tallies = sync.Pool{New: func() any { return &kMerTally{slots: make([]kMerCount, 1<<12)} }}

func (t *kMerTally) add(stretch mr.View, k int) {
	if 4*(len(t.used)+len(stretch)) > len(t.slots) {
		old := *t
		*t = kMerTally{slots: make([]kMerCount, 2*len(old.slots))}
		old.drain(1, t.count)
	}
	var s strands
	for _, base := range stretch[:k-1] {
		s = s.push(uint64(baseCodes[base]-1), k)
	}
	for _, base := range stretch[k-1:] {
		s = s.push(uint64(baseCodes[base]-1), k)
		t.count(s.canonical(), 1)
	}
}

func (t *kMerTally) count(kMer uint64, n int64) {
	at := int(kMer * 0x9e3779b97f4a7c15 >> 32)
	for ; ; at++ {
		if at &= len(t.slots) - 1; t.slots[at].count == 0 {
			t.slots[at].kMer, t.used = kMer, append(t.used, at)
		}
		if t.slots[at].kMer == kMer {
			t.slots[at].count += n
			return
		}
	}
}

func (t *kMerTally) drain(least int64, emit func(uint64, int64)) {
	for _, at := range t.used {
		if slot := t.slots[at]; slot.count >= least {
			emit(slot.kMer, slot.count)
		}
		t.slots[at].count = 0
	}
	t.used = t.used[:0]
}
