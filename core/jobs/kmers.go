package jobs

import (
	"fmt"
	"math"

	"github.com/ringmr/ringmr/core/mr"
)

// A k-mer is held in a word, two bits to a base, so that its order is that of its text.
const (
	bases = "ACGT"
	maxK  = 32
)

// baseCodes has a base's number plus one.
var baseCodes = [256]uint8{'A': 1, 'C': 2, 'G': 3, 'T': 4, 'a': 1, 'c': 2, 'g': 3, 't': 4}

func kMers(p *mr.Plan) error {
	k, least := mr.Arg(p, "k", 21), mr.Arg[int64](p, "min_count", 2)
	if k < 1 || k > maxK {
		return mr.BadArg("k", fmt.Sprint("must be from 1 to ", maxK))
	}
	mask, top := uint64(math.MaxUint64)>>(64-2*k), uint(2*k-2)&63
	all := mr.Map(mr.Sequences(p), func(_ *mr.Task, read mr.Sequence, emit func(uint64, int64)) error {
		var forward, reverse uint64
		valid := 0
		for _, base := range read.Bases {
			code := uint64(baseCodes[base]) - 1
			forward, reverse = (forward<<2|code&3)&mask, reverse>>2|(^code&3)<<top
			if valid++; code > 3 {
				valid = 0
			} else if valid >= k {
				emit(min(forward, reverse), 1)
			}
		}
		return nil
	})
	mr.Map(all.GroupByKey().Combine(mr.Sum).Pairs(), func(_ *mr.Task, c mr.Pair[uint64, int64], emit func(string, int64)) error {
		if c.Value >= least {
			text := make([]byte, k)
			for i := range text {
				text[i] = bases[c.Key>>(top-2*uint(i))&3]
			}
			emit(string(text), c.Value)
		}
		return nil
	}).WriteText()
	return nil
}
