// Package bench times whole runs of ringmr, beside its peers and beside each other.
package bench

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Suite is a run of the benchmarks, from the top of a checkout.
type Suite struct {
	Races    []string `arg:"" optional:"" help:"What to run, by the headings in the manual. Default: the quick set."`
	All      bool     `help:"Run the whole set."`
	Runs     int      `default:"5" help:"Timed runs of each; at most 3 in slow tables."`
	Scale    float64  `default:"1" help:"Multiplies the size of the inputs. Unless it is 1, the page is left alone."`
	Dir      string   `default:"out/bench" type:"path" help:"Where inputs are kept and outputs written."`
	JSON     string   `default:"out/bench.json" help:"Where the results go, if anywhere."`
	Doc      string   `default:"docs/performance.md" help:"The page whose tables they replace, if any."`
	Baseline string   `type:"existingfile" help:"Earlier results. It is an error to be slower than those, beyond the noise."`
}

// Run prints a Markdown table for each race.
func (s Suite) Run(out io.Writer) error {
	chosen, err := s.choose()
	if err != nil {
		return err
	}
	baseline, err := s.readBaseline(chosen)
	if err := errors.Join(err, os.MkdirAll(s.Dir, 0o777), os.MkdirAll(filepath.Dir(s.JSON), 0o777)); err != nil {
		return err
	}
	if s.Scale != 1 {
		s.Doc = ""
	} else if _, err := os.Stat(cmp.Or(s.Doc, ".")); err != nil {
		return err
	}
	results := Results{Version: resultsVersion, Machine: describeMachine(), Scale: s.Scale}
	for _, r := range chosen {
		if s.Scale != 1 {
			r.about += fmt.Sprintf(" Sizes are multiplied by %g.", s.Scale)
		}
		result, err := s.run(r)
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		fmt.Fprintln(out, result.section())
		results.Races = append(results.Races, result)
		if err = results.write(s.JSON); err == nil && results.compare(baseline) == nil {
			err = results.updateDoc(s.Doc)
		}
		if err != nil {
			return err
		}
	}
	if err = results.compare(baseline); err == nil && s.Doc != "" {
		fmt.Fprintln(out, "These tables are now in", s.Doc)
	}
	return err
}

func (s Suite) readBaseline(chosen []race) (baseline Results, err error) {
	if s.Baseline == "" {
		return baseline, nil
	}
	if err := baseline.read(s.Baseline); err != nil {
		return baseline, err
	}
	old, _ := os.Stat(s.Baseline)
	if target, _ := os.Stat(s.JSON); os.SameFile(old, target) {
		return baseline, errors.New("the results would replace the baseline; name another file with --json")
	}
	for _, r := range chosen {
		if baseline.Scale == s.Scale && slices.ContainsFunc(baseline.Races, func(old Race) bool { return old.Name == r.name }) {
			return baseline, nil
		}
	}
	return baseline, errors.New("the baseline has none of these races at this scale")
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
