package mr_test

import (
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/core/mr/mrtest"
)

func randomPairs(seed uint64, n int) (text string, all []mr.Pair[string, int]) {
	r := rand.New(rand.NewPCG(seed, 0))
	for range n {
		pair := mr.Pair[string, int]{Key: fmt.Sprint("k", r.IntN(n/2)), Value: r.IntN(5) - 2}
		text, all = text+fmt.Sprintln(pair.Key, pair.Value), append(all, pair)
	}
	return text, all
}

func TestJoinsAndSetsAgreeWithNestedLoops(t *testing.T) {
	leftText, left := randomPairs(1, 80)
	rightText, right := randomPairs(2, 60)
	want := map[string][]string{}
	add := func(dir string, fields ...any) { want[dir] = append(want[dir], fmt.Sprintln(fields...)) }
	lacks := func(side []mr.Pair[string, int], key string) bool {
		return !slices.ContainsFunc(side, func(p mr.Pair[string, int]) bool { return p.Key == key })
	}
	for _, l := range left {
		for _, r := range right {
			if l.Key == r.Key {
				add("inner", l.Key, l.Value, r.Value)
				add("broadcast", l.Key, l.Value, r.Value)
				add("outer", l.Key, true, l.Value, true, r.Value)
			}
		}
		if add("distinct", l.Key, l.Value); lacks(right, l.Key) {
			add("outer", l.Key, true, l.Value, false, 0)
		}
	}
	for _, r := range right {
		if add("distinct", r.Key, r.Value); lacks(left, r.Key) {
			add("outer", r.Key, false, 0, true, r.Value)
		}
	}
	want["distinct"] = slices.Compact(slices.Sorted(slices.Values(want["distinct"])))
	slices.SortStableFunc(left, func(a, b mr.Pair[string, int]) int { return b.Value - a.Value })
	for _, l := range left[:20] {
		add("top", l.Key, l.Value)
	}
	got := mrtest.Check(t, func(p *mr.Plan) error {
		l, r := pairs(p, "left"), pairs(p, "right").Cache()
		writeAs("inner", mr.Join(l, r))
		writeAs("broadcast", mr.BroadcastJoin(l, r))
		writeAs("outer", mr.OuterJoin(l, r))
		writeAs("distinct", mr.Distinct(l.Union(r)))
		writeAs("top", mr.Top(l, 20, func(_ string, n int) int { return n }))
		return nil
	}, mrtest.Setup{Inputs: map[string]string{"left": leftText, "right": rightText}, Separator: " "})
	if len(got.Files) != len(want) {
		t.Errorf("got %v", got.Files)
	}
	for name, text := range got.Files {
		if !slices.Equal(slices.Sorted(strings.Lines(text)), slices.Sorted(slices.Values(want[path.Dir(name)]))) {
			t.Errorf("%s is wrong:\n%s", name, text)
		}
	}
}

func writeAs[K, V any](name string, d mr.Pairs[K, V]) { d.Write(mr.Output[K, V]{Name: name}) }

func TestWhatIsNotAViewMayBeKept(t *testing.T) {
	text, all := randomPairs(3, 3000)
	got := mrtest.Check(t, func(p *mr.Plan) error {
		bytesOf := mr.Map(mr.LineViews(p), func(_ *mr.Task, line mr.View, emit func([]byte, []byte)) error {
			emit(line[:1], line)
			return nil
		})
		mr.Reduce(bytesOf.GroupByKey(), func(_ *mr.Task, _ []byte, values *mr.Values[[]byte], emit func([]byte, mr.None)) error {
			for _, line := range slices.Collect(values.All()) {
				emit(line, mr.None{})
			}
			return nil
		}).WriteText()
		return nil
	}, mrtest.Setup{Input: text})
	if got.Text() != text || got.Counters["input_records"] != int64(len(all)) {
		t.Error("the lines changed")
	}
}

