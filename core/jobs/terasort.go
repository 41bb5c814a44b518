package jobs

import (
	"cmp"
	"errors"
	"fmt"
	"iter"

	"github.com/ringmr/ringmr/core/gensort"
	"github.com/ringmr/ringmr/core/mr"
)

func teraSort(p *mr.Plan) error {
	records := mr.Map(mr.FixedRecords(p, gensort.RecordSize), func(_ *mr.Task, record mr.View, emit func(key, rest mr.View)) error {
		emit(record[:gensort.KeySize], record[gensort.KeySize:])
		return nil
	})
	records.GroupByKey().TotalOrder().Pairs().WriteRaw()
	return nil
}

func teraGen(p *mr.Plan) error {
	const recordsPerPart, mostParts = 1 << 20, 4096
	records, next := mr.Arg[int64](p, "records", -1), (*gensort.Generator).NextBinary
	if mr.Arg(p, "ascii", false) {
		next = (*gensort.Generator).NextASCII
	}
	if records < 0 {
		return mr.BadArg("records", "must say how many records to make")
	}
	parts := cmp.Or(p.Reducers(0), int(min(records/recordsPerPart+1, mostParts)))
	mr.MapWith(mr.Range(p, records, parts), func(*mr.Task) (mr.MapFunc[int64, mr.View, mr.None], error) {
		var generator *gensort.Generator
		return func(_ *mr.Task, number int64, emit func(mr.View, mr.None)) error {
			if generator == nil {
				generator = gensort.At(uint64(number))
			}
			emit(next(generator), mr.None{})
			return nil
		}, nil
	}).WriteRaw()
	return nil
}

func teraValidate(p *mr.Plan) error {
	runs := mr.MapTask(mr.FixedRecords(p, gensort.RecordSize), func(t *mr.Task, records iter.Seq[mr.View], emit func(string, gensort.Summary)) error {
		var run gensort.Summary
		var start string
		for record := range records {
			if run.Records == 0 {
				start = fmt.Sprintf("%s, offset %d", t.Split().Path, t.Offset())
			}
			if run.Add(record); run.Disorders > 0 {
				return errDisorder
			}
		}
		emit(start, run)
		return nil
	})
	summaries, err := runs.Collect()
	if err != nil {
		return err
	}
	var all gensort.Summary
	for _, run := range summaries {
		if all.Append(run.Value); all.Disorders > 0 {
			return fmt.Errorf("%s: %w", run.Key, errDisorder)
		}
	}
	type line = mr.Pair[string, string]
	mr.Of(p, line{Key: "checksum", Value: all.Checksum()}, line{Key: "records", Value: fmt.Sprint(all.Records)}).WriteText()
	return nil
}

var errDisorder = errors.New("this key is less than the one before it")
