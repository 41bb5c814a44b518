package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const resultsVersion = 1

// Results is what the suite's JSON holds.
type Results struct {
	Version int     `json:"version"`
	Machine string  `json:"machine"`
	Scale   float64 `json:"scale"`
	Races   []Race  `json:"races"`
}

// Race is the result of one.
type Race struct {
	Name    string   `json:"name"`
	About   string   `json:"about"`
	Entries []Timing `json:"entries"`
}

// Timing is the result of an entry.
type Timing struct {
	Name string `json:"name"`
	// Bytes is the size of the plain input, and Records how many ringmr's mappers emitted.
	Bytes   int64     `json:"bytes"`
	Records int64     `json:"records,omitempty"`
	Seconds []float64 `json:"seconds"`
	Peak    uint64    `json:"peak_memory"`
	LinkUse []float64 `json:"link_use,omitempty"`
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func describeMachine() string {
	var system unix.Sysinfo_t
	_ = unix.Sysinfo(&system) // it cannot fail
	proc, _ := procfs.NewDefaultFS()
	model := runtime.GOARCH
	if cpus, _ := proc.CPUInfo(); len(cpus) > 0 && cpus[0].ModelName != "" {
		model = cpus[0].ModelName
	}
	return fmt.Sprintf("%d cores of %s, %s of memory, %s", runtime.NumCPU(), model, humanize.Bytes(system.Totalram), runtime.Version())
}

func (r *Results) read(path string) error {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, r)
	}
	if err == nil && r.Version != resultsVersion {
		err = errors.New("it holds no results that this version can read")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (r *Results) write(path string) error {
	if path == "" {
		return nil
	}
	text, err := json.MarshalIndent(r, "", "  ")
	return errors.Join(err, os.WriteFile(path, append(text, '\n'), 0o666))
}

// compare finds the entries whose quickest run is slower than their slowest was.
func (r *Results) compare(baseline Results) (err error) {
	const noise = 1.05
	before := map[string][]float64{}
	key := func(race Race, t Timing) string {
		return fmt.Sprintf("%s: %s on %s", race.Name, t.Name, humanize.Bytes(uint64(t.Bytes)))
	}
	for _, race := range baseline.Races {
		for _, t := range race.Entries {
			before[key(race, t)] = t.Seconds
		}
	}
	for _, race := range r.Races {
		for _, t := range race.Entries {
			// Only ringmr's entries count records.
			if old := before[key(race, t)]; len(old) > 0 && t.Records > 0 {
				if slices.Min(t.Seconds) > noise*slices.Max(old) {
					err = errors.Join(err, fmt.Errorf("regression in %s: %.3f s, and was %.3f s", key(race, t), median(t.Seconds), median(old)))
				}
			}
		}
	}
	return err
}

// section is the race's heading and table, with those columns that tell its entries apart.
func (r Race) section() string {
	first := r.Entries[0]
	ratio := func(t Timing, per, firstPer int64) string {
		return fmt.Sprintf("%.2f", median(t.Seconds)/float64(per)/(median(first.Seconds)/float64(firstPer)))
	}
	differ := func(value func(Timing) int64) bool {
		return slices.ContainsFunc(r.Entries, func(t Timing) bool { return value(t) != 0 && value(t) != value(first) })
	}
	digits := 2
	if median(first.Seconds) < 0.1 {
		digits = 3
	}
	sizes := differ(func(t Timing) int64 { return t.Bytes })
	lines := make([]string, len(r.Entries)+2)
	column := func(shown bool, heading string, cell func(Timing) string) {
		if shown {
			lines[0], lines[1] = lines[0]+"| "+heading+" ", lines[1]+"|--:"
			for i, t := range r.Entries {
				lines[i+2] += "| " + cell(t) + " "
			}
		}
	}
	column(true, "", func(t Timing) string { return t.Name })
	column(sizes, "input", func(t Timing) string { return humanize.Bytes(uint64(t.Bytes)) })
	column(true, "median s", func(t Timing) string { return fmt.Sprintf("%.*f", digits, median(t.Seconds)) })
	column(true, "range s", func(t Timing) string {
		return fmt.Sprintf("%.*f–%.*f", digits, slices.Min(t.Seconds), digits, slices.Max(t.Seconds))
	})
	column(true, map[bool]string{false: "ratio", true: "per byte"}[sizes], func(t Timing) string { return ratio(t, t.Bytes, first.Bytes) })
	column(!sizes && differ(func(t Timing) int64 { return t.Records }), "per record", func(t Timing) string { return ratio(t, t.Records, first.Records) })
	column(first.LinkUse != nil, "of the links' rate", func(t Timing) string { return fmt.Sprintf("%.0f%%", 100*median(t.LinkUse)) })
	column(first.Peak > 0, "peak memory", func(t Timing) string { return strings.TrimPrefix(humanize.Bytes(t.Peak), "0 B") })
	lines[1] = strings.Replace(lines[1], "--:", "---", 1)
	return fmt.Sprintf("### %s\n\n%s Runs: %d.\n\n%s|\n", r.Name, r.About, len(first.Seconds), strings.Join(lines, "|\n"))
}

// updateDoc replaces the line that names the machine, and each race's section up to the end of its table.
func (r *Results) updateDoc(path string) error {
	if path == "" {
		return nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text = regexp.MustCompile(`(?m)^Machine: .*`).ReplaceAllLiteral(text, []byte("Machine: "+r.Machine+"."))
	for _, race := range r.Races {
		if old := regexp.MustCompile(`(?m)^### ` + race.Name + `\n(\n.*\n\n(\|.*\n)+)?`); old.Match(text) {
			text = old.ReplaceAllLiteral(text, []byte(race.section()))
		} else {
			text = append(text, "\n"+race.section()...)
		}
	}
	return os.WriteFile(path, text, 0o666)
}
