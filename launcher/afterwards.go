package launcher

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/ringmr/ringmr/core/commit"
	"github.com/ringmr/ringmr/core/lazy"
	"github.com/ringmr/ringmr/launcher/console"
	"github.com/ringmr/ringmr/launcher/page"
	"github.com/ringmr/ringmr/launcher/standing"
	"github.com/ringmr/ringmr/launcher/story"
)

func readStory(output string) (*story.Story, commit.Traces, error) {
	traces := commit.FindTraces(output)
	s, err := story.Read(traces.Events)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("no run on %s has left its events: one that is running or was killed has none, and nor has a direct job that succeeded", output)
	} else if errors.Is(err, syscall.ENOTDIR) {
		err = fmt.Errorf("%s is a file: name the job's output, or for a standing cluster add a job's number", output)
	}
	return s, traces, err
}

type reportCommand struct {
	Output string `arg:"" predictor:"path" type:"path" help:"The job's output, even if it failed."`
}

func (reportCommand) Help() string { return example("report out/words") }

func (c reportCommand) run(s session) int {
	told, traces, err := readStory(c.Output)
	if err != nil {
		s.console.Warn("%v", err)
		return statusUsage
	}
	var html bytes.Buffer
	path, mode := filepath.Join(traces.Dir, commit.ReportName), fs.FileMode(0o600)
	if info, err := os.Stat(traces.Events); err == nil { // it tells as much
		mode = info.Mode()
	}
	if err := cmp.Or(page.Write(&html, &page.State{Story: told}), os.WriteFile(path, html.Bytes(), mode)); err != nil {
		s.console.Warn("%v", err)
		return statusFailed
	}
	fmt.Fprintln(s.stdout, console.Escape(path))
	return statusDone
}

type logsCommand struct {
	Path string `arg:"" predictor:"path" type:"path" help:"A job's output, even if it failed; or a standing cluster's file."`
	Job  int    `arg:"" optional:"" help:"On a cluster, the job whose master's log to print."`
	taskChoice
	Follow bool `short:"f" help:"On a cluster, go on until the job has ended."`
	JSON   bool `help:"Print the log to stdout as one JSON object."`
}

func (logsCommand) Help() string {
	return example("logs out/words --stage 1 --task 17", "logs cluster.toml 4 --follow")
}

func (c logsCommand) run(s session) int {
	var text strings.Builder
	var err error
	out := s.stdout
	if c.JSON {
		out = &text
	}
	if c.Job != 0 {
		_, err = standing.Ask(standing.Dir(c.Path), standing.Request{Verb: standing.Logs, Job: c.Job, Follow: c.Follow}, out)
	} else if err = c.ofTasks(out); err != nil {
		err = standing.RefusedError{Problem: err.Error()}
	}
	return show(onCluster{JSON: c.JSON}, s, err, map[string]string{"log": text.String()}, func() {})
}

var taskLine = lazy.Regexp(`^task (\d+) of stage (\d+) `)

type taskChoice struct {
	Stage int `help:"Only this stage's tasks."`
	Task  int `default:"-1" help:"Only the tasks with this number."`
}

func (c taskChoice) wants(stage, task int) bool {
	return (c.Stage == 0 || c.Stage == stage) && (c.Task < 0 || c.Task == task)
}

// check refuses a choice of nothing.
func (c taskChoice) check(told *story.Story) error {
	var stages []string
	for _, s := range told.Stages {
		if c.wants(s.ID, min(c.Task, s.Tasks-1)) {
			return nil
		}
		stages = append(stages, fmt.Sprintf("%s has tasks 0 to %d", s.Name, s.Tasks-1))
	}
	if c.Stage == 0 && c.Task < 0 {
		return nil
	}
	return fmt.Errorf("the run has no such task: %s", strings.Join(stages[:min(len(stages), 5)], "; "))
}

// ofTasks prints what tasks logged, and then why attempts failed.
func (c logsCommand) ofTasks(out io.Writer) error {
	told, traces, err := readStory(c.Path)
	if err == nil {
		err = c.check(told)
	}
	if err != nil {
		return err
	}
	log, err := os.ReadFile(traces.Log)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for line := range strings.Lines(string(log)) {
		stage, task := -1, -1
		if m := taskLine().FindStringSubmatch(line); m != nil {
			task, _ = strconv.Atoi(m[1])
			stage, _ = strconv.Atoi(m[2])
		}
		if c.wants(stage, task) && !strings.HasPrefix(line, "tried again: ") {
			fmt.Fprint(out, console.Escape(line))
		}
	}
	for _, a := range told.Attempts {
		if a.Error != "" && c.wants(a.Stage, a.Task) && a.Host < len(told.Hosts) {
			fmt.Fprintln(out, console.Escape(fmt.Sprintf("task %d of stage %d on %s %s after %.1f s: %s", a.Task, a.Stage, told.Hosts[a.Host].Name, a.State, a.End-a.Start, a.Error)))
		}
	}
	return nil
}
