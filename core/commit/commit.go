// Package commit makes a job's output appear whole, synced to disk, or not at all.
//
// A run works in a hidden directory beside the output:
//
//	.NAME.ringmr/HOST.PID.START/
//	    journal     what has been done, for a later run to go on from
//	    alive       changes while the run lives, which is how other hosts can tell
//	    attempts/   files being written
//	    saved/      map output
//	    new/        committed files; one rename makes it the output
//	    old/        the output being replaced, between two renames
//	    log         what the tasks printed
//	    events      what happened, once the run has ended
//
// One that ends unfinished renames its directory to ended.RUN. The next run takes that
// or a dead run's over by renaming it, after which its owner can change nothing.
package commit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/output"
)

// Options describes an output.
type Options struct {
	// Path is absolute.
	Path string
	Job  string
	// Run tells this run from others.
	Run string
	// Prefix goes before the name of every part file.
	Prefix string
	// Overwrite replaces an output that a job wrote, unless it holds one of Inputs.
	Overwrite bool
	Inputs    []input.File
	// Direct adds the files to a directory that may exist, with Run in their names.
	Direct bool
	// MayBeDone puts off refusing an existing output until Check.
	MayBeDone bool
	// Wanted says what to do with a dead run, given its journal. If nil, any is taken over.
	Wanted func(journal string) Verdict
	// Waiting, if set, is told of a wait to see if another host's run lives.
	Waiting func(host string)
}

// Transaction is an output in the making.
type Transaction struct {
	Options
	// Fingerprint goes into the manifest.
	Fingerprint string
	// JustPublished means that the last run died between publishing and clearing up.
	JustPublished bool

	stopBeating func()
	dir         string
	created     []string // parents of the output that did not exist, deepest first
	files       map[string]int64
	dirs        map[string]bool
	newest      time.Time
}

func newTransaction(o Options) *Transaction {
	t := &Transaction{Options: o, files: map[string]int64{}, dirs: map[string]bool{".": true}, stopBeating: func() {}}
	if resolved, err := filepath.EvalSymlinks(o.Path); err == nil {
		t.Path = resolved
	}
	if o.Direct {
		t.Prefix += t.Run + "-"
	}
	return t
}

const homeSuffix = ".ringmr"

func (t *Transaction) home() string {
	if t.Direct {
		return filepath.Join(t.Path, homeSuffix)
	}
	return filepath.Join(filepath.Dir(t.Path), "."+filepath.Base(t.Path)+homeSuffix)
}

