// Command wordcount counts words into two files: those with a capital initial, and the rest.
package main

import (
	"unicode"
	"unicode/utf8"

	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/launcher"
)

func main() { launcher.Main(mr.NewJob("wordcount", countByCase)) }

func countByCase(p *mr.Plan) error {
	words := mr.Map(mr.Lines(p), func(_ *mr.Task, line string, emit func(string, int)) error {
		for word := range mr.Words(line) {
			emit(word, 1)
		}
		return nil
	})
	words.GroupByKey().Combine(mr.Sum).Parts(2).PartitionBy(capitalsFirst).Pairs().WriteText()
	return nil
}

func capitalsFirst(word string, _ int) int {
	if initial, _ := utf8.DecodeRuneInString(word); unicode.IsUpper(initial) {
		return 0
	}
	return 1
}
