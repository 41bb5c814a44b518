package commit

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/ringmr/ringmr/core/output"
)

// HasJournal reports whether an earlier run has left one.
func (t *Transaction) HasJournal() bool { return exists(t.Journal()) }

// Holds reports whether a file that an earlier run committed is still as it was.
func (t *Transaction) Holds(f output.Staged) bool {
	name := t.nameOf(f)
	if !filepath.IsLocal(name) {
		return false
	}
	path := filepath.Join(t.path("new"), name)
	// A direct run may have died as it published.
	if info, err := freshInfo(filepath.Join(t.Path, name)); t.Direct && err == nil && stampOf(info) == f.Stamp {
		return os.Rename(filepath.Join(t.Path, name), path) == nil
	}
	info, err := freshInfo(path)
	return err == nil && stampOf(info) == f.Stamp
}

// HoldsSaved reports whether a file of saved map output has at least this size.
func (t *Transaction) HoldsSaved(name string, size int64) bool {
	path, err := RunDir(t.dir).locate(name, SavedDir)
	if err != nil {
		return false
	}
	info, err := freshInfo(path)
	return err == nil && info.Size() >= size
}

// Unsave removes files of saved map output. What it cannot goes at the end of the run.
func (t *Transaction) Unsave(names []string) {
	for _, name := range names {
		if path, err := RunDir(t.dir).locate(name, SavedDir); err == nil {
			_ = os.Remove(path)
		}
	}
}

// Retain counts some files of earlier runs as committed, keeps the saved ones named,
// and removes all others.
func (t *Transaction) Retain(files []output.Staged, saved map[string]bool) error {
	wanted := map[string]bool{}
	t.files, t.dirs = map[string]int64{}, map[string]bool{".": true}
	for _, f := range files {
		wanted[t.nameOf(f)] = true
		for dir := filepath.Dir(t.nameOf(f)); !t.dirs[dir]; dir = filepath.Dir(dir) {
			t.dirs[dir] = true
		}
	}
	err := walkInfo(t.path("new"), func(path string, info fs.FileInfo) error {
		switch name, _ := filepath.Rel(t.path("new"), path); {
		case wanted[name]:
			t.note(name, info)
		case !info.IsDir():
			return os.Remove(path)
		case !t.dirs[name]:
			return cmp.Or(os.RemoveAll(path), filepath.SkipDir)
		}
		return nil
	})
	if err == nil && len(t.files) != len(wanted) {
		err = fmt.Errorf("files have gone from %s", t.path("new"))
	}
	entries, _ := os.ReadDir(t.path(SavedDir)) // this only saves room
	for _, entry := range entries {
		if name := filepath.Join(SavedDir, entry.Name()); !saved[name] {
			t.Unsave([]string{name})
		}
	}
	return err
}

// Unfinished is what a run has left.
type Unfinished struct {
	Output, Journal string
	// Host is where it was launched, unless it has ended in good order. If it is this one, Alive or Dead is set.
	Host        string
	Alive, Dead bool
	Bytes       int64
}

// searchDepth keeps a search from walking a whole file system.
const searchDepth = 4

// FindUnfinished lists the runs on the output at path, and on those below it.
func FindUnfinished(path string) (found []Unfinished, err error) {
	look := func(home, output string) {
		runs, _ := os.ReadDir(home) // another user's is not ours to list
		for _, run := range runs {
			u := Unfinished{Output: output, Journal: filepath.Join(home, run.Name(), journalName)}
			u.Host, u.Alive, u.Dead = fate(run.Name())
			_ = walkInfo(filepath.Dir(u.Journal), func(_ string, info fs.FileInfo) error { // a live run's files come and go
				u.Bytes += info.Size()
				return nil
			})
			found = append(found, u)
		}
	}
	own := newTransaction(Options{Path: path})
	if look(own.home(), own.Path); len(found) > 0 && !exists(path) {
		return found, nil
	}
	err = filepath.WalkDir(own.Path, func(dir string, entry fs.DirEntry, err error) error {
		if dir == own.Path || !entry.IsDir() {
			return err
		}
		if name, isHome := strings.CutSuffix(entry.Name(), homeSuffix); isHome && (name == "" || name[0] == '.') {
			look(dir, filepath.Join(filepath.Dir(dir), strings.TrimPrefix(name, ".")))
		}
		if err != nil || entry.Name()[0] == '.' || strings.Count(dir[len(own.Path):], "/") > searchDepth {
			return filepath.SkipDir
		}
		return nil
	})
	return found, err
}

// Clear removes what dead runs have left of an output, and reports whether there was any.
func Clear(path string, waiting func(host string)) (found bool, err error) {
	for _, direct := range []bool{false, true} {
		t := newTransaction(Options{Path: path, Direct: direct, Waiting: waiting})
		found = found || exists(t.home())
		previous, err := t.recover()
		if err == nil && previous != "" {
			err = removeRun(previous)
		}
		if err != nil {
			return found, err
		}
		_ = syscall.Rmdir(t.home()) // only if empty
	}
	return found, nil
}

// Traces is where a run has left what it tells of itself. Not all need exist.
type Traces struct{ Dir, Events, Log, Journal string }

// FindTraces returns those of the last run on an output that has ended: one that did not finish, or else the one that made it.
func FindTraces(path string) Traces {
	for _, direct := range []bool{false, true} {
		home := newTransaction(Options{Path: path, Direct: direct}).home()
		runs, _ := os.ReadDir(home) // as a rule, there is none
		for _, run := range runs {
			if t := (Transaction{dir: filepath.Join(home, run.Name())}); exists(t.Events()) {
				return Traces{t.dir, t.Events(), t.Log(), t.Journal()}
			}
		}
	}
	return Traces{Dir: path, Events: filepath.Join(path, eventsName), Log: filepath.Join(path, logName)}
}
