package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/task"
)

// Shipped is a file that tasks find in their working directory.
type Shipped struct {
	File input.File
	// Name is relative to that directory.
	Name       string
	Executable bool
	// Unpack means that the file is an archive, and Name the directory for its contents.
	Unpack bool
}

// A run has a directory with these in it.
const (
	workDir   = "work"
	tempDir   = "tmp"
	outputDir = "output"
)

const shippedDir = "files"

// hostDir is the container's directory, with its one copy of the shipped files.
type hostDir struct {
	once  sync.Once
	dir   string
	names []os.DirEntry
	err   error
}

func (h *hostDir) prepare(env task.Env, files []Shipped) (err error) {
	if h.dir, err = env.WorkDir(); err != nil {
		return err
	}
	shipped := filepath.Join(h.dir, shippedDir)
	if err := os.Mkdir(shipped, 0o700); err != nil {
		return err
	}
	for _, f := range files {
		if err := fetch(env, f, filepath.Join(shipped, f.Name)); err != nil {
			return fmt.Errorf("shipping %s: %w", f.File.Path, err)
		}
	}
	h.names, err = os.ReadDir(shipped)
	return err
}

func fetch(env task.Env, f Shipped, path string) (err error) {
	source, err := env.OpenInput(input.Span{File: f.File, End: f.File.Size})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, source.Close()) }()
	content := io.NewSectionReader(source, 0, f.File.Size)
	if f.Unpack {
		return unpack(content, f.File.Path, path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// All tasks share the copy, so none may change it.
	mode := fs.FileMode(0o400)
	if f.Executable {
		mode = 0o500
	}
	return save(os.OpenFile, path, mode, content)
}

func save(open func(string, int, fs.FileMode) (*os.File, error), path string, mode fs.FileMode, content io.Reader) error {
	file, err := open(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// makeDir makes a run's own directory, with links to the shipped files.
func (j *job) makeDir(t *task.Thread, role string) (dir string, err error) {
	h := &j.host
	if h.once.Do(func() { h.err = h.prepare(t.Env(), j.Files) }); h.err != nil {
		t.Fail(h.err)
	}
	dir = filepath.Join(h.dir, fmt.Sprint(role, "-", t.Attempt.ID))
	for _, name := range []string{"", workDir, tempDir, outputDir} {
		err = cmp.Or(err, os.Mkdir(filepath.Join(dir, name), 0o700))
	}
	for _, entry := range h.names {
		err = cmp.Or(err, os.Symlink(filepath.Join(h.dir, shippedDir, entry.Name()), filepath.Join(dir, workDir, entry.Name())))
	}
	return dir, err
}

// publish adds what the program left in its output directory to the job's output.
func (r *run) publish() error {
	root := filepath.Join(r.dir, outputDir)
	files, err := input.ListAll(root)
	for _, f := range files {
		name, _ := filepath.Rel(root, f.Path)
		file, err := os.Open(f.Path)
		if err != nil {
			return err
		}
		published := r.thread.Create(filepath.Dir(name), filepath.Base(name), nil, f.Size < feedSize)
		_, err = io.Copy(published, file)
		published.Close()
		if err = errors.Join(err, file.Close()); err != nil {
			return fmt.Errorf("publishing %s: %w", name, err)
		}
	}
	return err
}
