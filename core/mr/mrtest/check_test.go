package mrtest

import (
	"fmt"
	"iter"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ringmr/ringmr/core/mr"
)

// witness records why a test would fail.
type witness struct {
	testing.TB
	complaint string
}

func (w *witness) Fatalf(format string, args ...any) {
	w.complaint = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func lengths(p *mr.Plan) mr.Groups[int, float64] {
	return mr.Map(mr.Lines(p), func(_ *mr.Task, line string, emit func(int, float64)) error {
		emit(len(line)%2, float64(len(line))/10)
		return nil
	}).GroupByKey()
}

func TestCheckExposes(t *testing.T) {
	combining := func(fn func(a, b float64) float64) func(*mr.Plan) {
		return func(p *mr.Plan) { lengths(p).Combine(fn).Pairs().WriteText() }
	}
	for name, c := range map[string]struct {
		build func(*mr.Plan)
		want  string
	}{
		"nothing in a sum": {combining(mr.Sum), ""},
		"a mean of means":  {combining(func(a, b float64) float64 { return (a + b) / 2 }), "associative and commutative"},
		"first wins":       {combining(func(a, _ float64) float64 { return a }), "associative and commutative"},
		"a reducer that counts combined values": {func(p *mr.Plan) {
			mr.Reduce(lengths(p).Combine(mr.Sum), func(_ *mr.Task, key int, values *mr.Values[float64], emit func(int, int)) error {
				emit(key, len(slices.Collect(values.All())))
				return nil
			}).WriteText()
		}, "must not count on it"},
		"a kept View": {func(p *mr.Plan) {
			var previous mr.View
			mr.Map(mr.LineViews(p), func(_ *mr.Task, line mr.View, emit func(mr.View, mr.View)) error {
				emit(previous, line)
				previous = line
				return nil
			}).WriteText()
		}, "a View is kept too long"},
		"numbering lines": {func(p *mr.Plan) {
			mr.MapTask(mr.Lines(p), func(_ *mr.Task, lines iter.Seq[string], emit func(int, string)) error {
				for i, line := range slices.Collect(lines) {
					emit(i, line)
				}
				return nil
			}).WriteText()
		}, "depends on where tasks begin"},
		"a captured count": {func(p *mr.Plan) {
			seen := 0
			mr.Map(mr.Lines(p), func(_ *mr.Task, line string, emit func(string, int)) error {
				seen++
				emit(line, seen)
				return nil
			}).WriteText()
		}, "must not change what they capture"},
		"the clock": {func(p *mr.Plan) { mr.Of(p, mr.Pair[int, time.Time]{Value: time.Now()}).WriteText() }, "depends on the clock"},
		"counting keys": {func(p *mr.Plan) {
			mr.MapTask(lengths(p).Pairs(), func(_ *mr.Task, all iter.Seq[mr.Pair[int, float64]], emit func(int, mr.None)) error {
				emit(len(slices.Collect(all)), mr.None{})
				return nil
			}).WriteText()
		}, "depends on its parts"},
	} {
		w := &witness{TB: t}
		var checking sync.WaitGroup
		checking.Go(func() {
			Check(w, func(p *mr.Plan) error { c.build(p); return nil }, Setup{Input: "a\nbbb\ncc\nddddddd\neeeeeeeee\nffff\ng\n", Tolerance: 1e-9})
		})
		if checking.Wait(); !strings.Contains(w.complaint, c.want) || (c.want == "") != (w.complaint == "") {
			t.Errorf("%s: got %q", name, w.complaint)
		}
	}
}

func TestSpillIsReallyForced(t *testing.T) {
	result, err := Run(func(p *mr.Plan) error { lengths(p).Pairs().WriteText(); return nil }, Setup{Input: strings.Repeat("a\n", 9), SplitSize: 2, Spill: true})
	if c := result.Counters; err != nil || c["spills"] == 0 || c["interim_merges"] == 0 || c["output_records"] != 9 {
		t.Errorf("got %v, %v", c, err)
	}
}
