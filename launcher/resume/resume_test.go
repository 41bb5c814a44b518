package resume

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/commit"
	"github.com/ringmr/ringmr/rm/journal"
)

func TestWhatIsKept(t *testing.T) {
	stage := func(holds, first bool, took time.Duration) *journal.Stage {
		result := &journal.Result{ID: 1, Tasks: []int{0}, Took: took, Saved: &journal.Saved{Name: "saved/a"}}
		return &journal.Stage{Plan: &journal.Plan{Holds: holds, First: first}, Results: map[int]*journal.Result{1: result}, Finish: &journal.Finish{}}
	}
	for _, c := range []struct {
		took             time.Duration
		failure, changed string
		Choice
		want string
	}{
		{time.Second, "", "", Choice{}, "[1 2 3]"},
		{time.Hour, "", "", Choice{Restart: true}, "[]"},
		{time.Second, "boom", "", Choice{}, "[]"},
		{time.Second, "", "`reducer`", Choice{}, "[]"},
		{time.Hour, "boom", "", Choice{}, "but it failed: add --restart"},
		{time.Hour, "", "`env.A`", Choice{}, "`env.A` has changed, so --resume can keep none"},
		{time.Hour, "boom", "", Choice{Resume: true}, "[1 2 3]"},
		{time.Hour, "boom", "`reducer`", Choice{Resume: true}, "[1 2]"},
		{time.Hour, "", programPart, Choice{Resume: true}, "[1]"},
		{time.Hour, "", inputPart, Choice{Resume: true}, "can keep none"},
		{time.Second, "", "`args.cut`", Choice{Resume: true}, "[]"},
	} {
		output, err := commit.Begin(commit.Options{Path: t.TempDir() + "/out", Run: "r"})
		testbed.Must(t, err)
		testbed.Write(t, output.Dir(), "saved/a", "")
		old := &journal.Past{
			Head:   journal.Head{Failure: c.failure, Fingerprint: Fingerprint{c.changed: c.changed}},
			Stages: map[int]*journal.Stage{1: stage(true, true, c.took), 2: stage(true, false, 0), 3: stage(false, false, 0)},
		}
		w, err := journal.Create(output.Journal(), old)
		testbed.Must(t, err)
		w.Close()
		past, _, err := Decide(output, journal.Head{Fingerprint: Fingerprint{}}, c.Choice)
		got := fmt.Sprint(err)
		if output.Abort(false); err == nil {
			got = fmt.Sprint(slices.Sorted(maps.Keys(past.Stages)))
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
