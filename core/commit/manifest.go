package commit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/ringmr/ringmr/core/input"
)

const (
	manifestName = "_manifest"
	successName  = "_SUCCESS"
	logName      = "_log"
	eventsName   = "_events"
	// ReportName is the one file that may be added to an output later.
	ReportName = "_report.html"
)

// manifestVersion is that of the format below, which every later release must read.
const manifestVersion = 1

// manifest is the JSON in an output's _manifest. The file is no older than any
// that it lists, so that one edited since can be told.
type manifest struct {
	Version int    `json:"version"`
	Job     string `json:"job"`
	// Fingerprint is a hash of the job and its input. It may be absent.
	Fingerprint string         `json:"fingerprint,omitempty"`
	Files       []manifestFile `json:"files"`
}

type manifestFile struct {
	// Name is relative to the output.
	Name string `json:"name"`
	Size int64  `json:"size"`
}

func (t *Transaction) writeManifest(dir string) error {
	m := manifest{Version: manifestVersion, Job: t.Job, Fingerprint: t.Fingerprint, Files: []manifestFile{}}
	for _, name := range slices.Sorted(maps.Keys(t.files)) {
		m.Files = append(m.Files, manifestFile{name, t.files[name]})
	}
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	path := filepath.Join(dir, manifestName)
	if err := errors.Join(os.WriteFile(path, append(text, '\n'), 0o666), os.WriteFile(filepath.Join(dir, successName), nil, 0o666)); err != nil {
		return err
	}
	// Another host's clock may be ahead of this one's.
	if info, err := os.Stat(path); err != nil || !info.ModTime().Before(t.newest) {
		return err
	}
	return os.Chtimes(path, time.Time{}, t.newest)
}

// Done reports whether the output is that of a job with one of these fingerprints, and its files are as that left them.
func (t *Transaction) Done(fingerprints ...string) bool {
	var m manifest
	text, err := os.ReadFile(filepath.Join(t.Path, manifestName))
	written, statErr := os.Stat(filepath.Join(t.Path, manifestName))
	if err != nil || statErr != nil || json.Unmarshal(text, &m) != nil || !slices.Contains(fingerprints, m.Fingerprint) {
		return false
	}
	return !slices.ContainsFunc(m.Files, func(f manifestFile) bool {
		info, err := os.Stat(filepath.Join(t.Path, f.Name))
		return err != nil || info.Size() != f.Size || f.Size > 0 && info.ModTime().After(written.ModTime())
	})
}

// readManifest returns the size of each path that a job wrote in dir, with -1
// for a directory, and when the job finished.
func readManifest(dir string) (sizes map[string]int64, finished time.Time, err error) {
	path := filepath.Join(dir, manifestName)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, finished, nil
	} else if err != nil {
		return nil, finished, err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, finished, err
	}
	var m manifest
	if err := json.Unmarshal(text, &m); err != nil || m.Version != manifestVersion {
		return nil, finished, fmt.Errorf("its %s is not one that this version of ringmr wrote", manifestName)
	}
	sizes = map[string]int64{manifestName: info.Size(), successName: 0}
	for _, f := range m.Files {
		sizes[f.Name] = f.Size
		for parent := filepath.Dir(f.Name); parent != "." && parent != "/"; parent = filepath.Dir(parent) {
			sizes[parent] = -1
		}
	}
	return sizes, info.ModTime(), nil
}

// checkAccounted lists what dir holds, parents first, if a job wrote all of it
// and none of it is among inputs.
func checkAccounted(dir string, inputs []input.File) (paths []string, err error) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil, errors.Join(err, errors.New("it is not a directory"))
	}
	sizes, finished, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	byInode := map[uint64][]input.File{}
	for _, f := range inputs {
		byInode[f.Inode] = append(byInode[f.Inode], f)
	}
	err = walkInfo(dir, func(path string, info fs.FileInfo) error {
		if path == dir {
			return nil
		}
		name, _ := filepath.Rel(dir, path)
		size, listed := sizes[name]
		for _, f := range byInode[info.Sys().(*syscall.Stat_t).Ino] {
			if f.Size == info.Size() && f.Modified == info.ModTime().UnixNano() {
				return fmt.Errorf("it holds the input %s", f.Name())
			}
		}
		switch {
		case name == ReportName && !listed && info.Mode().IsRegular():
		case !listed || info.IsDir() != (size < 0) || !info.IsDir() && !info.Mode().IsRegular():
			return fmt.Errorf("it holds %s, which no job wrote there", name)
		case !info.IsDir() && (info.Size() != size || size > 0 && info.ModTime().After(finished)):
			return fmt.Errorf("it holds %s, which has changed since a job wrote it", name)
		}
		paths = append(paths, path)
		return nil
	})
	return paths, err
}

func walkInfo(dir string, do func(path string, info fs.FileInfo) error) error {
	return filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		return do(path, info)
	})
}

// removeOld deletes a replaced output, if a job wrote all that it holds.
func removeOld(dir string) error {
	paths, err := checkAccounted(dir, nil)
	// The manifest goes last, so that a crash leaves the rest accounted for.
	manifest := filepath.Join(dir, manifestName)
	if i := slices.Index(paths, manifest); i >= 0 {
		paths = slices.Insert(slices.Delete(paths, i, i+1), 0, manifest)
	}
	for _, path := range slices.Backward(append([]string{dir}, paths...)) {
		if err == nil {
			err = os.Remove(path)
		}
	}
	if err != nil {
		return fmt.Errorf("the previous output was moved to %s and is left there: %w", dir, err)
	}
	return nil
}
