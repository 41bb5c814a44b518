// Command index lists, for each word, the files that hold it and how often.
package main

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/launcher"
)

func main() { launcher.Main(mr.NewJob("index", invert)) }

type occurrence struct{ Word, File string }

type posting struct {
	Count int `mr:"desc"`
	File  string
}

func invert(p *mr.Plan) error {
	occurrences := mr.Map(mr.Lines(p), func(t *mr.Task, line string, emit func(occurrence, int)) error {
		file := filepath.Base(t.Split().Path)
		for word := range mr.Words(strings.ToLower(line)) {
			emit(occurrence{word, file}, 1)
		}
		return nil
	})
	counts := occurrences.GroupByKey().Combine(mr.Sum).Pairs()
	postings := mr.Map(counts, func(_ *mr.Task, c mr.Pair[occurrence, int], emit func(string, posting)) error {
		emit(c.Key.Word, posting{c.Value, c.Key.File})
		return nil
	})
	mr.Reduce(postings.GroupByKey().SortValues(), func(_ *mr.Task, word string, all *mr.Values[posting], emit func(string, []posting)) error {
		emit(word, slices.Collect(all.All()))
		return nil
	}).WriteText()
	return nil
}
