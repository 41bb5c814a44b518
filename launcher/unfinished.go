package launcher

import (
	"encoding/json"
	"io"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/core/commit"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/launcher/resume"
	"github.com/ringmr/ringmr/rm/journal"
)

type unfinishedCommand struct {
	Paths []string `arg:"" predictor:"path" optional:"" type:"path" default:"." help:"Outputs, or directories to search four levels deep."`
	JSON  bool     `help:"Print a JSON list."`
}

type unfinished struct {
	Output  string  `json:"output"`
	Job     string  `json:"job"`
	State   string  `json:"state"`
	Tasks   int     `json:"tasks"`
	Seconds float64 `json:"seconds"`
	Bytes   int64   `json:"bytes"`
}

func (c unfinishedCommand) run(s session) int {
	out, stdout := s.console, s.stdout
	all, status := []unfinished{}, statusDone
	for _, path := range c.Paths {
		found, err := commit.FindUnfinished(path)
		if err != nil {
			out.Warn("%v", err)
			status = statusUsage
		}
		for _, u := range found {
			all = append(all, describeUnfinished(u))
		}
	}
	if c.JSON {
		return max(status, printJSON(out, stdout, all))
	}
	rows := [][]string{{"OUTPUT", "JOB", "STATE", "SAVED", "SIZE"}}
	for _, u := range all {
		rows = append(rows, []string{u.Output, u.Job, u.State, resume.Describe(u.Tasks, time.Duration(u.Seconds*float64(time.Second))), humanize.Bytes(uint64(u.Bytes))})
	}
	if len(all) == 0 {
		out.Note("there is no unfinished work")
	} else {
		console.Table(stdout, rows)
	}
	return status
}

func describeUnfinished(u commit.Unfinished) unfinished {
	row := unfinished{Output: u.Output, State: "unreadable", Bytes: u.Bytes}
	past, err := journal.Read(u.Journal)
	if err != nil {
		return row
	}
	tasks, took := past.SavedWork()
	switch row.Job, row.Tasks, row.Seconds = past.Job, tasks, took.Seconds(); {
	case u.Alive:
		row.State = "running"
	case u.Dead && u.Host != "":
		row.State = "killed"
	case u.Host != "":
		row.State = "running or killed on " + u.Host
	case past.Failure != "":
		row.State = "failed"
	default:
		row.State = "stopped"
	}
	return row
}

type clearCommand struct {
	Outputs []string `arg:"" predictor:"path" name:"output" type:"path" help:"The outputs whose unfinished work goes. They themselves stay."`
}

func (c clearCommand) run(s session) (status int) {
	out := s.console
	for _, output := range c.Outputs {
		switch found, err := commit.Clear(output, noteWait(out)); {
		case err != nil:
			out.Warn("%v", err)
			status = statusUsage
		case found:
			out.Note("cleared the unfinished work on %s", output)
		default:
			out.Note("there is no unfinished work on %s", output)
		}
	}
	return status
}

func noteWait(out *console.Console) func(host string) {
	return func(host string) { out.Note("waiting to see whether the run that was launched on %s is alive", host) }
}

func printJSON[T any](out *console.Console, stdout io.Writer, value T) int {
	if err := json.NewEncoder(stdout).Encode(value); err != nil {
		out.Warn("%v", err)
		return statusFailed
	}
	return statusDone
}
