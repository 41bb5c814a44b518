package task

import (
	"fmt"
	"slices"
	"time"

	"github.com/ringmr/ringmr/core/compression"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/output"
)

const (
	// maxStreamBuffer is the size from which a write runs at a disk's full speed.
	maxStreamBuffer = 2 * mem.MiB
	// smallStreamBuffer is for a file that is one of many open at once.
	smallStreamBuffer = 16 * mem.KiB
)

// File is an output file of the current attempt.
type File struct {
	output.Writer
	thread *Thread
	staged output.Staged
	stream *output.Stream // nil while a shared part's output is held back
	codec  *compression.Codec
	shared bool
}

// Create starts the file that will be dir/name in the output, with the job's
// prefix before name. The codec may be nil.
func (t *Thread) Create(dir, name string, codec *compression.Codec, oneOfMany bool) *File {
	f := &File{thread: t, codec: codec, shared: t.unit != nil}
	f.staged = output.Staged{Dir: dir, Name: name, Temporary: fmt.Sprintf("%d.%d", t.Attempt.ID, len(t.result.Files)+len(t.files))}
	switch {
	case !f.shared:
		f.attach(t.newStream(f.staged.Temporary, codec, oneOfMany))
	case t.unit.hasTurn():
		f.takeTurn()
	default:
		t.Check(t.buffer.Grow(t.buffer.Share()))
		f.Buffer = t.buffer.Bytes[:0]
		f.Swap = func(full []byte) []byte {
			f.Buffer = full
			f.takeTurn()
			return f.Swap(f.Buffer)
		}
	}
	t.files = append(t.files, f)
	return f
}

func (t *Thread) newStream(name string, codec *compression.Codec, oneOfMany bool) *output.Stream {
	buffers := t.runner.buffers
	if oneOfMany {
		buffers = t.runner.smallBuffers
	}
	dst, err := t.Env().CreateOutput(name)
	t.Check(err)
	stream, err := output.NewStream(dst, codec, buffers)
	t.Check(err)
	return stream
}

func (f *File) attach(stream *output.Stream) {
	f.stream, f.Buffer = stream, stream.Buffer()
	f.Swap = func(full []byte) []byte {
		defer f.thread.runner.Counters.Since(counter.DiskWait, time.Now())
		next, err := stream.Swap(full)
		f.Buffer = next
		f.thread.Check(err)
		return next
	}
}

// takeTurn waits for the shared part's stream and writes what was held back.
func (f *File) takeTurn() {
	t := f.thread
	t.awaitTurn()
	part, held := t.unit.part, f.Buffer
	if part.stream == nil {
		part.staged = f.staged
		part.staged.Temporary = fmt.Sprintf("%d.0", t.Attempt.ID)
		part.stream = t.newStream(part.staged.Temporary, f.codec, false)
	}
	f.attach(part.stream)
	f.Put(mem.String(held))
}

// Close finishes the file.
func (f *File) Close() {
	t := f.thread
	if f.stream == nil {
		f.takeTurn()
	}
	f.Swap(f.Buffer)
	t.files = slices.DeleteFunc(t.files, func(open *File) bool { return open == f })
	if !f.shared {
		t.addStaged(t.endStream(f.stream, f.staged))
	}
}

func (t *Thread) endStream(stream *output.Stream, staged output.Staged) output.Staged {
	defer t.runner.Counters.Since(counter.DiskWait, time.Now())
	var finish func() error
	staged.Size, finish = stream.End()
	t.Env().FinishOutput(staged.Temporary, finish)
	return staged
}

// newBuffers shares out each thread's Output. One buffer of it is being filled.
func newBuffers(b mem.Budget) (large, small *output.Buffers) {
	const least = 3
	size := min(b.Output/least, maxStreamBuffer)
	return output.NewBuffers(size, b.Threads*(b.Output/size-1)-b.Threads/2), output.NewBuffers(smallStreamBuffer, 64)
}

func (f *File) abandon() {
	if !f.shared {
		f.thread.endStream(f.stream, f.staged)
	}
}

func (t *Thread) addStaged(s output.Staged) {
	t.result.Files = append(t.result.Files, s)
	t.Count(counter.OutputBytes, s.Size)
}
