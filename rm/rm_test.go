package rm

import (
	"slices"
	"testing"
)

func TestGrantsWhatIsFreeAndTheRestLater(t *testing.T) {
	var m Manager
	for _, step := range []struct {
		event Event
		want  []Action
	}{
		{NodeUp{"a", "", Resources{4, 400}}, nil},
		{NodeUp{"b", "", Resources{4, 800}}, nil},
		{Ask{Job: "x", CPUs: 6, MinMemory: 100, Prefer: []string{"b"}}, []Action{
			Grant{Container{1, "x", "b", "", Resources{4, 800}}}, Grant{Container{2, "x", "a", "", Resources{2, 200}}},
		}},
		{Ask{Job: "y", CPUs: 1, MinMemory: 300}, nil},
		{Release{2}, []Action{Grant{Container{3, "y", "a", "", Resources{1, 300}}}}},
		{Release{2}, nil},
		{NodeDown{"b"}, []Action{Revoke{Container{1, "x", "b", "", Resources{4, 800}}}}},
		{Ask{Job: "x", CPUs: 8, MinMemory: 200}, nil},
		{JobDone{"y"}, []Action{Grant{Container{4, "x", "a", "", Resources{4, 400}}}}},
	} {
		if got := m.Step(step.event); !slices.Equal(got, step.want) {
			t.Fatalf("%+v: got %+v, want %+v", step.event, got, step.want)
		}
	}
}
