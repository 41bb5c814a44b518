package story

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/kvbuffer"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/node"
)

const (
	// Less than these is not worth a finding.
	fewRecords = 1000
	fewSeconds = 2.0
	// A loop must not repeat one for every round.
	maxFindingsOfAKind = 2
)

// Diagnose sets Findings, each of which says what to change. There are none if all is well.
func (s *Story) Diagnose() {
	s.Findings = nil
	for _, examine := range []func(Stage) string{skew, s.slowHost, idleCombiner, s.unsplit} {
		found := 0
		for _, stage := range s.Stages {
			if found < maxFindingsOfAKind {
				if finding := examine(stage); finding != "" {
					s.Findings, found = append(s.Findings, finding), found+1
				}
			}
		}
	}
	s.Findings = slices.DeleteFunc(append(s.Findings, s.spilling(), s.waiting()), func(finding string) bool { return finding == "" })
}

func median[N int64 | float64](values []N) N {
	return slices.Sorted(slices.Values(values))[(len(values)-1)/2]
}

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

func percent(fraction float64) string { return fmt.Sprintf("%.0f%%", 100*fraction) }

func skew(s Stage) string {
	if s.Records < fewRecords || len(s.Parts) == 0 {
		return ""
	}
	largest := slices.Index(s.Parts, slices.Max(s.Parts))
	var keys []string
	for _, k := range s.HotKeys {
		if k.Part == largest && len(keys) < 3 {
			keys = append(keys, fmt.Sprintf("%s has %s", k.Key, percent(float64(k.Records)/float64(s.Records))))
		}
	}
	usual := median(s.Parts)
	ratio, dominant := float64(s.Parts[largest])/float64(max(usual, 1)), len(keys) > 0 && 10*s.HotKeys[0].Records >= 3*s.Records
	// A few keys of the same size are not skew.
	dominant = dominant && (len(s.HotKeys) == 1 || s.HotKeys[0].Records > 2*s.HotKeys[1].Records)
	excess := fmt.Sprintf("%.1f times the median", ratio)
	switch {
	case ratio < 2 && !dominant, len(keys) == 0 && s.Parts[largest] < mem.MiB:
		return ""
	case usual == 0:
		excess = "while most are empty"
	case len(s.Parts) == 1:
		excess = "as the only one"
	}
	finding := fmt.Sprintf("skew: partition %d of %s holds %s, %s", largest, s.Name, size(s.Parts[largest]), excess)
	if len(keys) == 0 {
		return finding + ", with no hot key. Change the partitioner or `partition_fields`, or raise `reducers`"
	}
	return fmt.Sprintf("%s; of all records, %s. Add a combiner, filter such a key out, or split it with a suffix and add up afterwards", finding, strings.Join(keys, ", "))
}

func (s *Story) slowHost(stage Stage) string {
	if len(s.Hosts) < 2 || stage.End-stage.Start < fewSeconds {
		return ""
	}
	paces := make([][]float64, len(s.Hosts))
	for _, a := range s.Attempts {
		if a.Stage == stage.ID && (a.State == "" || a.State == Abandoned) {
			paces[a.Host] = append(paces[a.Host], (a.End-a.Start)/float64(a.Bytes+1))
		}
	}
	var usual []float64
	slowest := -1
	for host, pace := range paces {
		if len(pace) > 0 {
			usual = append(usual, median(pace))
		}
		if len(pace) >= 2 && (slowest < 0 || median(pace) > median(paces[slowest])) {
			slowest = host
		}
	}
	if slowest < 0 || median(usual) == 0 || median(paces[slowest]) < 3*median(usual) {
		return ""
	}
	return fmt.Sprintf("slow host: in %s, tasks on %s took %.0f times as long as on the others. See what else runs there, or leave it out",
		stage.Name, s.Hosts[slowest].Name, median(paces[slowest])/median(usual))
}

func idleCombiner(s Stage) string {
	in, out := s.Counters[counter.CombinerInput], s.Counters[counter.ShuffleRecords]
	if in < 10*fewRecords || float64(out) < 0.95*float64(in) {
		return ""
	}
	return fmt.Sprintf("idle combiner: in %s it was given %s records and left %s. Remove it, unless keys repeat more in other input", s.Name, humanize.Comma(in), humanize.Comma(out))
}

func (s *Story) slots() (n int) {
	for _, h := range s.Hosts {
		n += h.CPUs
	}
	return n
}

func (s *Story) unsplit(stage Stage) string {
	if s.slots() < 2 || stage.End-stage.Start < fewSeconds/2 || float64(stage.UnsplitBytes) <= max(1.5/float64(s.slots()), 0.1)*float64(stage.Counters[counter.InputBytes]) {
		return ""
	}
	return fmt.Sprintf("unsplit input: one thread had to read or unpack all %s of %s. Cut it into several files, or store it uncompressed", size(stage.UnsplitBytes), stage.Unsplit)
}

func (s *Story) spilling() string {
	var most int64
	for i, stage := range s.Stages {
		// A stage's input is still held while it runs.
		most = max(most, stage.Counters[counter.ShuffleBytes]+s.Stages[max(i-1, 0)].Counters[counter.ShuffleBytes]*int64(min(i, 1)))
	}
	if s.Counters[counter.Spills] == 0 {
		return ""
	}
	var enough int64
	for _, h := range s.Hosts {
		// Where less should have done, the hosts' or the threads' shares were uneven.
		had := kvbuffer.Holds(mem.Divide(int(h.Memory), h.CPUs))
		enough = max(enough, node.MemoryToHold(max(most*int64(h.CPUs)/int64(max(s.slots(), 1)), had*3/2), h.CPUs))
	}
	return fmt.Sprintf("spilling: %s went to scratch. With memory = \"%dMiB\" on each host, or with more hosts, none would", size(s.Counters[counter.SpilledBytes]), enough/mem.MiB)
}

// Shares divides the threads' time, from the first stage to the last.
type Shares struct{ Code, Disk, Network, Idle float64 }

// Time says where it went, and how long that was.
func (s *Story) Time() (shares Shares, seconds float64) {
	var busy float64
	for _, stage := range s.Stages {
		busy, seconds = busy+stage.Busy, max(seconds, stage.End-s.Stages[0].Start)
	}
	all := max(seconds*float64(s.slots()), busy, 1e-9)
	shares.Disk = min(float64(s.Counters[counter.DiskWait])/1e6, busy) / all
	shares.Network = min(float64(s.Counters[counter.NetworkWait])/1e6/all, busy/all-shares.Disk)
	shares.Code, shares.Idle = max(busy/all-shares.Disk-shares.Network, 0), 1-busy/all
	return shares, seconds
}

func (s *Story) waiting() string {
	switch shares, seconds := s.Time(); {
	case seconds < 5*fewSeconds:
	case shares.Disk > 0.5:
		return fmt.Sprintf("disk: threads waited for it %s of the time. Put the input, output and `scratch` on faster or more disks, or set `compress`", percent(shares.Disk))
	case shares.Network > 0.5:
		return fmt.Sprintf("network: threads waited for it %s of the time. Name the fast interface in `network`, try transport = \"tcp\", or share the input with the hosts", percent(shares.Network))
	case shares.Idle > 0.6 && len(s.Findings) == 0:
		return fmt.Sprintf("idle: threads had no task %s of the time. Raise `reducers`, lower `split_size`, or use fewer hosts", percent(shares.Idle))
	}
	return ""
}
