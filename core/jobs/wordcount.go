package jobs

import (
	"unicode"
	"unicode/utf8"

	"github.com/ringmr/ringmr/core/mr"
)

func wordCount(p *mr.Plan) error {
	words := mr.Map(mr.LineViews(p), func(_ *mr.Task, line mr.View, emit func(mr.View, int64)) error {
		for word := range mr.Words(line) {
			emit(word, 1)
		}
		return nil
	})
	counts := words.GroupByKey().Combine(mr.Sum)
	if parts := p.Reducers(2); mr.Arg(p, "by_case", false) && parts > 0 {
		if parts < 2 {
			return mr.BadArg("by_case", "needs two parts, but `reducers` is 1")
		}
		counts = counts.Parts(parts).PartitionBy(capitalsFirst)
	}
	counts.Pairs().WriteText()
	return nil
}

func capitalsFirst(word mr.View, _ int) int {
	if initial, _ := utf8.DecodeRune(word); unicode.IsUpper(initial) || unicode.IsTitle(initial) {
		return 0
	}
	return 1
}
