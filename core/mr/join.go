package mr

import (
	"github.com/ringmr/ringmr/core/codec"
)

// sided is an encoded value of a co-group. Its order is its side.
type sided struct{ side, value string }

const leftSide, rightSide = "\x01", "\x02"

func takeSide[K, V any](d Pairs[K, V], side string) (Pairs[K, sided], func(*group) *Values[V]) {
	p := d.flow.plan
	layout := layoutOf[V](p, codec.Value)
	tagged := fuse(d.flow, false, func(_ *Task, open func(func(K, V)) func(), next func(K, sided)) func() {
		values := codec.NewEncoder[V](layout)
		return open(func(key K, value V) { next(key, sided{side, values.Encode(value)}) })
	})
	return Pairs[K, sided]{flow: tagged}, func(g *group) *Values[V] {
		return &Values[V]{group: g, decoder: codec.NewDecoder[V](layout, p.settings.Checks.Lending), only: side[0]}
	}
}

// CoGroup calls fn for each key of either data set, with its values in both.
// They are streamed: fn reads what it wants of the left ones, and then the right.
func CoGroup[K, L, R, K2, V2 any](left Pairs[K, L], right Pairs[K, R],
	fn func(t *Task, key K, left *Values[L], right *Values[R], emit func(K2, V2)) error,
) Pairs[K2, V2] {
	return coGroup(left, right, func(t *Task, l *Values[L], r *Values[R], emit func(K2, V2)) func(K) {
		return func(key K) { t.check(fn(t, key, l, r, emit)) }
	})
}

func coGroup[K, L, R, K2, V2 any](left Pairs[K, L], right Pairs[K, R], open func(*Task, *Values[L], *Values[R], func(K2, V2)) func(K)) Pairs[K2, V2] {
	lefts, leftValues := takeSide(left, leftSide)
	rights, rightValues := takeSide(right, rightSide)
	groups := lefts.Union(rights).GroupByKey()
	groups.valueOrder = func() func(sided) (string, string) {
		return func(s sided) (string, string) { return s.side, s.value }
	}
	s := groups.compile()
	joined := readShuffle(s, false, func(t *Task, emit func(K2, V2)) func() {
		g := &group{task: t}
		do := open(t, leftValues(g), rightValues(g), emit)
		return s.eachKey(g, nil, func(key K) bool { do(key); return true })
	})
	joined.unshuffled = nil
	return Pairs[K2, V2]{flow: joined}
}

// join holds a key's right values in memory and streams its left ones past them.
func join[K, L, R, V any](left Pairs[K, L], right Pairs[K, R], loneLeft, loneRight bool, pair func(Maybe[L], Maybe[R]) V) Pairs[K, V] {
	keptLayout[R](left.flow.plan, "the right side of a join")
	return coGroup(right, left, func(_ *Task, rights *Values[R], lefts *Values[L], emit func(K, V)) func(K) {
		var held []Maybe[R]
		return func(key K) {
			held = held[:0]
			for r := range rights.All() {
				held = append(held, Maybe[R]{true, r})
			}
			if len(held) == 0 && loneLeft {
				held = append(held, Maybe[R]{})
			}
			matched := false
			for l := range lefts.All() {
				matched = true
				for _, r := range held {
					emit(key, pair(Maybe[L]{true, l}, r))
				}
			}
			if !matched && loneRight {
				for _, r := range held {
					emit(key, pair(Maybe[L]{}, r))
				}
			}
		}
	})
}

// Joined is a left value with a right one.
type Joined[L, R any] struct {
	Left  L
	Right R
}

// Join pairs each left value with each right value of the same key. One key's
// right values are held in memory, so the side with fewer goes on the right.
func Join[K, L, R any](left Pairs[K, L], right Pairs[K, R]) Pairs[K, Joined[L, R]] {
	return join(left, right, false, false, func(l Maybe[L], r Maybe[R]) Joined[L, R] { return Joined[L, R]{l.Value, r.Value} })
}

// LeftJoin is [Join] that keeps the left values whose key has no right one.
func LeftJoin[K, L, R any](left Pairs[K, L], right Pairs[K, R]) Pairs[K, Joined[L, Maybe[R]]] {
	return join(left, right, true, false, func(l Maybe[L], r Maybe[R]) Joined[L, Maybe[R]] { return Joined[L, Maybe[R]]{l.Value, r} })
}

// OuterJoin is [Join] that keeps the values of either side whose key the other lacks.
func OuterJoin[K, L, R any](left Pairs[K, L], right Pairs[K, R]) Pairs[K, Joined[Maybe[L], Maybe[R]]] {
	return join(left, right, true, true, func(l Maybe[L], r Maybe[R]) Joined[Maybe[L], Maybe[R]] { return Joined[Maybe[L], Maybe[R]]{l, r} })
}

// BroadcastJoin is [Join] without a shuffle, for a right side that is small
// enough for [Broadcast]. The result keeps the order of the left side.
func BroadcastJoin[K, L, R any](left Pairs[K, L], right Pairs[K, R]) Pairs[K, Joined[L, R]] {
	layout := layoutOf[K](left.flow.plan, codec.Key)
	table := Broadcast(right, func(pairs []Pair[K, R]) map[string][]R {
		keys, table := codec.NewEncoder[K](layout), make(map[string][]R, len(pairs))
		for _, p := range pairs {
			key := string([]byte(keys.Encode(p.Key)))
			table[key] = append(table[key], p.Value)
		}
		return table
	})
	return Pairs[K, Joined[L, R]]{flow: fuse(left.flow, false, func(t *Task, open func(func(K, L)) func(), emit func(K, Joined[L, R])) func() {
		keys := codec.NewEncoder[K](layout)
		return open(func(key K, l L) {
			for _, r := range table.Get(t)[keys.Encode(key)] {
				emit(key, Joined[L, R]{l, r})
			}
		})
	})}
}