// Begin checks that the output may be written, and takes over a dead run's directory or
// makes one. Retain or Abort must follow.
func Begin(o Options) (*Transaction, error) {
	t := newTransaction(o)
	previous, err := t.recover()
	if err != nil {
		return nil, err
	}
	t.JustPublished = previous != "" && !exists(filepath.Join(previous, "new"))
	if !o.MayBeDone && !t.JustPublished {
		if err := t.Check(); err != nil {
			return nil, err
		}
	}
	for dir := filepath.Dir(t.home()); !exists(dir); dir = filepath.Dir(dir) {
		t.created = append(t.created, dir)
	}
	if err := t.claim(previous); err != nil {
		t.Abort(previous != "")
		return nil, err
	}
	return t, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

func (t *Transaction) path(name string) string { return filepath.Join(t.dir, name) }

// Dir is the run's directory.
func (t *Transaction) Dir() string { return t.dir }

// Transient is a directory that the next run, if not this one, empties.
func (t *Transaction) Transient() string { return t.path(AttemptsDir) }

// Journal is the path of the run's.
func (t *Transaction) Journal() string { return t.path(journalName) }

// Marker is a path that exists only on hosts that share Dir.
func (t *Transaction) Marker() string { return filepath.Join(t.path(AttemptsDir), t.Run) }

// Log is the file for the run's log. It is published as _log if it exists.
func (t *Transaction) Log() string { return t.path("log") }

// Events is the file for the run's story. It is published as _events if it exists, unless the output is Direct.
func (t *Transaction) Events() string { return t.path("events") }

// Check refuses an output that exists and may not be replaced.
func (t *Transaction) Check() error {
	if !exists(t.Path) {
		return nil
	}
	if t.Direct {
		return t.checkDirect()
	}
	if !t.Overwrite {
		return fmt.Errorf("%s exists: choose another, or replace it with --overwrite", t.Path)
	}
	if _, err := checkAccounted(t.Path, t.Inputs); err != nil {
		return fmt.Errorf("will not overwrite %s: %w; choose another output, or remove it yourself", t.Path, err)
	}
	if err := unix.Access(t.Path, unix.W_OK); err != nil {
		return fmt.Errorf("cannot overwrite %s: %w", t.Path, err)
	}
	return nil
}

func (t *Transaction) checkDirect() error {
	if exists(filepath.Join(t.Path, manifestName)) {
		return fmt.Errorf("%s is the whole output of a job, so nothing is added to it", t.Path)
	}
	resolved := map[string]string{}
	for _, f := range t.Inputs {
		dir := filepath.Dir(f.Path)
		if _, known := resolved[dir]; !known {
			resolved[dir], _ = filepath.EvalSymlinks(dir) // a shard's may not be on this host
		}
		if strings.HasPrefix(resolved[dir]+"/", t.Path+"/") {
			return fmt.Errorf("%s holds the input %s, so the job would read what it adds", t.Path, f.Name())
		}
	}
	return nil
}

func (t *Transaction) nameOf(f output.Staged) string { return filepath.Join(f.Dir, t.Prefix+f.Name) }

// Discard takes back files that were committed.
func (t *Transaction) Discard(files []output.Staged) (err error) {
	for _, f := range files {
		err = errors.Join(err, t.remove(t.nameOf(f)))
	}
	return err
}

// remove also removes the directories that this leaves empty.
func (t *Transaction) remove(name string) error {
	delete(t.files, name)
	err := os.Remove(filepath.Join(t.path("new"), name))
	for dir := filepath.Dir(name); dir != "." && os.Remove(filepath.Join(t.path("new"), dir)) == nil; dir = filepath.Dir(dir) {
		delete(t.dirs, dir)
	}
	return err
}

// Commit accepts the files of one attempt, and returns them with their stamps.
func (t *Transaction) Commit(files []output.Staged) ([]output.Staged, error) {
	files = slices.Clone(files)
	return files, t.commit(files)
}

func (t *Transaction) commit(files []output.Staged) (err error) {
	for i, f := range files {
		name := t.nameOf(f)
		if _, taken := t.files[name]; taken || t.dirs[name] || !filepath.IsLocal(name) || !filepath.IsLocal(f.Temporary) {
			return fmt.Errorf("two tasks made the output file %s: put $RINGMR_TASK, or Task.Index, in its name", name)
		} else if name == manifestName || name == successName || name == logName || name == eventsName {
			return fmt.Errorf("a task made the output file %s, which is ringmr's own", name)
		}
		for dir := filepath.Dir(name); !t.dirs[dir]; dir = filepath.Dir(dir) {
			t.dirs[dir] = true
			if err := os.MkdirAll(filepath.Join(t.path("new"), dir), 0o777); err != nil {
				return err
			}
		}
		if files[i].Stamp, err = t.adopt(filepath.Join(t.path(AttemptsDir), f.Temporary), name); err != nil {
			return err
		}
		if t.files[name] != f.Size {
			return fmt.Errorf("the output file %s has %d bytes, but %d were written", name, t.files[name], f.Size)
		}
	}
	return nil
}

func (t *Transaction) adopt(from, name string) (stamp string, err error) {
	to := filepath.Join(t.path("new"), name)
	if err := os.Rename(from, to); err != nil {
		return "", err
	}
	info, err := freshInfo(to)
	if err != nil {
		return "", err
	}
	t.note(name, info)
	return stampOf(info), nil
}

func (t *Transaction) note(name string, info fs.FileInfo) {
	if t.files[name] = info.Size(); info.ModTime().After(t.newest) {
		t.newest = info.ModTime()
	}
}

// freshInfo opens the file, which unlike stat gets fresh attributes over NFS.
func freshInfo(path string) (fs.FileInfo, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	return info, errors.Join(err, file.Close())
}

func stampOf(info fs.FileInfo) string {
	return fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano(), " ", info.Sys().(*syscall.Stat_t).Ino)
}

// Abort ends the run. It leaves the log, if there is one, and with keep all that a later
// run can go on from. It reports whether anything is left in Dir.
func (t *Transaction) Abort(keep bool) (left bool) {
	if t.stopBeating(); t.dir == "" {
		return false
	}
	// What cannot be removed now, the next run on this output clears.
	doomed := []string{AttemptsDir, aliveName, journalName + ".new"}
	if !keep {
		doomed = append(doomed, journalName, SavedDir, "events", ReportName)
	}
	if !keep && !exists(t.path("old")) {
		doomed = append(doomed, "new")
	}
	for _, name := range doomed {
		_ = os.RemoveAll(t.path(name))
	}
	for _, dir := range append([]string{t.dir, t.home()}, t.created...) {
		_ = syscall.Rmdir(dir) // only if empty
	}
	if ended := filepath.Join(t.home(), endedPrefix+t.Run); syscall.Rename(t.dir, ended) == nil {
		t.dir = ended
	}
	return exists(t.dir)
}
