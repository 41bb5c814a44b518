package bench

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func timed(ours, theirs []float64) *Results {
	return &Results{Version: resultsVersion, Machine: "new", Scale: 1, Races: []Race{{Name: "sort", About: "Lines.", Entries: []Timing{
		{Name: "ringmr", Bytes: 1e9, Records: 10, Seconds: ours}, {Name: "peer", Bytes: 1e9, Seconds: theirs},
	}}}}
}

func TestOnlyOurRegressionsBeyondTheNoiseCount(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bench.json")
	var baseline Results
	if err := errors.Join(timed([]float64{1, 2, 1.5}, []float64{3}).write(path), baseline.read(path)); err != nil {
		t.Fatal(err)
	}
	if err := timed([]float64{2.05, 9, 9}, []float64{30}).compare(baseline); err != nil {
		t.Error(err)
	}
	if err := timed([]float64{2.2, 2.3, 2.4}, []float64{3}).compare(baseline); err == nil || !strings.Contains(err.Error(), "ringmr on 1.0 GB: 2.300 s, and was 1.500 s") {
		t.Errorf("a regression gave %v", err)
	}
	for want, s := range map[string]Suite{
		"replace the baseline": {Races: []string{"sort"}, Scale: 1, JSON: path}, "none of these races": {Races: []string{"kmers"}, Scale: 1}, "at this scale": {Races: []string{"sort"}, Scale: 0.01},
	} {
		s.Runs, s.Baseline, s.Dir = 1, path, t.TempDir()
		if err := s.Run(io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestOnlyTheRacesTablesAreReplaced(t *testing.T) {
	const rest = "\nA remark.\n\n### sort-growth\n\nOther.\n\n| kept |\n"
	path := filepath.Join(t.TempDir(), "page.md")
	err := os.WriteFile(path, []byte("Machine: old.\n\n### sort\n\nOld.\n\n| old |\n|---|\n"+rest), 0o600)
	if err := errors.Join(err, timed([]float64{3, 1, 2}, []float64{5, 5, 6}).updateDoc(path)); err != nil {
		t.Fatal(err)
	}
	const want = `Machine: new.

### sort

Lines. Runs: 3.

|  | median s | range s | ratio |
|---|--:|--:|--:|
| ringmr | 2.00 | 1.00–3.00 | 1.00 |
| peer | 5.00 | 5.00–6.00 | 2.50 |
` + rest
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}
