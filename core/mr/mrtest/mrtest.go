// Package mrtest runs jobs within a test, on literals, through the real engine.
//
//	func TestWords(t *testing.T) {
//		got := mrtest.Check(t, countWords, mrtest.Setup{Input: "to be or not to be"}).Text()
//		if want := "be\t2\nnot\t1\nor\t1\nto\t2\n"; got != want {
//			t.Errorf("got %q, want %q", got, want)
//		}
//	}
package mrtest

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/ringmr/ringmr/core/codec"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/core/task"
)

// Setup stands for job.toml, and can force the engine down its rarer paths.
type Setup struct {
	// Input is the content of `input`, and Inputs that of each entry in [inputs].
	Input  string
	Inputs map[string]string
	Args   map[string]string
	// These are the keys of the same names.
	Format, Header, Delimiter, Separator string
	MaxSkippedRecords                    int64
	// Reducers is the number of parts, or one if zero. MapOnly is `reducers = 0`.
	Reducers int
	MapOnly  bool

	// SplitSize, unless zero, is how many bytes of input a task reads.
	SplitSize int64
	// Spill sends all map output through scratch files, and sorts through merges.
	Spill bool
	// CombineEvery, unless zero, combines so many records at a time, with the
	// combiner's arguments swapped, and then combines the results.
	CombineEvery int

	// Tolerance is the relative difference up to which [Check] takes two numbers
	// in the output for equal. Sums of floats need one, such as 1e-9.
	Tolerance float64

	lending      codec.Lending
	defaultParts int
	twoHosts     bool
}

// Result is what a job gave.
type Result struct {
	// Files has the output by name, such as "part-r-00000" or "errors/part-m-00000".
	Files map[string]string
	// Counters are as `--json` prints them.
	Counters map[string]int64
	// Log has the lines that the driver and the tasks logged.
	Log []string
}

// Text returns all the files, joined in the order of their names.
func (r Result) Text() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		text.WriteString(r.Files[name])
	}
	return text.String()
}

// Run runs a driver once, on one thread.
func Run(driver func(*mr.Plan) error, setup Setup) (Result, error) {
	e, err := newEngine(setup)
	if err != nil {
		return Result{}, err
	}
	defer e.runner.Close()
	dir, err := os.Getwd()
	if err != nil {
		return Result{}, err
	}
	job, settings := mr.NewJob("test", driver), task.Settings{
		Run: "test", Dir: dir, Args: setup.Args, Inputs: slices.Collect(maps.Keys(e.context.Inputs)),
		Reducers: setup.Reducers, ReducersSet: setup.Reducers > 0 || setup.MapOnly, DefaultParts: max(setup.defaultParts, 1),
		Format:     input.Format{Kind: input.Kind(setup.Format), Header: setup.Header, Delimiter: setup.Delimiter},
		MaxSkipped: setup.MaxSkippedRecords, Separator: cmp.Or(setup.Separator, "\t"),
		Checks: task.Checks{Lending: setup.lending, CombineEvery: setup.CombineEvery},
	}
	if setup.twoHosts {
		e.other = newReplay(job, settings)
		defer e.other.stop()
	}
	err = job.Drive(settings, driverSide{e})
	return e.result, err
}
