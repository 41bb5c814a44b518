package mr

import (
	"slices"

	"github.com/ringmr/ringmr/core/codec"
	"github.com/ringmr/ringmr/core/combine"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/sorter"
)

// combiner returns the user's function, with its arguments swapped under test.
func (s *shuffle[K, V]) combiner() func(a, b V) V {
	if s.plan.settings.Checks.CombineEvery > 0 {
		return func(a, b V) V { return s.combine(b, a) }
	}
	return s.combine
}

func (s *shuffle[K, V]) encodedCombiner() sorter.CombineFunc {
	fn, encoder, decoder := s.combiner(), codec.NewEncoder[V](s.values), codec.NewDecoder[V](s.values, codec.Direct)
	return func(dst, a, b []byte) []byte {
		return append(dst, encoder.Encode(fn(decoder.Decode(a), decoder.Decode(b)))...)
	}
}

// openCombiner puts a combining table before the collector, and returns a
// function that counts what the table was given.
func (s *shuffle[K, V]) openCombiner(t *Task, out *sink[K, V]) (emitted func() int64) {
	collector, values, encodeKey := t.thread.Collector, codec.NewEncoder[V](s.values), s.keyEncoder()
	if !s.values.Plain {
		table := combine.NewEncodedTable(t.thread.TableMemory(), s.encodedCombiner(),
			func(key, value []byte) { collector.Add(mem.String(key), "", mem.String(value)) }, t.thread.Fail)
		out.emit = func(key K, value V) { table.Add(encodeKey(key), values.Encode(value)) }
		out.flush, out.close, out.digest, emitted = table.Flush, table.Close, table.Digest, table.Added
	} else {
		table := combine.NewTable(t.thread.TableMemory(), s.combiner(),
			func(key []byte, value V) { collector.Add(mem.String(key), "", values.Encode(value)) }, t.thread.Fail)
		if s.keyOrder == nil && s.keys.Text() {
			out.emit = combine.TextAdder[K](table)
		} else {
			out.emit = func(key K, value V) { table.Add(encodeKey(key), value) }
		}
		out.flush, out.close, out.digest, emitted = table.Flush, table.Close, table.Digest, table.Added
	}
	if every := int64(s.plan.settings.Checks.CombineEvery); every > 0 {
		add, flush := out.emit, out.flush
		out.emit = func(key K, value V) {
			if add(key, value); emitted()%every == 0 {
				flush()
			}
		}
	}
	return emitted
}

// foldRight groups the other way than the engine does, to expose a function that is not associative.
func foldRight[V any](values []V, fn func(a, b V) V) V {
	total := values[len(values)-1]
	for _, value := range slices.Backward(values[:len(values)-1]) {
		total = fn(value, total)
	}
	return total
}
