package journal

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"
)

var example = []Entry{
	{Head: &Head{Job: "j", Fingerprint: map[string]string{"the input": "1"}, Prefix: "p\xff", Failure: "f", Barren: 1}},
	{Header: &Header{"in", "a,b", "x.csv"}},
	{Stage: 1, Plan: &Plan{"shape", true, true, 9, 2, 256, []Task{{1, []Piece{{1, 2, 3, 9, []string{"n1"}, true, "n1", "/x", 4, 13, 5, 6}}}}}},
	{Stage: 1, Cuts: &Cuts{2, [][]byte{{7}}}},
	{Stage: 1, Result: &Result{ID: 4, Tasks: []int{0}}},
	{Stage: 1, Undo: 4},
	{Stage: 1, Result: &Result{5, []int{0}, time.Minute, map[string]int64{"tasks": 1}, 77, []File{{"d", "n", 3, "s"}}, []byte("r"), nil}},
	{Stage: 1, Saved: &Saved{5, "saved/a", 10, 20}},
	{Stage: 1, Finish: &Finish{77, true}},
	{Stage: 2, Plan: &Plan{}},
	{Stage: 2, Reset: true},
}

func sum(entries []Entry) *Past {
	past := &Past{Stages: map[int]*Stage{}}
	for _, e := range entries {
		past.Apply(e)
	}
	return past
}

// write gives each entry a frame.
func write(f *testing.F) []byte {
	f.Helper()
	path := filepath.Join(f.TempDir(), "journal")
	w, err := Create(path, &Past{})
	for _, e := range example {
		err = errors.Join(err, w.Add(e, false), w.Flush())
	}
	w.Close()
	data, readErr := os.ReadFile(path)
	if err = errors.Join(err, readErr); err != nil {
		f.Fatal(err)
	}
	return data
}

// Every later release must read this.
func TestVersion1(t *testing.T) {
	got, err := Read("testdata/version1")
	if tasks, took := got.SavedWork(); err != nil || !reflect.DeepEqual(got, sum(example)) || tasks != 1 || took != time.Minute {
		t.Errorf("got %+v, %v", got, err)
	}
	if again := sum(got.entries()); !reflect.DeepEqual(again, got) {
		t.Errorf("compacted, it is %+v", again)
	}
	if _, err := parse([]byte("ringmr journal 2\n")); err == nil {
		t.Error("a later version passes")
	}
}

func FuzzDamageLeavesAPrefix(f *testing.F) {
	whole := write(f)
	for at := 0; at < len(whole); at += 397 {
		f.Add(uint16(at), []byte{1, 2, 3}, at%2 == 0)
	}
	f.Fuzz(func(t *testing.T, at uint16, noise []byte, cut bool) {
		data, from := slices.Clone(whole), int(at)%len(whole)
		if copy(data[from:], noise); cut {
			data = data[:min(from+len(noise), len(data))]
		}
		got, err := parse(data)
		for n := range len(example) + 1 {
			if err != nil && from < len(versionLine) || reflect.DeepEqual(got, sum(example[:n])) {
				return
			}
		}
		t.Errorf("got %+v, %v", got, err)
	})
}
