package commit

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ringmr/ringmr/core/output"
)

// The directories of a run in which hosts write.
const (
	AttemptsDir = "attempts"
	SavedDir    = "saved"
)

// RunDir is a run's directory, as a host that sees it uses it. Names may come from
// peers, and have the form DIR/FILE.
type RunDir string

func (d RunDir) locate(name string, dirs ...string) (string, error) {
	dir, file, _ := strings.Cut(name, "/")
	if d == "" || !slices.Contains(dirs, dir) || file != filepath.Base(file) || file == "." || !filepath.IsLocal(file) {
		return "", fmt.Errorf("%q is not among the job's files", name)
	}
	return filepath.Join(string(d), name), nil
}

// Create makes a file of an attempt, or extends one of saved map output.
func (d RunDir) Create(name string) (io.WriteCloser, error) {
	path, err := d.locate(name, AttemptsDir, SavedDir)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(name, SavedDir) {
		return output.Extend(path)
	}
	return output.Create(path)
}

// OpenSaved reads a stretch of saved map output.
func (d RunDir) OpenSaved(name string, offset, size int64) (io.ReadCloser, error) {
	path, err := d.locate(name, SavedDir)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(file, offset, size), file}, err
}
