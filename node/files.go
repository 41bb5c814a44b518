package node

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"sync"

	"github.com/ringmr/ringmr/core/commit"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/net/blocks"
	"github.com/ringmr/ringmr/net/transport"
)

// Files is all that a peer can name: the job's listed inputs, its saved map output, and
// new files among its attempts.
type Files struct {
	mu     sync.RWMutex
	inputs map[string]input.File
	run    string
}

// Export adds inputs and, unless it is empty, sets the run's directory.
func (f *Files) Export(inputs []input.File, run string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.run = cmp.Or(run, f.run); f.inputs == nil {
		f.inputs = make(map[string]input.File, len(inputs))
	}
	for _, file := range inputs {
		f.inputs[file.Path] = file
	}
}

// uploadWindow is what each upload may have waiting.
const uploadWindow = 512 * mem.KiB

// Listen serves the files.
func (f *Files) Listen(net transport.Config) (*transport.Endpoint, error) {
	return transport.Listen(net, uploadWindow, blocks.Server{Stretch: f.read, Upload: f.create}.Serve)
}

func (f *Files) read(s blocks.Stretch) (io.ReadCloser, error) {
	if s.Path == probePath {
		return io.NopCloser(io.LimitReader(rand.NewChaCha8([32]byte{}), probeSize)), nil
	}
	f.mu.RLock()
	file, listed := f.inputs[s.Path]
	run := commit.RunDir(f.run)
	f.mu.RUnlock()
	if !filepath.IsAbs(s.Path) {
		return run.OpenSaved(s.Path, s.Offset, s.Length)
	}
	if !listed || s.Offset < 0 || s.Length < 0 || s.Length > file.Size-s.Offset {
		return nil, fmt.Errorf("%d bytes at %d of %s are not among the job's inputs", s.Length, s.Offset, s.Path)
	}
	source, err := input.Open(file)
	if err != nil {
		return nil, err
	}
	return &stretchReader{section: io.NewSectionReader(source, s.Offset, s.Length), close: sync.OnceValue(source.Close)}, nil
}

// stretchReader closes its file before it reports the end, because that is when
// a change to the file shows.
type stretchReader struct {
	section *io.SectionReader
	close   func() error
}

func (r *stretchReader) Read(p []byte) (int, error) {
	n, err := r.section.Read(p)
	if err == io.EOF {
		err = cmp.Or(r.close(), err)
	}
	return n, err
}

func (r *stretchReader) Close() error { return r.close() }

func (f *Files) create(name string) (io.WriteCloser, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return commit.RunDir(f.run).Create(name)
}
