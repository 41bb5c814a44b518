package input

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

const (
	// A shared file system answers slowly, but many at once.
	maxListers  = 32
	namesAtOnce = 256
)

// directory is one that is being listed, with those that it lies in.
type directory struct {
	path          string
	descriptor    int
	device, inode uint64
	parent        *directory
}

type walker struct {
	skip    func(name string) bool
	helpers chan struct{}

	mu    sync.Mutex
	found [][]File
}

// walk returns the files at and below paths, in no order.
func walk(paths []string, skip func(name string) bool) ([]File, error) {
	w := &walker{skip: skip, helpers: make(chan struct{}, min(maxListers, 4*runtime.GOMAXPROCS(0)))}
	err := w.visitAll(&directory{descriptor: unix.AT_FDCWD}, paths)
	return slices.Concat(w.found...), err
}

// visitAll gives names to helpers while there are any to spare.
func (w *walker) visitAll(dir *directory, names []string) (err error) {
	var helping errgroup.Group
	for len(names) > 0 && err == nil {
		some := names[:min(len(names), namesAtOnce)]
		if names = names[len(some):]; len(names) == 0 {
			err = w.visit(dir, some)
			break
		}
		select {
		case w.helpers <- struct{}{}:
			helping.Go(func() error {
				defer func() { <-w.helpers }()
				return w.visit(dir, some)
			})
		default:
			err = w.visit(dir, some)
		}
	}
	return cmp.Or(helping.Wait(), err)
}

func (w *walker) visit(dir *directory, names []string) error {
	files := make([]File, 0, len(names))
	for _, name := range names {
		path := name
		if dir.path != "" {
			path = strings.TrimSuffix(dir.path, "/") + "/" + name
		}
		var stat unix.Stat_t
		err := call("stat", path, func() error { return unix.Fstatat(dir.descriptor, name, &stat, 0) })
		switch kind := stat.Mode & unix.S_IFMT; {
		case err != nil:
		case kind == unix.S_IFDIR:
			err = w.enter(&directory{path: path, device: stat.Dev, inode: stat.Ino, parent: dir})
		case kind != unix.S_IFREG:
			err = fmt.Errorf("%s is neither a regular file nor a directory", path)
		case stat.Mode&0o444 != 0o444 && unix.Access(path, unix.R_OK) == unix.EACCES:
			err = &fs.PathError{Op: "read", Path: path, Err: unix.EACCES}
		default:
			files = append(files, describe(path, &stat))
		}
		if err != nil {
			return err
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.found = append(w.found, files)
	return nil
}

func (w *walker) enter(dir *directory) error {
	for outer := dir.parent; outer.path != ""; outer = outer.parent {
		if outer.device == dir.device && outer.inode == dir.inode {
			return fmt.Errorf("%s is a link to a directory that holds it", dir.path)
		}
	}
	file, err := os.Open(dir.path)
	if err != nil {
		return err
	}
	defer file.Close()
	names, err := file.Readdirnames(0)
	if err != nil {
		return err
	}
	dir.descriptor = int(file.Fd())
	return w.visitAll(dir, slices.DeleteFunc(names, w.skip))
}
