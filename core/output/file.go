package output

import (
	"errors"
	"io"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// alignment suits direct I/O on any disk.
const alignment = 4096

// minDirect is the least write that is worth a trip to the disk of its own.
const minDirect = 128 << 10

// File is a new file that is on disk when Close returns.
//
// On a local disk, large aligned writes bypass the page cache: a copy there
// would cost more processor time than sorting does, and would have to be synced
// anyway. Elsewhere, writeback starts at once so that the last sync is short.
type File struct {
	file      *os.File
	offset    int64
	localDisk bool
	direct    bool
}

// Create makes the file at path, which must not exist.
func Create(path string) (*File, error) { return open(path, os.O_EXCL, 0o666) }

// Extend writes at the end of a private file, which it makes if need be.
func Extend(path string) (*File, error) {
	f, err := open(path, 0, 0o600)
	if err == nil {
		if f.offset, err = f.file.Seek(0, io.SeekEnd); err != nil {
			return nil, errors.Join(err, f.file.Close())
		}
	}
	return f, err
}

func open(path string, flags int, mode os.FileMode) (*File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flags, mode)
	if err != nil {
		return nil, err
	}
	var fs unix.Statfs_t
	local := unix.Fstatfs(int(file.Fd()), &fs) == nil && (fs.Type == unix.EXT4_SUPER_MAGIC || fs.Type == unix.XFS_SUPER_MAGIC)
	return &File{file: file, localDisk: local}, nil
}

func (f *File) Write(p []byte) (int, error) {
	aligned := (uintptr(unsafe.Pointer(unsafe.SliceData(p)))|uintptr(len(p))|uintptr(f.offset))%alignment == 0
	if want := f.localDisk && aligned && len(p) >= minDirect; want != f.direct {
		flags := 0
		if want {
			flags = unix.O_DIRECT
		}
		if _, err := unix.FcntlInt(f.file.Fd(), unix.F_SETFL, flags); err == nil {
			f.direct = want
		}
	}
	n, err := f.file.Write(p)
	if !f.direct && len(p) >= minDirect {
		_ = unix.SyncFileRange(int(f.file.Fd()), f.offset, int64(n), unix.SYNC_FILE_RANGE_WRITE) // Close reports errors
	}
	f.offset += int64(n)
	return n, err
}

// Close syncs and closes the file.
func (f *File) Close() error { return errors.Join(f.file.Sync(), f.file.Close()) }
