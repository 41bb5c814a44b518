package command

import (
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/core/radix"
	"github.com/ringmr/ringmr/core/record"
	"github.com/ringmr/ringmr/core/sorter"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/core/tuning"
)

// maxCombined is the most map output that one run of a combiner gets.
const maxCombined = 64 * mem.MiB

// combining returns an emit that gathers pairs, and gives them to the combiner in order
// of key whenever it is full and at flush.
func (j *job) combining(t *mr.Task, emit func(key, value mr.View)) (gather func(key, value mr.View), flush func()) {
	if !j.Combiner.isSet() || j.mapOnly {
		return emit, func() {}
	}
	thread := task.ThreadOf(t.Context())
	// A map stage has no other use for the room in which a thread sorts.
	memory, err := mem.Map(min(thread.Budget().Main, maxCombined))
	if err != nil {
		thread.Fail(err)
	}
	t.Cleanup(func() error { mem.Unmap(memory); return nil })
	data, count := memory[:0], int64(0)
	sort := radix.Sorter{Digit: tuning.Tuning{}.OnThisHost().RadixBits}
	flush = func() {
		if count == 0 {
			return
		}
		room := sorter.EntryRoom(memory, len(data))
		entries := radix.Scan(room[:0], memory, 0, len(data), 0, 0)
		sort.Sort(entries, room[count:], memory, 0)
		r := j.newRun(t, combiner, j.Combiner, j.ReduceOut.parser(emit))
		defer r.close()
		for _, e := range entries {
			key, _, value := record.Fields(memory, int(e.At))
			r.putPair(j.ReduceIn, j.mapped(), key, value)
		}
		if err := r.finish("a mapper's output"); err != nil {
			thread.Fail(err)
		}
		thread.Count(counter.CombinerInput, count)
		data, count = data[:0], 0
	}
	return func(key, value mr.View) {
		fits := func() bool {
			return sorter.Footprint(int64(len(data)+record.MaxHeader+len(key)+len(value)), count+1) <= int64(len(memory))
		}
		if !fits() {
			if flush(); !fits() {
				emit(key, value)
				return
			}
		}
		data, count = record.Append(data, key, nil, value), count+1
	}, flush
}
