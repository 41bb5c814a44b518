// Package host finds out what this host has to offer.
package host

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/ringmr/ringmr/core/scratch"
)

// CPUs is what the affinity mask and the cgroup allow.
func CPUs() int { return runtime.GOMAXPROCS(0) }

// Memory is a safe share of what is free and allowed. The rest is for the page
// cache and for other users.
func Memory() (int64, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	info, err := proc.Meminfo()
	if err != nil || info.MemAvailableBytes == nil {
		return 0, fmt.Errorf("cannot tell how much is free: %w", err)
	}
	allowed := *info.MemAvailableBytes
	if limit, err := memlimit.FromCgroup(); err == nil {
		allowed = min(allowed, limit)
	}
	var addressSpace unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &addressSpace) == nil {
		allowed = min(allowed, addressSpace.Cur/2) // Go reserves much that it never touches
	}
	return int64(allowed / 5 * 3), nil
}

// Expand replaces the $VARIABLES in a path, all of which must be set.
func Expand(path string) (expanded string, err error) {
	expanded = os.Expand(path, func(name string) string {
		if name == "$" {
			return name
		}
		value := os.Getenv(name)
		if value == "" {
			err = fmt.Errorf("$%s is not set", name)
		}
		return value
	})
	return expanded, err
}

// Scratch prepares the scratch directories, which are relative to base, or the
// default one. Those in memory share inMemory bytes; it reports whether any is.
func Scratch(base string, paths []string, inMemory int64) (dirs []scratch.Dir, anyInMemory bool, err error) {
	if len(paths) == 0 {
		paths = []string{defaultScratch()}
	}
	for _, path := range paths {
		if path, err = Expand(path); err != nil {
			return nil, false, err
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(base, path)
		}
		if err = os.MkdirAll(path, 0o700); err == nil {
			err = tryWriting(path)
		}
		if err != nil {
			return nil, false, err
		}
		dir := scratch.Dir{Path: path}
		if isInMemory(path) {
			dir.Quota, anyInMemory = inMemory/int64(len(paths)), true
		}
		dirs = append(dirs, dir)
	}
	return dirs, anyInMemory, nil
}

func defaultScratch() string {
	for _, dir := range []string{os.TempDir(), "/var/tmp", "/tmp"} {
		if !isInMemory(dir) && tryWriting(dir) == nil {
			return dir
		}
	}
	return os.TempDir()
}

func tryWriting(dir string) error {
	file, err := scratch.Create(dir)
	if err != nil {
		return err
	}
	return file.Close()
}

func isInMemory(dir string) bool {
	var fs unix.Statfs_t
	return unix.Statfs(dir, &fs) == nil && (fs.Type == unix.TMPFS_MAGIC || fs.Type == unix.RAMFS_MAGIC)
}

// Room is how many bytes this user may add to a directory's file system.
func Room(dir string) int64 {
	var fs unix.Statfs_t
	_ = unix.Statfs(dir, &fs) // one that fails has none
	return int64(fs.Bavail) * fs.Bsize
}