func TestMistakesAreExplained(t *testing.T) {
	reduce := func(fn mr.ReduceFunc[string, int, string, int]) func(*mr.Plan) {
		return func(p *mr.Plan) { mr.Reduce(pairs(p).GroupByKey(), fn).WriteText() }
	}
	for want, build := range map[string]func(*mr.Plan){
		`the partitioner sent key "a" to part 1, but the parts are 0 to 0`: func(p *mr.Plan) {
			pairs(p).GroupByKey().PartitionBy(func(string, int) int { return 1 }).Pairs().WriteText()
		},
		"map[int]int cannot be a key or a value": func(p *mr.Plan) { mr.Of(p, mr.Pair[int, map[int]int]{}).GroupByKey().Pairs().WriteText() },
		"they cannot hold a View": func(p *mr.Plan) {
			mr.Of[int, mr.View](p).GroupByKey().Combine(func(a, _ mr.View) mr.View { return a }).Pairs().WriteText()
		},
		"both combined and sorted":                func(p *mr.Plan) { pairs(p).GroupByKey().SortValues().Combine(mr.Sum).Pairs().WriteText() },
		"two outputs have the name":               func(p *mr.Plan) { pairs(p).WriteText(); pairs(p).WriteText() },
		"inputs.absent: the job reads this input": func(p *mr.Plan) { pairs(p, "absent").WriteText() },
		`key "a": panic: boom`:                    reduce(func(*mr.Task, string, *mr.Values[int], func(string, int)) error { panic("boom") }),
		"can be read only once": reduce(func(_ *mr.Task, key string, values *mr.Values[int], emit func(string, int)) error {
			emit(key, len(slices.Collect(values.All()))+len(slices.Collect(values.All())))
			return nil
		}),
		"input, offset 4: EOF": func(p *mr.Plan) {
			mr.MapTask(mr.Lines(p), func(_ *mr.Task, lines iter.Seq[string], _ func(int, int)) error {
				for line := range lines {
					if line == "b 2" {
						return io.EOF
					}
				}
				return nil
			}).WriteText()
		},
		"the job does nothing": func(p *mr.Plan) { pairs(p) },
		"only the driver can Collect": func(p *mr.Plan) {
			mr.Map(mr.Lines(p), func(*mr.Task, string, func(int, int)) error { _, err := pairs(p).Collect(); return err }).WriteText()
		},
		"side data was used after its release": func(p *mr.Plan) {
			side := mr.Broadcast(pairs(p), func([]mr.Pair[string, int]) int { return 0 })
			side.Release()
			mr.Map(pairs(p), func(t *mr.Task, _ mr.Pair[string, int], _ func(int, int)) error { side.Get(t); return nil }).WriteText()
		},
	} {
		_, err := mrtest.Run(func(p *mr.Plan) error { build(p); return nil }, mrtest.Setup{Input: "a 1\nb 2\nc 3\n"})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// ledger is an output format that writes somewhere else.
type ledger struct {
	rows    map[string]int // by attempt
	attempt string
	calls   *[]string
}

func (l ledger) Check() error { *l.calls = append(*l.calls, "check"); return nil }
func (l ledger) Abort() error { *l.calls = append(*l.calls, "abort"); return nil }
func (l ledger) Close() error { return nil }

func (l ledger) Open(t *mr.Task, _ *mr.Part) (mr.Writer[string, int], error) {
	l.attempt = t.Attempt()
	return l, nil
}

func (l ledger) Write(_ string, n int) error { l.rows[l.attempt] += n; return nil }

func (l ledger) Commit(attempts []string) error {
	total := 0
	for _, attempt := range attempts {
		total += l.rows[attempt]
	}
	*l.calls = append(*l.calls, fmt.Sprint("commit ", total, " in ", len(attempts)))
	return nil
}

func TestCommitterHearsHowTheJobEnded(t *testing.T) {
	for input, want := range map[string]string{"a 1\nb 2\n": "[check commit 3 in 2]", "a 1\nb x\n": "[check abort]"} {
		format := ledger{rows: map[string]int{}, calls: new([]string)}
		_, _ = mrtest.Run(func(p *mr.Plan) error {
			pairs(p).GroupByKey().Pairs().Write(mr.Output[string, int]{Format: format})
			return nil
		}, mrtest.Setup{Input: input, Reducers: 2})
		if got := fmt.Sprint(*format.calls); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
