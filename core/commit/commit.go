// Package commit makes a job's output appear whole, synced to disk, or not at all.
//
// A run works in a hidden directory beside the output:
//
//	.NAME.ringmr/HOST.PID.START/
//	    attempts/   files being written
//	    new/        committed files; one rename makes it the output
//	    old/        the output being replaced, between two renames
//	    log         what the tasks printed
package commit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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
}

// Transaction is an output in the making.
type Transaction struct {
	Options
	dir     string
	created []string // parents of the output that did not exist, deepest first
	files   map[string]int64
	dirs    map[string]bool
	newest  time.Time
}

// Begin clears up after dead runs, checks that the output may be written, and
// makes the run's directory.
func Begin(o Options) (*Transaction, error) {
	t := &Transaction{Options: o, files: map[string]int64{}, dirs: map[string]bool{".": true}}
	if resolved, err := filepath.EvalSymlinks(o.Path); err == nil {
		t.Path = resolved
	}
	home := filepath.Join(filepath.Dir(t.Path), "."+filepath.Base(t.Path)+".ringmr")
	if o.Direct {
		home = filepath.Join(t.Path, ".ringmr")
	}
	if err := t.recover(home); err != nil {
		return nil, err
	}
	if err := t.checkExisting(); err != nil {
		return nil, err
	}
	for dir := filepath.Dir(home); !exists(dir); dir = filepath.Dir(dir) {
		t.created = append(t.created, dir)
	}
	self, err := ownName()
	if err != nil {
		return nil, err
	}
	t.dir = filepath.Join(home, self)
	if err = os.MkdirAll(home, 0o777); err == nil {
		// The run's directory is private, as the output that it replaces may be.
		err = errors.Join(os.MkdirAll(t.Marker(), 0o700), os.Mkdir(t.path("new"), 0o777))
	}
	if err != nil {
		t.Abort()
		return nil, fmt.Errorf("cannot write %s: %w", t.Path, err)
	}
	return t, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
}

func (t *Transaction) path(name string) string { return filepath.Join(t.dir, name) }

// Attempts is the directory in which attempts write.
func (t *Transaction) Attempts() string { return t.path("attempts") }

// Marker is a path that exists only on hosts that share Attempts.
func (t *Transaction) Marker() string { return filepath.Join(t.Attempts(), t.Run) }

// Log is the file for the run's log. It is published as _log if it exists.
func (t *Transaction) Log() string { return t.path("log") }

// Protect adds inputs that were not known at the start.
func (t *Transaction) Protect(inputs []input.File) error {
	t.Inputs = append(t.Inputs, inputs...)
	return t.checkExisting()
}

func (t *Transaction) checkExisting() error {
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

func (t *Transaction) nameOf(f output.Staged) string {
	if t.Direct {
		return filepath.Join(f.Dir, t.Prefix+t.Run+"-"+f.Name)
	}
	return filepath.Join(f.Dir, t.Prefix+f.Name)
}

// Discard takes back files that were committed.
func (t *Transaction) Discard(files []output.Staged) (err error) {
	for _, f := range files {
		err = errors.Join(err, t.remove(t.nameOf(f)))
	}
	return err
}

// DiscardAll takes back all that were.
func (t *Transaction) DiscardAll() (err error) {
	for name := range t.files {
		err = errors.Join(err, t.remove(name))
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

// Commit accepts the files of one attempt.
func (t *Transaction) Commit(files []output.Staged) error {
	for _, f := range files {
		name := t.nameOf(f)
		if _, taken := t.files[name]; taken || t.dirs[name] || !filepath.IsLocal(name) || !filepath.IsLocal(f.Temporary) {
			return fmt.Errorf("two tasks made the output file %s: put $RINGMR_TASK, or Task.Index, in its name", name)
		} else if name == manifestName || name == successName || name == logName {
			return fmt.Errorf("a task made the output file %s, which is ringmr's own", name)
		}
		for dir := filepath.Dir(name); !t.dirs[dir]; dir = filepath.Dir(dir) {
			t.dirs[dir] = true
			if err := os.MkdirAll(filepath.Join(t.path("new"), dir), 0o777); err != nil {
				return err
			}
		}
		if err := t.adopt(filepath.Join(t.Attempts(), f.Temporary), name); err != nil {
			return err
		}
		if t.files[name] != f.Size {
			return fmt.Errorf("the output file %s has %d bytes, but %d were written", name, t.files[name], f.Size)
		}
	}
	return nil
}

func (t *Transaction) adopt(from, name string) error {
	to := filepath.Join(t.path("new"), name)
	if err := os.Rename(from, to); err != nil {
		return err
	}
	// Opening it, unlike stat, gets fresh attributes over NFS.
	file, err := os.Open(to)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil {
		if t.files[name] = info.Size(); info.ModTime().After(t.newest) {
			t.newest = info.ModTime()
		}
	}
	return errors.Join(err, file.Close())
}

// Abort removes all that the run wrote but its log, and reports whether there is one.
func (t *Transaction) Abort() (keptLog bool) {
	// What cannot be removed now, the next run on this output clears.
	_ = os.RemoveAll(t.Attempts())
	if !exists(t.path("old")) {
		_ = os.RemoveAll(t.path("new"))
	}
	for _, dir := range append([]string{t.dir, filepath.Dir(t.dir)}, t.created...) {
		_ = os.Remove(dir) // only if empty
	}
	return exists(t.Log())
}
