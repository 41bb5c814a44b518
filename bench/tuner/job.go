package tuner

import (
	"iter"

	"github.com/ringmr/ringmr/core/gensort"
	"github.com/ringmr/ringmr/core/mr"
)

// Job shuffles and sorts records that it makes up, and writes how many there were. With no
// input and next to no output, it needs no shared files, and their disk adds no noise.
var Job = mr.NewJob("ringmr-tune", func(p *mr.Plan) error {
	tasks, oneKey := mr.Arg(p, "tasks", 1), mr.Arg(p, "one_key", false)
	records := mr.MapWith(mr.Range(p, mr.Arg[int64](p, "records", 0), tasks), func(*mr.Task) (mr.MapFunc[int64, mr.View, mr.View], error) {
		var generator *gensort.Generator
		return func(_ *mr.Task, number int64, emit func(key, rest mr.View)) error {
			if generator == nil {
				generator = gensort.At(uint64(number))
			}
			if record := generator.NextASCII(); oneKey {
				emit(nil, record)
			} else {
				emit(record[:gensort.KeySize], record[gensort.KeySize:])
			}
			return nil
		}, nil
	}).GroupByKey()
	if oneKey {
		records = records.SortValues()
	}
	mr.MapTask(records.Pairs(), func(_ *mr.Task, sorted iter.Seq[mr.Pair[mr.View, mr.View]], emit func(int64, mr.None)) error {
		var n int64
		for range sorted {
			n++
		}
		emit(n, mr.None{})
		return nil
	}).WriteText()
	return nil
})
