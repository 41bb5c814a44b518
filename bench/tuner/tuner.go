// Package tuner finds the settings with which a cluster shuffles and sorts fastest.
package tuner

import (
	"fmt"
	"slices"
	"time"
)

const (
	// A run takes about runTime, so that there can be many.
	runTime = 0.6
	// A value must save this share of the time, twice, to be kept.
	worthwhile = 0.03
	// Each value is tried so often, and those that win so often again.
	trials, confirmations = 3, 5
)

// Cluster is what is tuned.
type Cluster struct {
	Hosts, Threads int
	// Run runs Job with settings as for --set, and returns the seconds that its stages took.
	Run func(settings []string) (float64, error)
	// Note reports progress.
	Note func(format string, args ...any)
}

// Outcome is that of one kind of work.
type Outcome struct {
	Work string `json:"work"`
	// Keep has the settings that gain, as for --set. Before and After were measured anew once they had been chosen.
	Keep   []string `json:"keep"`
	Before float64  `json:"seconds_before,omitempty"`
	After  float64  `json:"seconds_after,omitempty"`
	// Untried has the keys for which no time was left.
	Untried []string `json:"untried,omitempty"`
}

type knob struct {
	key    string
	values []string
}

type work struct {
	name     string
	settings []string
	records  int64
	knobs    []knob
}

func (c Cluster) works() []work {
	const records = 1_000_000
	plain := work{"in memory", []string{fmt.Sprint("reducers=", c.Threads), fmt.Sprint("args.tasks=", 16*c.Threads)}, records * int64(c.Threads), []knob{
		{"tuning.chunk_size", []string{"4KiB", "16KiB", "64KiB"}}, {"tuning.radix_bits", []string{"9", "11", "15"}},
	}}
	if c.Hosts > 1 {
		plain.knobs = append([]knob{
			{"transport", []string{"quic", "tcp"}}, {"tuning.compression", []string{"never", "always"}}, {"tuning.fetches", []string{"1", "8"}},
		}, plain.knobs...)
	}
	tight := []string{"cpus=1", "memory=96MiB", fmt.Sprint("reducers=", c.Hosts), fmt.Sprint("args.tasks=", 8*c.Hosts)}
	return []work{
		plain,
		{"spilling", tight, records * int64(c.Hosts), []knob{{"tuning.spill_at", []string{"25", "75", "95"}}}},
		{"merging", append(slices.Clip(tight), "args.one_key=true"), records, []knob{{"tuning.merge_fan_in", []string{"4", "16"}}}},
	}
}

// Tune tries one key after another, and starts on no more after the given time.
func (c Cluster) Tune(limit time.Duration) (outcomes []Outcome, err error) {
	deadline := time.Now().Add(limit)
	var kept []string
	for i, w := range c.works() {
		if w.settings = slices.Concat(kept, w.settings); i == 0 {
			if w.records, err = c.fit(w); err != nil {
				return nil, err
			}
		}
		outcome, err := c.tune(w, deadline)
		if err != nil {
			return nil, err
		}
		outcomes, kept = append(outcomes, outcome), append(kept, outcome.Keep...)
	}
	return outcomes, nil
}

// fit returns the number of records that take runTime.
func (c Cluster) fit(w work) (int64, error) {
	w.records /= 4
	took, err := c.race(w, 2, nil)
	if err != nil {
		return 0, err
	}
	return int64(float64(w.records) * min(runTime/took[0], 16)), nil
}

func (c Cluster) tune(w work, deadline time.Time) (Outcome, error) {
	o := Outcome{Work: w.name, Keep: []string{}}
	for _, k := range w.knobs {
		if time.Now().After(deadline) {
			o.Untried = append(o.Untried, k.key)
			continue
		}
		c.Note("trying %s", k.key)
		choices := [][]string{o.Keep}
		for _, value := range k.values {
			choices = append(choices, append(slices.Clip(o.Keep), k.key+"="+value))
		}
		took, err := c.race(w, trials, choices...)
		if err != nil {
			return o, err
		}
		if best := slices.Index(took, slices.Min(took)); took[best] < (1-worthwhile)*took[0] {
			o.Keep = choices[best]
		}
		o.Before, o.After = took[0], took[0]
	}
	if len(o.Keep) == 0 {
		return o, nil
	}
	// The best of several noisy times flatters itself.
	took, err := c.race(w, confirmations, nil, o.Keep)
	if err != nil {
		return o, err
	}
	if o.Before, o.After = took[0], took[1]; o.After >= (1-worthwhile)*o.Before {
		o.Keep, o.After = []string{}, o.Before
	}
	return o, nil
}

// race runs some choices by turns, and returns the median time of each.
func (c Cluster) race(w work, rounds int, choices ...[]string) (medians []float64, err error) {
	times := make([][]float64, len(choices))
	for range rounds {
		for i, choice := range choices {
			took, err := c.Run(slices.Concat(w.settings, choice, []string{"job=" + Job.Name, fmt.Sprint("args.records=", w.records)}))
			if err != nil {
				return nil, err
			}
			times[i] = append(times[i], took)
		}
	}
	for _, all := range times {
		medians = append(medians, slices.Sorted(slices.Values(all))[(rounds-1)/2])
	}
	return medians, nil
}
