package story

import (
	"strings"
	"testing"

	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/counter"
)

func TestFindings(t *testing.T) {
	attempts := func(slow float64) (all []Attempt) {
		for i := range 6 {
			all = append(all, Attempt{Stage: 1, Host: i % 3, End: []float64{1, 1, slow}[i%3]})
		}
		return all
	}
	for want, spoil := range map[string]func(*Story){
		"": func(*Story) {},
		"slow host: in map, tasks on c took 9 times":                                   func(s *Story) { s.Attempts = attempts(9) },
		"skew: partition 1 of map holds 9.0 MB, 9.0 times the median, with no hot key": func(s *Story) { s.Stages[0].Parts[1] = 9e6 },
		"idle combiner":             func(s *Story) { s.Stages[0].Counters[counter.CombinerInput] = 1e5 },
		"all 900 MB of a.gz":        func(s *Story) { s.Stages[0].Unsplit, s.Stages[0].UnsplitBytes = "a.gz", 9e8 },
		`With memory = "960MiB"`:    func(s *Story) { s.Counters[counter.Spills] = 1 },
		"disk: threads waited":      func(s *Story) { s.Counters[counter.DiskWait] = 40e6 },
		"network: threads waited":   func(s *Story) { s.Counters[counter.NetworkWait] = 40e6 },
		"idle: threads had no task": func(s *Story) { s.Stages[0].Busy = 20 },
	} {
		s := &Story{
			Counters: counter.Set{}, Hosts: []Host{{Name: "a", CPUs: 1}, {Name: "b", CPUs: 1}, {Name: "c", CPUs: 1}}, Attempts: attempts(1.5),
			Stages: []Stage{{
				ID: 1, Name: "map", End: 20, Busy: 55, Records: 1e5, Parts: []int64{1e6, 1.3e6, 1e6},
				Counters: counter.Set{counter.InputBytes: 1e9, counter.ShuffleBytes: 1e9, counter.ShuffleRecords: 1e5},
			}},
		}
		spoil(s)
		if s.Diagnose(); len(s.Findings) != min(len(want), 1) || !strings.Contains(strings.Join(s.Findings, ""), want) {
			t.Errorf("want %q, got %q", want, s.Findings)
		}
	}
}

// Every later release must read this.
func TestVersion1(t *testing.T) {
	s, err := Read(testbed.Write(t, t.TempDir(), "_events", `{"version":1,"job":"j","state":"failed","hosts":[{"name":"a","fetched":{"a":5}}],
		"stages":[{"id":1,"parts":[5],"hot_keys":[{"key":"k","part":0,"records":3}]}],"attempts":[{"s":1,"t":2,"h":0,"l":3,"a":0.5,"z":1.5,"b":9,"x":"failed","e":"boom"}]}`))
	if err != nil || s.Attempts[0] != (Attempt{1, 2, 0, 3, 0.5, 1.5, 9, Failed, "boom"}) || s.Hosts[0].Fetched["a"] != 5 || s.Stages[0].HotKeys[0] != (HotKey{"k", 0, 3}) {
		t.Errorf("got %+v, %v", s, err)
	}
}
