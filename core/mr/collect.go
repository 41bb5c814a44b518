package mr

import (
	"github.com/ringmr/ringmr/core/codec"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/record"
	"github.com/ringmr/ringmr/core/task"
)

// pairCodec codes pairs that are kept as they come, unsorted.
type pairCodec[K, V any] struct{ keys, values *codec.Layout }

func newPairCodec[K, V any](p *Plan) pairCodec[K, V] {
	return pairCodec[K, V]{layoutOf[K](p, codec.Value), layoutOf[V](p, codec.Value)}
}

func (c pairCodec[K, V]) encoder(add func(key, value string)) func(K, V) {
	keys, values := codec.NewEncoder[K](c.keys), codec.NewEncoder[V](c.values)
	return func(key K, value V) { add(keys.Encode(key), values.Encode(value)) }
}

func (c pairCodec[K, V]) decoder(lending codec.Lending, emit func(K, V)) func(records []byte) {
	keys, values := codec.NewDecoder[K](c.keys, lending), codec.NewDecoder[V](c.values, lending)
	return func(records []byte) {
		for key, value := range record.Pairs(records) {
			emit(keys.Decode(key), values.Decode(value))
		}
	}
}

// decodeAll decodes blocks that will not change, so even Views stay valid.
func (c pairCodec[K, V]) decodeAll(blocks ...[]byte) (pairs []Pair[K, V]) {
	decode := c.decoder(codec.Direct, func(key K, value V) { pairs = append(pairs, Pair[K, V]{key, value}) })
	for _, block := range blocks {
		decode(block)
	}
	return pairs
}

// Collect runs the plan so far and returns the pairs, in order, to the driver in
// every process. They may take 256 MiB at most.
func (d Pairs[K, V]) Collect() ([]Pair[K, V], error) {
	c := newPairCodec[K, V](d.flow.plan)
	return d.collect(c, func(t *Task) sink[K, V] { return sink[K, V]{emit: c.encoder(t.thread.Return)} })
}

func (d Pairs[K, V]) collect(c pairCodec[K, V], open func(*Task) sink[K, V]) ([]Pair[K, V], error) {
	if d.flow.plan.closed.Load() {
		panic("only the driver can Collect or Fold: give a task its data with Broadcast")
	}
	defer d.flow.plan.closed.Store(false)
	addStage(d, &task.Stage{Stage: plan.Stage{Sink: plan.ToDriver}}, open)
	records, err := d.flow.plan.execute()
	return c.decodeAll(records), err
}

// Fold runs the plan so far and returns start and all the values, whatever their
// keys, folded by an associative function. It needs no shuffle, which makes it
// the way to get a loop's test to the driver.
func (d Pairs[K, V]) Fold(start V, fn func(a, b V) V) (V, error) {
	p := d.flow.plan
	c := pairCodec[K, V]{layoutOf[None](p, codec.Value), keptLayout[V](p, "Fold")}
	totals, err := d.collect(c, func(t *Task) sink[K, V] {
		send := c.encoder(t.thread.Return)
		encoder, decoder := codec.NewEncoder[V](c.values), codec.NewDecoder[V](c.values, codec.Direct)
		var total Maybe[V]
		return sink[K, V]{
			emit: func(_ K, value V) {
				if total.OK {
					total.Value = fn(total.Value, value)
				} else { // a copy, since fn may change it and the mapper may reuse it
					total = Maybe[V]{true, decoder.Decode([]byte(encoder.Encode(value)))}
				}
			},
			end: func() {
				if total.OK {
					send(*new(K), total.Value)
				}
				total.OK = false
			},
		}
	})
	for _, total := range totals {
		start = fn(start, total.Value)
	}
	return start, err
}
