package mr

import (
	"iter"
	"slices"

	"github.com/ringmr/ringmr/core/codec"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/record"
	"github.com/ringmr/ringmr/core/task"
)

// ReduceFunc emits any number of pairs for a key and its values. An error fails
// the job, and is reported with the key.
type ReduceFunc[K, V, K2, V2 any] func(t *Task, key K, values *Values[V], emit func(K2, V2)) error

// Reduce calls fn for each key. Several threads may share a part, so a function
// that carries state from one key to the next needs [ReduceTask] or [ReduceWith].
func Reduce[K, V, K2, V2 any](g Groups[K, V], fn ReduceFunc[K, V, K2, V2]) Pairs[K2, V2] {
	s := g.compile()
	return Pairs[K2, V2]{flow: readShuffle(s, false, func(t *Task, emit func(K2, V2)) func() {
		values := s.newValues(t)
		return s.eachKey(values.group, nil, func(key K) bool {
			if err := fn(t, key, values, emit); err != nil {
				t.thread.Reject(err)
			}
			return true
		})
	})}
}

// ReduceWith is [Reduce] with a function that setUp makes for each part. What it
// opens it can close with [Task.Cleanup].
func ReduceWith[K, V, K2, V2 any](g Groups[K, V], setUp func(*Task) (ReduceFunc[K, V, K2, V2], error)) Pairs[K2, V2] {
	return ReduceTask(g, func(t *Task, groups iter.Seq2[K, *Values[V]], emit func(K2, V2)) error {
		fn, err := setUp(t)
		if err != nil {
			return err
		}
		for key, values := range groups {
			t.check(fn(t, key, values, emit))
		}
		return nil
	})
}

// ReduceTask calls fn once for each part, even an empty one, with all its keys in order.
func ReduceTask[K, V, K2, V2 any](g Groups[K, V], fn func(t *Task, groups iter.Seq2[K, *Values[V]], emit func(K2, V2)) error) Pairs[K2, V2] {
	s := g.compile()
	return Pairs[K2, V2]{flow: readShuffle(s, true, func(t *Task, emit func(K2, V2)) func() {
		return func() {
			values, read := s.newValues(t), false
			t.scope(func() {
				t.check(fn(t, func(yield func(K, *Values[V]) bool) {
					if read {
						t.check(errReadTwice)
					}
					read = true
					var leftAt func() string
					s.eachKey(values.group, nil, func(key K) bool {
						if !yield(key, values) {
							leftAt = t.thread.Pin()
						}
						return leftAt == nil
					})()
					t.thread.Where = leftAt
				}, emit))
			})
		}
	})}
}

// Pairs returns the pairs in order. After [Groups.Combine] there is one for each key.
func (g Groups[K, V]) Pairs() Pairs[K, V] {
	s := g.compile()
	if g.combine == nil {
		pairs := readShuffle(s, false, s.eachPair)
		grouped := pairs.legs
		pairs.legs = func() []leg[func(K, V)] {
			legs := grouped()
			legs[0].Ungrouped = true
			return legs
		}
		return Pairs[K, V]{flow: pairs}
	}
	return Pairs[K, V]{flow: readShuffle(s, false, func(t *Task, emit func(K, V)) func() {
		values, combine := s.newValues(t), s.combiner()
		return s.eachKey(values.group, emit, func(key K) bool {
			total, _ := values.Next()
			if s.plan.settings.Checks.CombineEvery > 0 {
				total = foldRight(append([]V{total}, slices.Collect(values.All())...), combine)
			}
			for values.more() {
				value, _ := values.Next()
				total = combine(total, value)
			}
			emit(key, total)
			return true
		})
	})}
}

func (s *shuffle[K, V]) newValues(t *Task) *Values[V] {
	return &Values[V]{group: &group{task: t}, decoder: codec.NewDecoder[V](s.values, s.plan.settings.Checks.Lending), inOrder: s.wholeOrder}
}

// eachKey returns a function that calls do for each key of the thread's pieces,
// with g set to its records, until do returns false. If lone is set, a key
// with a single record may go there instead, which is quicker.
func (s *shuffle[K, V]) eachKey(g *group, lone func(K, V), do func(K) bool) func() {
	thread, keys, values := g.task.thread, s.keyDecoder(), s.newValues(g.task).decoder
	var key K
	var kept []byte
	where := func() string { return describeKey(key) }
	return func() {
		thread.EachSorted(func(c *task.Cursor) bool {
			g.cursor = c
			first, wanted := g.number, true
			for wanted && c.More() {
				for ; lone != nil && len(c.Entries) > 1 && !c.Entries[1].SameKey(); c.Entries = c.Entries[1:] {
					start, order, value, end := record.Bounds(c.Data, int(c.Entries[0].At))
					g.number++
					key, thread.Where = keys.decode(c.Data[start:order:order]), where
					lone(key, values.Decode(c.Data[value:end:end]))
				}
				encoded, _, _ := c.Peek()
				if c.Open {
					kept = append(kept[:0], encoded...)
					encoded = kept
				}
				g.untouched, g.side = true, 0
				g.number++
				key, thread.Where = keys.decode(encoded), where
				for wanted = do(key); wanted && g.more(); {
					g.skip()
				}
			}
			thread.Count(counter.ReduceInputGroups, g.number-first)
			return wanted
		})
	}
}

func (s *shuffle[K, V]) eachPair(t *Task, emit func(K, V)) func() {
	keys, values := s.keyDecoder(), s.newValues(t).decoder
	var cursor *task.Cursor
	var current int
	where := func() string {
		key, _, _ := record.Fields(cursor.Data, int(cursor.Entries[current].At))
		return describeKey(keys.decode(key))
	}
	return func() {
		t.thread.EachSorted(func(c *task.Cursor) bool {
			var groups int64
			defer func() { t.thread.Count(counter.ReduceInputGroups, groups) }()
			for cursor = c; c.Refill(); t.thread.Where = nil {
				t.thread.Where = where
				data, inOrder := c.Data, s.wholeOrder
				for i, e := range c.Entries {
					if current = i; !e.SameKey() {
						groups++
					}
					key, order, value, end := record.Bounds(data, int(e.At))
					if inOrder {
						value, end = order, value
					}
					emit(keys.decode(data[key:order:order]), values.Decode(data[value:end:end]))
				}
			}
			return true
		})
	}
}
