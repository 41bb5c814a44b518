package input

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"
)

// MissingError reports an entry that names nothing.
type MissingError struct{ Path string }

func (e MissingError) Error() string { return "nothing matches " + e.Path }

// List expands entries, each a file, a directory or a glob, relative to dir.
// The files of one entry are in order of path. Within directories and among a
// glob's matches, names that start with _ or . are passed over.
func List(dir string, entries []string) ([]File, error) {
	var all []File
	for _, entry := range entries {
		paths, err := Expand(dir, entry)
		if err != nil {
			return nil, err
		}
		var files []File
		for _, path := range paths {
			if files, err = walk(files, path, Hidden, nil); err != nil {
				return nil, err
			}
		}
		slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
		all = append(all, slices.Compact(files)...)
	}
	return all, nil
}

// ListAll lists a file, or all below a directory, hidden or not.
func ListAll(path string) ([]File, error) {
	return walk(nil, path, func(string) bool { return false }, nil)
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Expand returns the files and directories that an entry names.
func Expand(dir, entry string) ([]string, error) {
	// A name that exists is taken as it is, whatever characters it holds.
	literal := resolve(dir, entry)
	if _, err := os.Lstat(literal); err == nil {
		return []string{literal}, nil
	} else if errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	base, pattern := doublestar.SplitPattern(filepath.Clean(entry))
	base = resolve(dir, base)
	matches, err := doublestar.Glob(os.DirFS(base), pattern, doublestar.WithFailOnIOErrors())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", literal, err)
	}
	var paths []string
	for _, match := range matches {
		if match == "." || hiddenParts(match) <= hiddenParts(pattern) {
			paths = append(paths, filepath.Join(base, match))
		}
	}
	if len(paths) == 0 {
		return nil, MissingError{literal}
	}
	return paths, nil
}

// Hidden reports whether listings pass over a file of this name.
func Hidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

func hiddenParts(path string) (n int) {
	for name := range strings.SplitSeq(path, "/") {
		if Hidden(name) {
			n++
		}
	}
	return n
}

func walk(files []File, path string, skip func(name string) bool, ancestors []fs.FileInfo) ([]File, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		if info.Mode()&0o444 != 0o444 && unix.Access(path, unix.R_OK) == unix.EACCES {
			return nil, &fs.PathError{Op: "read", Path: path, Err: unix.EACCES}
		}
		return append(files, describe(path, info)), nil
	case !info.IsDir():
		return nil, fmt.Errorf("%s is neither a regular file nor a directory", path)
	case slices.ContainsFunc(ancestors, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
		return nil, fmt.Errorf("%s is a link to a directory that holds it", path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if skip(entry.Name()) {
			continue
		}
		if files, err = walk(files, filepath.Join(path, entry.Name()), skip, append(ancestors, info)); err != nil {
			return nil, err
		}
	}
	return files, nil
}
