package master

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/output"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm"
	"github.com/ringmr/ringmr/rm/journal"
)

func describeActions(actions []Action) string {
	var lines []string
	for _, action := range actions {
		line := strings.TrimPrefix(fmt.Sprintf("%T", action), "master.")
		switch a := action.(type) {
		case Send:
			if assign, ok := a.Message.(wire.Assign); ok {
				line = fmt.Sprintf("%d runs %s as %d", a.Container, assign.Attempt.Task.Pieces[0].Data, assign.Attempt.ID)
			}
		case Started, Ended:
			continue
		case Record:
			if line = "Commit"; len(a.Files) == 0 {
				continue
			}
		case Finish:
			line = fmt.Sprint("Finish ", a.Err)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, ", ")
}

func TestPlacesByLocalityAndCommitsOnceSynced(t *testing.T) {
	split := func(name, host string) plan.Split { return plan.Split{Data: []byte(name), Hosts: []string{host}} }
	stage := plan.Stage{ID: 1, Sink: plan.ToOutput, Legs: []plan.Leg{{Source: plan.Custom, Splits: []plan.Split{split("x", "b"), split("y", "b"), split("z", "a")}}}}
	done := func(container, attempt int) Event {
		return Heard{container, wire.Done{Attempt: attempt, Result: task.Result{Files: make([]output.Staged, 1), Counters: counter.Set{"n": 1}}}}
	}
	size := rm.Resources{CPUs: 1, Memory: 100}
	second := stage
	second.ID = 2
	m := New(Config{Job: "job", Attempts: 2}, &journal.Past{})
	for _, step := range []struct {
		event Event
		want  string
	}{
		{Submit{[]plan.Stage{stage}}, "Ask"},
		{Granted{rm.Container{ID: 1, Node: "a", Resources: size, Most: size, Version: 1}}, ""},
		{Granted{rm.Container{ID: 2, Node: "b", Resources: size, Most: size, Version: 1}}, ""},
		{Heard{1, wire.Ready{Slots: 1}}, ""},
		{Heard{2, wire.Ready{Slots: 1}}, "1 runs z as 1, 2 runs x as 2"},
		{done(1, 1), ""},
		{Tick{}, "1 runs y as 4"},
		{done(1, 1), ""},
		{Heard{1, wire.Synced{Attempt: 1}}, "Commit"},
		{Heard{1, wire.Synced{Attempt: 1}}, ""},
		{done(2, 2), ""},
		{done(1, 4), ""},
		{Heard{2, wire.Synced{Attempt: 2}}, "Commit"},
		{Heard{1, wire.Synced{Attempt: 4}}, "Commit, Finish <nil>"},
		{Submit{[]plan.Stage{second}}, "1 runs z as 7, 2 runs x as 8"},
		{done(2, 8), "2 runs y as 10"},
		{done(1, 7), ""},
		{done(2, 10), ""},
		{Heard{2, wire.Synced{Attempt: 8, Error: "no space"}}, "Log, 1 runs x as 13"},
		{Heard{1, wire.Failed{Attempt: 13, Error: "boom"}}, ""},
		{Heard{1, wire.Synced{Attempt: 7}}, "Commit"},
		{Heard{2, wire.Synced{Attempt: 10}}, "Commit"},
		{Tick{}, "Finish task 0 of stage 2 (map) on a failed: boom\n(that was the last of 2 attempts)"},
		{Lost{Container: 1}, ""},
	} {
		if got := describeActions(m.Step(step.event)); got != step.want {
			t.Fatalf("%+v: got %q, want %q", step.event, got, step.want)
		}
	}
	if m.Counters["n"] != 5 {
		t.Errorf("counted %d attempts", m.Counters["n"])
	}
}
