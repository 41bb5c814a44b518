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
		files, err := walk(paths, Hidden)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
		all = append(all, slices.Compact(files)...)
	}
	return all, nil
}

// ListAll lists a file, or all below a directory, hidden or not.
func ListAll(path string) ([]File, error) {
	return walk([]string{path}, func(string) bool { return false })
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
