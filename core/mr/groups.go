package mr

import (
	"errors"
	"fmt"

	"github.com/ringmr/ringmr/core/codec"
	"github.com/ringmr/ringmr/core/plan"
)

// Groups is pairs gathered by key. Keys ascend within a part, and a key's values
// come in input order. Its methods return a changed copy.
type Groups[K, V any] struct {
	in   Pairs[K, V]
	held *holding

	parts     int
	total     bool
	partition func(key K, parts int) int
	combine   func(a, b V) V
	// keyOrder, if set, puts a sort key before each key.
	keyOrder *sortKey[K]
	// valueOrder, if set, makes a function that codes a value as order and value.
	valueOrder func() func(V) (order, value string)
	// wholeOrder means that the order is the value.
	wholeOrder bool
}

// GroupByKey shuffles the pairs. A key's part is its hash modulo `reducers`.
func (d Pairs[K, V]) GroupByKey() Groups[K, V] { return Groups[K, V]{in: d, held: new(holding)} }

func (g Groups[K, V]) changed() Groups[K, V] {
	g.held = new(holding)
	return g
}

// Combine folds values with the same key before the shuffle, and at any time
// after. The function must be associative and commutative, and may change and
// return a. A reducer then sees any number of values, in any order.
func (g Groups[K, V]) Combine(fn func(a, b V) V) Groups[K, V] {
	g.combine = fn
	return g.changed()
}

// Parts sets the number of parts, whatever `reducers` says. See [Plan.Reducers].
func (g Groups[K, V]) Parts(n int) Groups[K, V] {
	if g.parts = n; n < 1 || n > plan.MaxParts {
		g.in.flow.plan.fail(fmt.Errorf("a shuffle has 1 to %d parts, not %d", plan.MaxParts, n))
	}
	return g.changed()
}

// PartitionBy lets fn choose each key's part, from 0 to parts-1. Of this and
// [Groups.TotalOrder], the later call counts.
func (g Groups[K, V]) PartitionBy(fn func(key K, parts int) int) Groups[K, V] {
	g.partition, g.total = fn, false
	return g.changed()
}

// TotalOrder makes the parts ranges of keys, of about equal size, so that keys
// ascend from the first part to the last. If only [Groups.Pairs] reads them, a key may span parts.
func (g Groups[K, V]) TotalOrder() Groups[K, V] {
	g.partition, g.total = nil, true
	return g.changed()
}

// SortValues makes each key's values ascend.
func (g Groups[K, V]) SortValues() Groups[K, V] {
	layout := layoutOf[V](g.in.flow.plan, codec.Order)
	g.wholeOrder, g.valueOrder = true, func() func(V) (string, string) {
		encoder := codec.NewEncoder[V](layout)
		return func(value V) (string, string) { return encoder.Encode(value), "" }
	}
	return g.changed()
}

// SortValuesBy makes each key's values ascend by what by returns, and then in
// input order. It is the secondary sort.
func SortValuesBy[K, V, S any](g Groups[K, V], by func(V) S) Groups[K, V] {
	p := g.in.flow.plan
	orders, values := layoutOf[S](p, codec.Order), layoutOf[V](p, codec.Value)
	g.wholeOrder, g.valueOrder = false, func() func(V) (string, string) {
		order, value := codec.NewEncoder[S](orders), codec.NewEncoder[V](values)
		return func(v V) (string, string) { return order.Encode(by(v)), value.Encode(v) }
	}
	return g.changed()
}

// SortKeysBy makes keys ascend by what by returns, and then in their own order.
// It takes the place of a comparator, and keeps the speed of a radix sort.
func SortKeysBy[K, V, S any](g Groups[K, V], by func(K) S) Groups[K, V] {
	layout := layoutOf[S](g.in.flow.plan, codec.Order)
	g.keyOrder = &sortKey[K]{
		encoder: func() func(K) string {
			encoder := codec.NewEncoder[S](layout)
			return func(key K) string { return encoder.Encode(by(key)) }
		},
		skipper: func() func([]byte) []byte {
			return codec.NewDecoder[S](layout, codec.Direct).Skip
		},
	}
	return g.changed()
}

// sortKey makes, for each thread, the functions that put a sort key before a
// key and that pass over it.
type sortKey[K any] struct {
	encoder func() func(K) string
	skipper func() func([]byte) []byte
}

var errCombineSorted = errors.New("values cannot be both combined and sorted, since a combiner sees them in any order")
