package launcher

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/launcher/config"
)

// The exit statuses.
const (
	statusDone    = 0
	statusFailed  = 1
	statusUsage   = 2
	statusStopped = 75
)

// result is what --json prints.
type result struct {
	State    string      `json:"state"`
	Seconds  float64     `json:"seconds"`
	Hosts    int         `json:"hosts"`
	Output   string      `json:"output,omitempty"`
	Skipped  bool        `json:"skipped,omitempty"`
	Counters counter.Set `json:"counters"`
	Error    string      `json:"error,omitempty"`
}

// report tells the user how the run ended, and returns the exit status.
func (r *run) report(err error, took time.Duration, stdout io.Writer) int {
	result, status := result{State: "failed", Seconds: took.Seconds(), Counters: counter.Zeros()}, statusFailed
	result.Hosts = r.summary.Hosts
	result.Counters.Merge(r.summary.Counters)
	switch _, misconfigured := errors.AsType[*config.Error](err); {
	case err == nil && r.skipped:
		result.State, result.Output, result.Skipped, status = "succeeded", r.config.Output, true, statusDone
		r.console.Note("%s: done already, in %s", r.spec.Name, r.config.Output)
	case err == nil:
		result.State, result.Output, status = "succeeded", r.config.Output, statusDone
		r.console.Note("%s", result.summary(r.spec.Name))
		r.warnOfGaps(result.Counters)
	case r.stopped:
		result.State, status = "stopped", statusStopped
	case misconfigured || !r.launched && !errors.Is(err, task.ErrPanic):
		status = statusUsage
	}
	if err != nil {
		result.Error = err.Error()
		r.console.Warn("%v", err)
	}
	if r.JSON {
		return max(status, printJSON(r.console, stdout, result))
	}
	return status
}

// warnOfGaps says what a job that succeeded has left out.
func (r *run) warnOfGaps(c counter.Set) {
	if n := c[counter.FailedAttempts]; n > 0 {
		r.console.Note("  retried   %s: _log says why", english.Plural(int(n), "failed attempt", ""))
	}
	if n := c[counter.FailedTasks]; n > 0 {
		r.console.Warn("the output lacks the results of %s: _log says why, and %s/_failed has the input", english.Plural(int(n), "failed task", ""), r.config.Output)
	}
	if n := c[counter.SkippedRecords]; n > 0 {
		r.console.Warn("%s skipped: _log says why, and they are in %s/_skipped", english.Plural(int(n), "malformed record", ""), r.config.Output)
	}
	if n := c[counter.Lingering]; n > 0 {
		r.console.Warn("%s left processes running, which were killed: end with `wait` if their work counts", english.Plural(int(n), "command", ""))
	}
	if r.config.Commands != nil && r.config.Commands.Mapper.Line != "" && r.config.Settings.Format.Header == "" && r.summary.Header.Row != "" {
		r.console.Warn("%s was taken to start with %.100s, which every mapper got first: `header` says otherwise, or quiets this", r.summary.Header.File, r.summary.Header.Row)
	}
	if n := c[counter.UnreadBytes]; n > 0 {
		r.console.Warn("commands ended without reading %s of their input", humanize.Bytes(uint64(n)))
	}
}

func (r result) summary(job string) string {
	c := r.Counters
	size := func(name string) string { return humanize.Bytes(uint64(c[name])) }
	amount := func(records, bytes string) string {
		return fmt.Sprintf("%s %s, %s", humanize.Comma(c[records]), english.PluralWord(int(c[records]), "record", ""), size(bytes))
	}
	lines := []string{
		fmt.Sprintf("%s: done in %.2f s on %s", job, r.Seconds, english.Plural(r.Hosts, "host", "")),
		"  read      " + amount(counter.InputRecords, counter.InputBytes),
	}
	if c[counter.ShuffleRecords] > 0 {
		lines = append(lines, "  shuffled  "+amount(counter.ShuffleRecords, counter.ShuffleBytes))
	}
	if c[counter.Spills] > 0 {
		lines = append(lines, "  spilled   "+size(counter.SpilledBytes))
	}
	lines = append(lines, "  wrote     "+amount(counter.OutputRecords, counter.OutputBytes)+", in "+r.Output)
	for _, name := range slices.Sorted(maps.Keys(c)) {
		if own, ok := strings.CutPrefix(name, counter.JobPrefix); ok {
			lines = append(lines, fmt.Sprintf("  counted   %s %s", humanize.Comma(c[name]), own))
		}
	}
	return strings.Join(lines, "\n")
}
