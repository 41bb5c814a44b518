package mr

import (
	"cmp"
	"fmt"

	"github.com/ringmr/ringmr/core/codec"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
)

// shuffle is Groups with its types compiled.
type shuffle[K, V any] struct {
	Groups[K, V]
	plan         *Plan
	keys, values *codec.Layout
}

func (g Groups[K, V]) compile() *shuffle[K, V] {
	p := g.in.flow.plan
	s := &shuffle[K, V]{Groups: g, plan: p, keys: layoutOf[K](p, codec.Key)}
	switch {
	case g.combine != nil && g.valueOrder != nil:
		p.fail(errCombineSorted)
		fallthrough
	case g.combine != nil:
		s.values = keptLayout[V](p, "a combiner")
	case g.wholeOrder:
		s.values = layoutOf[V](p, codec.Order)
	default:
		s.values = layoutOf[V](p, codec.Value)
	}
	s.parts = cmp.Or(g.parts, p.Reducers(p.settings.DefaultParts))
	return s
}

// readShuffle returns the flow that reads s with the given leg.
func readShuffle[K, V, F any](s *shuffle[K, V], whole bool, open func(*Task, F) func()) flow[F] {
	return flow[F]{plan: s.plan, unshuffled: s.in.writePlain, legs: func() []leg[F] {
		return []leg[F]{{plan.Leg{Source: plan.Shuffled, From: s.stage(), Whole: whole}, open}}
	}}
}

// stage adds the stage that feeds the shuffle, unless it is pending already.
func (s *shuffle[K, V]) stage() int {
	if s.held.stage != 0 {
		return s.held.stage
	}
	if s.parts == 0 {
		s.plan.fail(&task.KeyError{Key: "reducers", Problem: "this job cannot do without a shuffle, so it must be at least 1"})
	}
	stage := &task.Stage{Stage: plan.Stage{Sink: plan.ToShuffle, Parts: s.parts, Total: s.total, Spread: s.combine == nil && s.valueOrder == nil, Combines: s.combine != nil}}
	stage.Describe = func(key []byte) string { return describeKey(s.keyDecoder().decode(key)) }
	if s.combine != nil {
		stage.Combine = s.encodedCombiner
	}
	s.held.stage = addStage(s.in, stage, s.openSink)
	s.plan.shuffles = append(s.plan.shuffles, s.held)
	return s.held.stage
}

func (s *shuffle[K, V]) openSink(t *Task) sink[K, V] {
	collector, keys := t.thread.Collector, codec.NewEncoder[K](s.keys)
	out := sink[K, V]{partition: s.partitioner(t)}
	emitted := collector.Added
	switch {
	case s.combine != nil:
		emitted = s.openCombiner(t, &out)
	case s.keyOrder == nil && s.valueOrder == nil && s.keys.Composite():
		values := codec.NewEncoder[V](s.values)
		out.emit = func(key K, value V) { collector.Add(keys.EncodeFields(&key), "", values.Encode(value)) }
	case s.keyOrder == nil && s.valueOrder == nil:
		values := codec.NewEncoder[V](s.values)
		out.emit = func(key K, value V) { collector.Add(keys.Encode(key), "", values.Encode(value)) }
	case s.keyOrder == nil && s.wholeOrder:
		orders := codec.NewEncoder[V](s.values)
		out.emit = func(key K, value V) { collector.Add(keys.Encode(key), orders.Encode(value), "") }
	default:
		encodeKey, encodeValue := s.keyEncoder(), s.valueEncoder()
		out.emit = func(key K, value V) {
			order, rest := encodeValue(value)
			collector.Add(encodeKey(key), order, rest)
		}
	}
	var counted int64
	out.end = func() {
		t.thread.Count(counter.MapOutputRecords, emitted()-counted)
		if s.combine != nil {
			t.thread.Count(counter.CombinerInput, emitted()-counted)
		}
		counted = emitted()
	}
	return out
}

func (s *shuffle[K, V]) keyEncoder() func(K) string {
	keys := codec.NewEncoder[K](s.keys)
	if s.keyOrder == nil {
		return keys.Encode
	}
	var joined []byte
	sortKey := s.keyOrder.encoder()
	return func(key K) string {
		joined = append(append(joined[:0], sortKey(key)...), keys.Encode(key)...)
		return mem.String(joined)
	}
}

func (s *shuffle[K, V]) valueEncoder() func(V) (order, value string) {
	if s.valueOrder != nil {
		return s.valueOrder()
	}
	values := codec.NewEncoder[V](s.values)
	return func(value V) (string, string) { return "", values.Encode(value) }
}

// keyDecoder decodes the keys of a shuffle.
type keyDecoder[K any] struct {
	*codec.Decoder[K]
	skip func([]byte) []byte
}

func (s *shuffle[K, V]) keyDecoder() keyDecoder[K] {
	d := keyDecoder[K]{Decoder: codec.NewDecoder[K](s.keys, s.plan.settings.Checks.Lending)}
	if s.keyOrder != nil {
		d.skip = s.keyOrder.skipper()
	}
	return d
}

func (d keyDecoder[K]) decode(key []byte) K {
	if d.skip != nil {
		key = d.skip(key)
	}
	return d.Decode(key)
}

func (s *shuffle[K, V]) partitioner(t *Task) task.PartitionFunc {
	if s.partition == nil {
		return nil
	}
	keys := s.keyDecoder()
	return func(encoded []byte) int {
		key := keys.decode(encoded)
		part := s.partition(key, s.parts)
		if part < 0 || part >= s.parts {
			t.thread.Fail(fmt.Errorf("the partitioner sent %s to part %d, but the parts are 0 to %d", describeKey(key), part, s.parts-1))
		}
		return part
	}
}

func describeKey[K any](key K) string {
	formatter, _ := codec.NewFormatter[K]() // a key's type has been checked
	text := formatter.Append(nil, key, " ")
	return fmt.Sprintf("key %.200q", text[:max(len(text)-1, 0)])
}
