package launcher

import (
	"errors"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/page"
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
	Findings []string    `json:"findings,omitempty"`
	Plan     *dryRun     `json:"plan,omitempty"`
	Error    string      `json:"error,omitempty"`
}

// report tells the user how the run ended, and returns the exit status.
func (r *run) report(err error, took time.Duration, stdout io.Writer) int {
	result, status := result{State: "failed", Seconds: took.Seconds(), Counters: counter.Zeros()}, statusFailed
	if s := r.summary.Story; s != nil {
		result.Hosts, result.Findings, s.Seconds = len(s.Hosts), s.Findings, result.Seconds
	}
	result.Counters.Merge(r.summary.Counters)
	switch _, misconfigured := errors.AsType[*config.Error](err); {
	case err == nil && r.DryRun && !r.skipped:
		result.State, result.Plan, status = "planned", r.dryRun, statusDone
	case err == nil && r.skipped:
		result.State, result.Output, result.Skipped, status = "succeeded", r.config.Output, true, statusDone
		r.console.Note("%s: done already, in %s", r.spec.Name, r.config.Output)
	case err == nil:
		result.State, result.Output, status = "succeeded", r.config.Output, statusDone
		if s := r.summary.Story; s != nil {
			r.console.Note("%s", s.Summary())
		}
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

// tell stores the run's story.
func (r *run) tell(err error) error {
	s := r.summary.Story
	if s == nil {
		return nil
	}
	if s.State, s.Seconds = "succeeded", time.Since(r.started).Seconds(); err != nil {
		s.State, s.Error = map[bool]string{true: "stopped", false: "failed"}[r.stopped], err.Error()
	}
	s.Diagnose()
	return s.Write(r.output.Events())
}

// pageDelay spares a short job the page.
const pageDelay = time.Second

func (r *run) offerPage() {
	if r.NoPage || r.Quiet || r.pool == nil {
		return
	}
	served := make(chan *page.Server, 1)
	timer := time.AfterFunc(pageDelay, func() {
		server, err := page.Serve(func(_, since int) page.State { return page.State{Story: new(r.job.Story(since))} })
		if err == nil {
			r.console.Note("%s", server.Directions())
		} else {
			r.console.Note("there is no status page: %v", err)
		}
		served <- server
	})
	r.closePage = func() {
		if timer.Stop() {
			return
		}
		if server := <-served; server != nil {
			server.Close()
		}
	}
}
