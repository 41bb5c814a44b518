package commit

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/output"
)

// stage begins a run that has committed one part.
func stage(t *testing.T, path, text string) *Transaction {
	t.Helper()
	run, err := Begin(Options{Path: path, Run: "r", Overwrite: true})
	testbed.Must(t, err)
	testbed.Write(t, run.path(AttemptsDir), "1", text)
	_, err = run.Commit([]output.Staged{{Temporary: "1", Name: "part", Size: int64(len(text))}})
	testbed.Must(t, err)
	return run
}

func TestCrashWhileReplacing(t *testing.T) {
	for renames, want := range []string{"old", "old", "new"} {
		path := filepath.Join(t.TempDir(), "out")
		testbed.Must(t, stage(t, path, "old").Publish())
		crashed := stage(t, path, "new")
		testbed.Must(t, crashed.writeManifest(crashed.path("new")))
		for _, rename := range [][2]string{{path, crashed.path("old")}, {crashed.path("new"), path}}[:renames] {
			testbed.Must(t, os.Rename(rename[0], rename[1]))
		}
		// With another start time, the run is that of a process that has ended.
		testbed.Must(t, os.Rename(crashed.dir, crashed.dir+"0"))
		stage(t, path, "next").Abort(false)
		left, _ := os.ReadDir(filepath.Dir(path))
		if got := testbed.Parts(t, path); got[0] != want || len(left) != 1 {
			t.Errorf("after %d renames: got %q among %v", renames, got, left)
		}
	}
}

func TestFileAddedDuringTheRunIsKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	testbed.Must(t, stage(t, path, "old").Publish())
	run := stage(t, path, "new")
	if _, err := Begin(Options{Path: path, Overwrite: true}); err == nil || !strings.Contains(err.Error(), "another run is writing") {
		t.Errorf("a second run gave %v", err)
	}
	testbed.Write(t, path, "notes", "mine")
	if err := run.Publish(); err == nil || !slices.Equal(testbed.Parts(t, path), []string{"mine", "old"}) {
		t.Errorf("got %v and %q", err, testbed.Parts(t, path))
	}
}

// Every later release must read this.
func TestManifestVersion1(t *testing.T) {
	path := t.TempDir()
	testbed.Write(t, path, "d/part-r-00000", "abc")
	testbed.Write(t, path, "_SUCCESS", "")
	testbed.Write(t, path, "_manifest", `{"version": 1, "job": "j", "files": [{"name": "d/part-r-00000", "size": 3}]}`)
	if paths, err := checkAccounted(path, nil); err != nil || len(paths) != 4 {
		t.Errorf("got %v, %v", paths, err)
	}
}
