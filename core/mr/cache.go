package mr

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
)

// store adds a stage that keeps the pairs on the hosts that computed them.
// Side data has a forget.
func (d Pairs[K, V]) store(c pairCodec[K, V], forget func()) int {
	return addStage(d, &task.Stage{Stage: plan.Stage{Sink: plan.ToStore, Side: forget != nil}, Forget: forget}, func(t *Task) sink[K, V] {
		collector := t.thread.Collector
		return sink[K, V]{emit: c.encoder(func(key, value string) { collector.Add(key, "", value) })}
	})
}

// Cache returns the same pairs, computed at their first use and then kept on the
// hosts: in memory as far as the budget allows, and else in scratch files.
func (d Pairs[K, V]) Cache() Pairs[K, V] {
	p, stage := d.flow.plan, 0
	c := newPairCodec[K, V](p)
	open := func(t *Task, emit func(K, V)) func() {
		decode := c.decoder(p.settings.Checks.Lending, emit)
		return func() { t.thread.EachStored(decode) }
	}
	return Pairs[K, V]{
		flow: flow[func(K, V)]{plan: p, legs: func() []leg[func(K, V)] {
			if stage == 0 {
				stage = d.store(c, nil)
			}
			return []leg[func(K, V)]{{plan.Leg{Source: plan.Stored, From: stage}, open}}
		}},
		release: func() {
			if stage != 0 {
				p.drop, stage = append(p.drop, stage), 0
			}
		},
	}
}

// Release frees pairs that came from [Pairs.Cache]. A loop calls it on the last
// round's data once it has collected something from this round's. Pairs that
// are used again afterwards are computed again.
func (d Pairs[K, V]) Release() { call(d.release) }

// Side is a small data set that every task can look at. It is computed once, and
// each container then fetches it once, round the ring.
type Side[T any] struct {
	load    func(*Task) T
	release func()
	// current is replaced when the data is made again, so that no task gets the old.
	current atomic.Pointer[sideValue[T]]
}

type sideValue[T any] struct {
	loading sync.Mutex
	value   atomic.Pointer[T]
}

func (s *Side[T]) forget() { s.current.Store(new(sideValue[T])) }

// Get returns the data, which all threads of a container share and none may change.
func (s *Side[T]) Get(t *Task) T {
	v := s.current.Load()
	if value := v.value.Load(); value != nil {
		return *value
	}
	v.loading.Lock()
	defer v.loading.Unlock()
	if v.value.Load() == nil {
		v.value.Store(new(s.load(t)))
	}
	return *v.value.Load()
}

// Release frees the data, which no later stage may get. A loop that broadcasts in
// every round calls it once it has collected something from that round.
func (s *Side[T]) Release() { s.release() }

// Broadcast makes side data of the pairs, in the form that build gives them.
// Encoded, they may take a tenth of a container's memory.
func Broadcast[K, V, T any](d Pairs[K, V], build func([]Pair[K, V]) T) *Side[T] {
	p, side := d.flow.plan, new(Side[T])
	c := newPairCodec[K, V](p)
	side.forget()
	stage := d.store(c, side.forget)
	side.release = func() { p.drop = append(p.drop, stage) }
	side.load = func(t *Task) T {
		if size, limit := t.thread.StoredBytes(stage), t.thread.Budget().Heap; size > int64(limit) {
			t.thread.Fail(fmt.Errorf("side data of %s is more than the %s that a container has room for: use Join, or raise `memory`",
				humanize.IBytes(uint64(size)), humanize.IBytes(uint64(limit))))
		}
		return build(c.decodeAll(t.thread.AllStored(stage)...))
	}
	return side
}
