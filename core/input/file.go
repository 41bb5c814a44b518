// Package input lists input files and reads records from spans of them.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"
)

// File is an input file as it was when listed.
type File struct {
	Path string
	// Host is the host that listed it, if that was not the launcher's.
	Host string
	Size int64
	// Inode and the times, in nanoseconds, are the same on all clients of a
	// shared file system. A copy differs in them even if its times were preserved.
	Inode             uint64
	Modified, Changed int64
}

func describe(path string, stat *unix.Stat_t) File {
	return File{Path: path, Size: stat.Size, Inode: stat.Ino, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano()}
}

// call repeats a system call that a signal interrupts, and names the file in its error.
func call(op, path string, do func() error) error {
	for {
		if err := do(); err == nil {
			return nil
		} else if err != unix.EINTR {
			return &fs.PathError{Op: op, Path: path, Err: err}
		}
	}
}

// Name is how messages call the file.
func (f File) Name() string {
	path := strings.ReplaceAll(f.Path, "\n", `\n`)
	if f.Host != "" {
		return f.Host + ":" + path
	}
	return path
}

// Hosts lists the host that has the file on its own disk, if there is one.
func (f File) Hosts() []string {
	if f.Host == "" {
		return nil
	}
	return []string{f.Host}
}

// Span is a stretch of a file. It owns the records that start within it.
type Span struct {
	File       File
	Start, End int64
}

// Source is an open input file.
type Source interface {
	io.ReaderAt
	io.Closer
}

// ErrOtherFile means that this host has something else at a file's path.
var ErrOtherFile = errors.New("not the file that was listed")

// OpenIfSame opens a file that another host listed, if this one is certain to
// see the same file.
func OpenIfSame(f File) (Source, error) {
	return open(f, func(now File) error {
		if now.Host = f.Host; now != f {
			return ErrOtherFile
		}
		return nil
	})
}

// Open opens a file that this host listed.
func Open(f File) (Source, error) { return open(f, f.unchanged) }

func (f File) unchanged(now File) error {
	if now.Size != f.Size || now.Inode != f.Inode || now.Modified != f.Modified {
		return f.changed()
	}
	return nil
}

func (f File) changed() error { return fmt.Errorf("%s changed while the job was running", f.Name()) }

// localFile is a bare descriptor, as an os.File would double the cost of a small file.
type localFile struct {
	descriptor int
	listed     File
}

func open(f File, check func(now File) error) (Source, error) {
	l := &localFile{listed: f}
	if err := call("open", f.Path, func() (err error) {
		// Without O_NONBLOCK, a pipe at that path would hang the open.
		l.descriptor, err = unix.Open(f.Path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		return err
	}); err != nil {
		return nil, err
	}
	if err := l.check(check); err != nil {
		return nil, errors.Join(err, unix.Close(l.descriptor))
	}
	return l, nil
}

func (l *localFile) check(check func(now File) error) error {
	var stat unix.Stat_t
	if err := call("stat", l.listed.Path, func() error { return unix.Fstat(l.descriptor, &stat) }); err != nil {
		return err
	}
	return check(describe(l.listed.Path, &stat))
}

// ReadAt is only asked for bytes that the file had when it was listed.
func (l *localFile) ReadAt(p []byte, off int64) (total int, err error) {
	for total < len(p) && err == nil {
		var n int
		err = call("read", l.listed.Path, func() (err error) {
			n, err = unix.Pread(l.descriptor, p[total:], off+int64(total))
			return err
		})
		if total += max(n, 0); n == 0 {
			err = l.listed.changed()
		}
	}
	return total, err
}

// Close reports a file that changed while it was read.
func (l *localFile) Close() error {
	err := errors.Join(l.check(l.listed.unchanged), unix.Close(l.descriptor))
	l.descriptor = -1
	return err
}

// Unchanged returns an error if a file that this host listed has been written since.
func (f File) Unchanged() error {
	var stat unix.Stat_t
	if call("stat", f.Path, func() error { return unix.Stat(f.Path, &stat) }) != nil {
		return nil // what was read of a file that has gone is still right
	}
	return f.unchanged(describe(f.Path, &stat))
}
