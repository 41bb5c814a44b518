package jobs

import (
	"bytes"
	"regexp"

	"github.com/ringmr/ringmr/core/mr"
)

func grep(p *mr.Plan) error {
	text, invert, count := mr.Arg(p, "pattern", ""), mr.Arg(p, "invert", false), mr.Arg(p, "count", false)
	pattern, err := regexp.Compile(text)
	switch {
	case err != nil:
		return mr.BadArg("pattern", err.Error())
	case text == "":
		return mr.BadArg("pattern", "this job needs one, a regular expression")
	case count && invert:
		return mr.BadArg("invert", "leaves no matches to count")
	case count:
		countMatches(p, pattern)
		return nil
	}
	matches := pattern.Match
	if literal := []byte(text); regexp.QuoteMeta(text) == text {
		matches = func(line []byte) bool { return bytes.Contains(line, literal) }
	}
	mr.Map(mr.LineViews(p), func(_ *mr.Task, line mr.View, emit func(mr.View, mr.None)) error {
		if matches(line) != invert {
			emit(line, mr.None{})
		}
		return nil
	}).WriteText()
	return nil
}

// countMatches writes each match after its count, the most frequent first.
func countMatches(p *mr.Plan, pattern *regexp.Regexp) {
	matches := mr.Map(mr.LineViews(p), func(_ *mr.Task, line mr.View, emit func(mr.View, int64)) error {
		for _, match := range pattern.FindAll(line, -1) {
			if len(match) > 0 {
				emit(match, 1)
			}
		}
		return nil
	})
	counts := matches.GroupByKey().Combine(mr.Sum).Pairs()
	mr.Map(counts, func(_ *mr.Task, c mr.Pair[mr.View, int64], emit func(mr.Desc[int64], mr.View)) error {
		emit(mr.Desc[int64]{Value: c.Value}, c.Key)
		return nil
	}).GroupByKey().SortValues().TotalOrder().Pairs().WriteText()
}
