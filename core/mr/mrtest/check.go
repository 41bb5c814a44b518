package mrtest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ringmr/ringmr/core/codec"
	"github.com/ringmr/ringmr/core/mr"
)

// trial is a way to run a job that must not change its result.
type trial struct {
	blame  string
	change func(*Setup)
	// reorders means that lines may come in another order.
	reorders bool
}

const badCombiner = "a combiner must be associative and commutative, and a reducer must not count on it: combining in other steps"

var trials = []trial{
	{blame: "the job depends on the clock, random numbers or the order of a map: running it again", change: func(*Setup) {}},
	{blame: "a View is kept too long (string(view) makes a copy): overwriting stale ones", change: func(s *Setup) { s.lending = codec.Poisoned }},
	{blame: badCombiner, change: func(s *Setup) { s.CombineEvery = 1 }},
	{blame: badCombiner, change: func(s *Setup) { s.CombineEvery = 2 }},
	{blame: badCombiner, change: func(s *Setup) { s.CombineEvery = 5 }},
	{blame: "the job depends on where tasks begin: splitting the input", change: splitFinely},
	{blame: "the driver must build the same plan on every host, and tasks must not change what they capture: using two hosts", change: func(s *Setup) { splitFinely(s); s.twoHosts = true }},
	{blame: badCombiner + " while spilling", change: func(s *Setup) { splitFinely(s); s.Spill, s.CombineEvery = true, 3 }},
	{blame: "the job depends on its parts (if it should, set Reducers): using three", change: func(s *Setup) { s.defaultParts = 3 }, reorders: true},
}

func splitFinely(s *Setup) {
	const tasks = 50
	size := len(s.Input)
	for _, text := range s.Inputs {
		size += len(text)
	}
	s.SplitSize = cmp.Or(s.SplitSize, int64(size/tasks+1))
}

// Check runs a driver and returns its result. It also runs it in all the ways
// that a cluster might, with other splits, parts, hosts, spills and combining, and with
// stale Views overwritten. If any fails or gives another output, so does the test.
func Check(tb testing.TB, driver func(*mr.Plan) error, setup Setup) Result {
	tb.Helper()
	setup.lending = codec.Copied
	want, err := Run(driver, setup)
	if err != nil {
		tb.Fatalf("the job failed: %v", err)
	}
	for _, trial := range trials {
		changed := setup
		trial.change(&changed)
		got, err := Run(driver, changed)
		if err != nil {
			tb.Fatalf("%s made the job fail: %v", trial.blame, err)
		}
		if difference := compare(lines(want, trial.reorders), lines(got, trial.reorders), setup.Tolerance); difference != "" {
			tb.Fatalf("%s changed %s", trial.blame, difference)
		}
	}
	return want
}

var partNumber = regexp.MustCompile(`(.)-\d{5,}`)

// lines joins the files that differ only in their number.
func lines(r Result, anyOrder bool) map[string][]string {
	joined := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		kind := partNumber.ReplaceAllString(name, "$1-*")
		joined[kind] = append(joined[kind], r.Files[name])
	}
	for kind, files := range joined {
		text := strings.Join(files, "")
		joined[kind] = slices.Collect(strings.Lines(text))
		if anyOrder && (!utf8.ValidString(text) || !strings.HasSuffix(text, "\n")) {
			// Records that are not lines cannot be told apart, but their bytes can be counted.
			joined[kind] = []string{string(slices.Sorted(slices.Values([]byte(text))))}
		} else if anyOrder {
			slices.Sort(joined[kind])
		}
	}
	return joined
}

func compare(want, got map[string][]string, tolerance float64) (difference string) {
	kinds := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(got))
	slices.Sort(kinds)
	for _, kind := range slices.Compact(kinds) {
		a, b := slices.Concat(want[kind], []string{""}), slices.Concat(got[kind], []string{""})
		for i := range min(len(a), len(b)) {
			if !Near(a[i], b[i], tolerance) {
				return fmt.Sprintf("line %d of %s from %.200q to %.200q", i+1, kind, a[i], b[i])
			}
		}
	}
	return ""
}

var number = regexp.MustCompile(`-?\d+(\.\d+)?(e[-+]\d+)?`)

// Near reports whether two texts are equal, but for numbers that differ by a
// relative tolerance at most.
func Near(a, b string, tolerance float64) bool {
	if a == b || tolerance == 0 || !slices.Equal(number.Split(a, -1), number.Split(b, -1)) {
		return a == b
	}
	return slices.EqualFunc(number.FindAllString(a, -1), number.FindAllString(b, -1), func(a, b string) bool {
		x, _ := strconv.ParseFloat(a, 64)
		y, _ := strconv.ParseFloat(b, 64)
		return math.Abs(x-y) <= tolerance*max(math.Abs(x), math.Abs(y))
	})
}
