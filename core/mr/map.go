package mr

import (
	"errors"
	"iter"
	"slices"
)

// Pairs is a data set of keys and values. It is a recipe: each use computes it
// anew from the last shuffle, unless it comes from [Pairs.Cache].
type Pairs[K, V any] struct {
	flow flow[func(K, V)]
	// release is set for cached pairs.
	release func()
}

func (d Pairs[K, V]) records() flow[func(Pair[K, V])] {
	return fuse(d.flow, false, func(_ *Task, open func(func(K, V)) func(), next func(Pair[K, V])) func() {
		return open(func(key K, value V) { next(Pair[K, V]{key, value}) })
	})
}

// MapFunc emits any number of pairs for a record. An error fails the job, and
// is reported with the record's place.
type MapFunc[T, K, V any] func(t *Task, record T, emit func(K, V)) error

// Map applies fn to each record. It runs in the same loop as the functions
// before and after it, up to the next shuffle.
func Map[T, K, V any](in Source[T], fn MapFunc[T, K, V]) Pairs[K, V] {
	return Pairs[K, V]{flow: fuse(in.records(), false, func(t *Task, open func(func(T)) func(), emit func(K, V)) func() {
		return open(func(record T) {
			if err := fn(t, record, emit); err != nil {
				t.reject(err)
			}
		})
	})}
}

// MapWith is [Map] with a function that setUp makes for each task. What it opens
// it can close with [Task.Cleanup].
func MapWith[T, K, V any](in Source[T], setUp func(*Task) (MapFunc[T, K, V], error)) Pairs[K, V] {
	return MapTask(in, func(t *Task, records iter.Seq[T], emit func(K, V)) error {
		fn, err := setUp(t)
		if err != nil {
			return err
		}
		for record := range records {
			t.check(fn(t, record, emit))
		}
		return nil
	})
}

var errReadTwice = errors.New("a task's records and a key's values are streamed, and can be read only once")

// MapTask calls fn once for each task, with all its records. After a shuffle,
// those are a whole part.
func MapTask[T, K, V any](in Source[T], fn func(t *Task, records iter.Seq[T], emit func(K, V)) error) Pairs[K, V] {
	return Pairs[K, V]{flow: fuse(in.records(), true, func(t *Task, open func(func(T)) func(), emit func(K, V)) func() {
		var consume func(T) bool
		var leftAt func() string // fn may be returning an error about that record
		push := open(func(record T) {
			if consume != nil && !consume(record) {
				consume, leftAt = nil, t.thread.Pin()
			}
		})
		return func() {
			read := false
			t.scope(func() {
				t.check(fn(t, func(yield func(T) bool) {
					if read {
						t.check(errReadTwice)
					}
					read, consume, leftAt = true, yield, nil
					push()
					t.thread.Where = leftAt
				}, emit))
			})
		}
	})}
}

// Union returns the pairs of d and then those of the others.
func (d Pairs[K, V]) Union(others ...Pairs[K, V]) Pairs[K, V] {
	others = slices.Clone(others)
	return Pairs[K, V]{flow: flow[func(K, V)]{plan: d.flow.plan, legs: func() []leg[func(K, V)] {
		legs := d.flow.legs()
		for _, other := range others {
			legs = append(legs, other.flow.legs()...)
		}
		return legs
	}}}
}
