// Package bench times whole runs of ringmr, beside its peers and beside each other.
package bench

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// Suite is a run of the benchmarks, from the top of a checkout.
type Suite struct {
	Races    []string `arg:"" optional:"" help:"What to run, by the headings in the manual. Default: the quick set."`
	All      bool     `help:"Run the whole set."`
	Runs     int      `default:"5" help:"Timed runs of each; at most 3 of Spark and Hadoop."`
	Scale    float64  `default:"1" help:"Multiplies the size of the inputs."`
	Dir      string   `default:"out/bench" type:"path" help:"Where inputs are kept and outputs written."`
	JSON     string   `default:"out/bench.json" type:"path" help:"Where the results go."`
	Doc      string   `default:"docs/performance.md" help:"The page whose tables they replace, if any."`
	Baseline string   `type:"existingfile" help:"Earlier results. It is an error to be slower than those, beyond the noise."`
}

// Run prints a Markdown table for each race.
func (s Suite) Run(out io.Writer) error {
	chosen, err := s.choose()
	if err != nil {
		return err
	}
	var baseline Results
	if s.Baseline != "" {
		err = baseline.read(s.Baseline)
	}
	if err := errors.Join(err, os.MkdirAll(s.Dir, 0o777)); err != nil {
		return err
	}
	results := Results{Version: resultsVersion, Machine: describeMachine()}
	for _, r := range chosen {
		result, err := s.run(r)
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		fmt.Fprintln(out, result.section())
		results.Races = append(results.Races, result)
		if err := errors.Join(results.write(s.JSON), results.updateDoc(s.Doc)); err != nil {
			return err
		}
	}
	return results.compare(baseline)
}

func (s Suite) choose() (chosen []race, err error) {
	if s.Runs < 1 || s.Scale <= 0 {
		return nil, errors.New("--runs and --scale must be above zero")
	}
	var names []string
	for _, r := range slices.Concat(rivalries(), settings(), shapes()) {
		if names = append(names, r.name); s.All || slices.Contains(s.Races, r.name) || r.quick && len(s.Races) == 0 {
			chosen = append(chosen, r)
		}
	}
	for _, name := range s.Races {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%q is none of %s", name, strings.Join(names, ", "))
		}
	}
	return chosen, nil
}
