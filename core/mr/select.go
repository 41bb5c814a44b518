package mr

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/ringmr/ringmr/core/codec"
)

// Distinct returns each pair once.
func Distinct[K, V any](d Pairs[K, V]) Pairs[K, V] {
	keys := Map(d, func(_ *Task, p Pair[K, V], emit func(Pair[K, V], None)) error {
		emit(p, None{})
		return nil
	})
	return Map(keys.GroupByKey().Combine(func(None, None) None { return None{} }).Pairs(),
		func(_ *Task, p Pair[Pair[K, V], None], emit func(K, V)) error {
			emit(p.Key.Key, p.Key.Value)
			return nil
		})
}

// Top returns, as one part, the k pairs for which score is greatest, from the
// greatest down. Ties go to the pair that comes first. Each task holds 2k pairs.
func Top[K, V, S any](d Pairs[K, V], k int, score func(K, V) S) Pairs[K, V] {
	p := d.flow.plan
	if k < 1 {
		p.fail(fmt.Errorf("cannot take the top %d", k))
	}
	scores, pairs := layoutOf[Desc[S]](p, codec.Key), layoutOf[Pair[K, V]](p, codec.Value)
	best := MapTask(d, func(_ *Task, all iter.Seq[Pair[K, V]], emit func(string, string)) error {
		rank, encoder := codec.NewEncoder[Desc[S]](scores), codec.NewEncoder[Pair[K, V]](pairs)
		var kept []Pair[string, string]
		trimmed := false
		trim := func() {
			slices.SortStableFunc(kept, func(a, b Pair[string, string]) int { return strings.Compare(a.Key, b.Key) })
			kept, trimmed = kept[:min(k, len(kept))], true
		}
		for pair := range all {
			if r := rank.Encode(Desc[S]{score(pair.Key, pair.Value)}); !trimmed || r < kept[k-1].Key {
				if kept = append(kept, Pair[string, string]{strings.Clone(r), strings.Clone(encoder.Encode(pair))}); len(kept)/2 == k {
					trim()
				}
			}
		}
		trim()
		for _, pair := range kept {
			emit(pair.Key, pair.Value)
		}
		return nil
	})
	return MapTask(best.GroupByKey().Parts(1).Pairs(), func(_ *Task, ranked iter.Seq[Pair[string, string]], emit func(K, V)) error {
		decoder, left := codec.NewDecoder[Pair[K, V]](pairs, codec.Direct), k
		for r := range ranked {
			pair := decoder.Decode([]byte(r.Value))
			emit(pair.Key, pair.Value)
			if left--; left == 0 {
				break
			}
		}
		return nil
	})
}
