// Package input lists input files and reads records from spans of them.
package input

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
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

func describe(path string, info fs.FileInfo) File {
	stat := info.Sys().(*syscall.Stat_t)
	return File{Path: path, Size: info.Size(), Inode: stat.Ino, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano()}
}

// Name is how messages call the file.
func (f File) Name() string {
	if f.Host != "" {
		return f.Host + ":" + f.Path
	}
	return f.Path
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

func open(f File, check func(now File) error) (Source, error) {
	// Without O_NONBLOCK, a pipe at that path would hang the open.
	file, err := os.OpenFile(f.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil {
		err = check(describe(f.Path, info))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return localFile{file, f}, nil
}

type localFile struct {
	*os.File
	listed File
}

// ReadAt is only asked for bytes that the file had when it was listed.
func (l localFile) ReadAt(p []byte, off int64) (int, error) {
	n, err := l.File.ReadAt(p, off)
	if err == io.EOF {
		err = l.listed.changed()
	}
	return n, err
}

// Close reports a file that changed while it was read.
func (l localFile) Close() error {
	info, err := l.Stat()
	if err == nil {
		err = l.listed.unchanged(describe(l.listed.Path, info))
	}
	return errors.Join(err, l.File.Close())
}
