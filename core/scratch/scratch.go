// Package scratch gives out temporary files that have no name, so that no other
// user can open them and they vanish with the process, however it ends.
package scratch

import (
	"errors"
	"fmt"
	"os"
	"sort"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// Dir is a directory for scratch files.
type Dir struct {
	Path string
	// Quota, unless zero, is the most that may be stored there.
	Quota int64
}

// Space is a list of directories that fill in order.
type Space struct {
	dirs []Dir
	used []atomic.Int64
}

// NewSpace returns the space made of dirs.
func NewSpace(dirs ...Dir) *Space {
	return &Space{dirs: dirs, used: make([]atomic.Int64, len(dirs))}
}

// File is an append-only file that continues in the next directory when one is
// full or fails. One goroutine may write while others read.
type File struct {
	space *Space
	size  int64

	mu      sync.RWMutex
	extents []extent
}

// extent is the stretch of a File that lies in one directory.
type extent struct {
	file       *os.File
	dir        int
	start, end int64
	forgotten  *atomic.Int64
}

// NewFile returns an empty file, which touches no disk before it is written.
func (s *Space) NewFile() *File { return &File{space: s} }

// Size is the number of bytes written.
func (f *File) Size() int64 { return f.size }

// Append adds p to the end of the file.
func (f *File) Append(p []byte) error {
	dir := 0
	if n := len(f.extents); n > 0 {
		dir = f.extents[n-1].dir
	}
	var problems []string
	for _, earlier := range f.space.dirs[:dir] {
		problems = append(problems, earlier.Path)
	}
	for ; dir < len(f.space.dirs); dir++ {
		err, d := f.appendIn(dir, p), f.space.dirs[dir]
		if err == nil {
			return nil
		} else if cause := errors.Unwrap(err); cause != nil {
			err = cause // the file has no name to show
		}
		problems = append(problems, fmt.Sprintf("%s, after %s: %v", d.Path, humanize.Bytes(uint64(f.space.used[dir].Load())), err))
	}
	return fmt.Errorf("%w in %s", ErrUnusable, strings.Join(problems, "; nor in "))
}

// ErrUnusable means that no directory took a write.
var ErrUnusable = errors.New("cannot write scratch files")

var errQuota = errors.New("it is in memory, so only a quarter of `memory` may go there")

func (f *File) appendIn(dir int, p []byte) (err error) {
	d, used, n := f.space.dirs[dir], &f.space.used[dir], int64(len(p))
	defer func() {
		if err != nil {
			used.Add(-n)
		}
	}()
	if used.Add(n) > d.Quota && d.Quota > 0 {
		return errQuota
	}
	if len(f.extents) == 0 || f.extents[len(f.extents)-1].dir != dir {
		file, err := Create(d.Path)
		if err != nil {
			return err
		}
		f.mu.Lock()
		f.extents = append(f.extents, extent{file, dir, f.size, f.size, new(atomic.Int64)})
		f.mu.Unlock()
	}
	last := &f.extents[len(f.extents)-1]
	if _, err := last.file.WriteAt(p, last.end-last.start); err != nil {
		return err
	}
	f.mu.Lock()
	f.size += n
	last.end = f.size
	f.mu.Unlock()
	return nil
}

// Create opens a nameless file in dir.
func Create(dir string) (*os.File, error) {
	file, err := os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, 0o600)
	if !errors.Is(err, unix.EOPNOTSUPP) && !errors.Is(err, unix.EISDIR) {
		return file, err
	}
	// Network file systems have no O_TMPFILE.
	if file, err = os.CreateTemp(dir, ".ringmr-"); err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// each calls do for the stretches of the real files that hold [off, off+n).
func (f *File) each(off, n int64, do func(e extent, from, n int64) error) error {
	f.mu.RLock()
	defer f.mu.RUnlock()
	i := sort.Search(len(f.extents), func(i int) bool { return f.extents[i].end > off })
	for ; n > 0; i++ {
		if i == len(f.extents) {
			return errors.New("reading past the end of a scratch file")
		}
		e := f.extents[i]
		take := min(n, e.end-off)
		if err := do(e, off-e.start, take); err != nil {
			return fmt.Errorf("reading a scratch file in %s: %w", f.space.dirs[e.dir].Path, err)
		}
		off, n = off+take, n-take
	}
	return nil
}

// ReadFull fills p from offset off.
func (f *File) ReadFull(p []byte, off int64) error {
	return f.each(off, int64(len(p)), func(e extent, from, n int64) error {
		_, err := e.file.ReadAt(p[:n], from)
		p = p[n:]
		return err
	})
}

// Forget frees the disk space of n bytes at off, where the file system can.
func (f *File) Forget(off, n int64) {
	_ = f.each(off, n, func(e extent, from, n int64) error {
		if unix.Fallocate(int(e.file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, from, n) == nil {
			f.space.used[e.dir].Add(-n)
			e.forgotten.Add(n)
		}
		return nil
	})
}

// Close deletes the file's contents and leaves it empty.
func (f *File) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, e := range f.extents {
		_ = e.file.Close() // nothing in it is wanted any more
		f.space.used[e.dir].Add(e.start - e.end + e.forgotten.Load())
	}
	f.extents, f.size = nil, 0
}
