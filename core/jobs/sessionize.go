package jobs

import (
	"bytes"
	"fmt"

	"github.com/ringmr/ringmr/core/mr"
)

type session struct{ First, Last, Events int64 }

func sessionize(p *mr.Plan) error {
	gap := mr.Arg[int64](p, "gap", 1800)
	if gap < 0 {
		return mr.BadArg("gap", "must not be negative")
	}
	events := mr.Map(mr.LineViews(p), parseEvent).GroupByKey().SortValues()
	mr.Reduce(events, func(_ *mr.Task, user mr.View, times *mr.Values[int64], emit func(mr.View, session)) error {
		var s session
		for at := range times.All() {
			// Unsigned, the pause between any two times is exact.
			if s.Events > 0 && uint64(at-s.Last) > uint64(gap) {
				emit(user, s)
				s.Events = 0
			}
			if s.Events == 0 {
				s.First = at
			}
			s.Last = at
			s.Events++
		}
		emit(user, s)
		return nil
	}).WriteText()
	return nil
}

func parseEvent(_ *mr.Task, line mr.View, emit func(mr.View, int64)) error {
	var fields [2]mr.View
	if mr.Fields(fields[:], line, '\t') == len(fields) && len(fields[0]) > 0 {
		if at, ok := mr.ParseInt(fields[1]); ok {
			emit(fields[0], at)
			return nil
		}
	}
	if len(bytes.TrimSpace(line)) == 0 {
		return nil
	}
	return mr.Malformed(fmt.Errorf("want user TAB unix-seconds TAB anything, not %.100q", []byte(line)))
}
