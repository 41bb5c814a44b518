package story

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ringmr/ringmr/core/counter"
)

// shownStages keeps a loop's summary short.
const shownStages = 6

// Summary is a few lines on a run that has succeeded.
func (s *Story) Summary() string {
	c, hosts, peak := s.Counters, 0, int64(0)
	amount := func(c counter.Set, records, bytes string) string {
		return english.Plural(int(c[records]), "record", "") + ", " + size(c[bytes])
	}
	for _, h := range s.Hosts {
		if peak = max(peak, h.Peak); h.Lost == "" {
			hosts++
		}
	}
	lines := []string{fmt.Sprintf("%s: done in %.2f s on %s", s.Job, s.Seconds, english.Plural(hosts, "host", ""))}
	add := func(when bool, label, format string, args ...any) {
		if when {
			lines = append(lines, fmt.Sprintf("  %-9s ", label)+fmt.Sprintf(format, args...))
		}
	}
	add(true, "read", "%s", amount(c, counter.InputRecords, counter.InputBytes))
	for i, stage := range s.Stages {
		made := "shuffled " + amount(stage.Counters, counter.ShuffleRecords, counter.ShuffleBytes)
		if stage.Counters[counter.ShuffleRecords] == 0 {
			made = "wrote " + amount(stage.Counters, counter.OutputRecords, counter.OutputBytes)
		}
		_, kind, _ := strings.Cut(stage.Name, "(")
		add(i == shownStages-1 && len(s.Stages) > shownStages, "…", "%d more stages", len(s.Stages)-shownStages)
		add(i < shownStages-1 || i == len(s.Stages)-1, fmt.Sprint("stage ", stage.ID), "%.2f s, %s; %s",
			stage.End-stage.Start, english.Plural(stage.Tasks, strings.TrimSuffix(kind, ")")+" task", ""), made)
	}
	add(c[counter.Spills] > 0, "spilled", "%s", size(c[counter.SpilledBytes]))
	add(c[counter.FailedAttempts] > 0, "retried", "%s: _log says why", english.Plural(int(c[counter.FailedAttempts]), "failed attempt", ""))
	var recovered []string
	for _, what := range [][2]string{
		{counter.ResumedTasks, "kept from an earlier run"}, {counter.RestoredTasks, "restored"}, {counter.RebuiltTasks, "rebuilt from parity"},
		{counter.RedoneTasks, "redone"}, {counter.SpeculativeAttempts, "copied for lagging"},
	} {
		if c[what[0]] > 0 {
			recovered = append(recovered, humanize.Comma(c[what[0]])+" "+what[1])
		}
	}
	add(recovered != nil, "tasks", "%s", strings.Join(recovered, ", "))
	shares, seconds := s.Time()
	add(seconds >= 1, "time", "%s computing, %s disk, %s network, %s idle", percent(shares.Code), percent(shares.Disk), percent(shares.Network), percent(shares.Idle))
	add(peak > 0, "memory", "%s at the peak, on one host", humanize.IBytes(uint64(peak)))
	for _, name := range slices.Sorted(maps.Keys(c)) {
		own, isOwn := strings.CutPrefix(name, counter.JobPrefix)
		add(isOwn, "counted", "%s %s", humanize.Comma(c[name]), own)
	}
	add(true, "wrote", "%s, in %s", amount(c, counter.OutputRecords, counter.OutputBytes), s.Output)
	return strings.Join(append(lines, s.Findings...), "\n")
}
