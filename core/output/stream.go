// Package output writes part files.
package output

import (
	"bufio"
	"errors"
	"io"
	"sync/atomic"

	"github.com/ringmr/ringmr/core/compression"
	"github.com/ringmr/ringmr/core/mem"
)

// StreamBuffers is how many buffers a Stream takes: one being filled, one being
// written, and one to even out the two.
const StreamBuffers = 3

// Stream writes page-aligned buffers in the background.
type Stream struct {
	dst     io.WriteCloser
	size    int
	memory  []byte
	unused  []byte // of memory
	current []byte
	file    counted

	full, empty chan []byte
	failed      atomic.Pointer[error]
}

// NewStream returns a stream to dst, with buffers of about the given size. The codec may be nil.
func NewStream(dst io.WriteCloser, codec *compression.Codec, bufferSize int) (*Stream, error) {
	s := &Stream{file: counted{WriteCloser: dst}, size: max(bufferSize&^(alignment-1), alignment)}
	if s.dst = &s.file; codec != nil {
		s.dst = compress(&s.file, codec, s.size)
	}
	var err error
	if s.memory, err = mem.Map(StreamBuffers * s.size); err != nil {
		return nil, errors.Join(err, dst.Close())
	}
	s.current, s.unused = s.memory[:0:s.size], s.memory[s.size:]
	return s, nil
}

// Buffer returns the buffer to append to.
func (s *Stream) Buffer() []byte { return s.current }

// Swap takes back the buffer with what was appended, and returns one with room.
func (s *Stream) Swap(filled []byte) ([]byte, error) {
	if s.current = filled; len(filled) < cap(filled) {
		return s.current, nil
	}
	if s.full == nil {
		s.full, s.empty = make(chan []byte, StreamBuffers), make(chan []byte, StreamBuffers)
		go s.drain()
	}
	s.full <- filled
	if len(s.unused) > 0 {
		s.current, s.unused = s.unused[:0:s.size], s.unused[s.size:]
	} else {
		s.current = <-s.empty
	}
	return s.current, s.err()
}

func (s *Stream) drain() {
	for buffer := range s.full {
		s.write(buffer)
		s.empty <- buffer[:0]
	}
	close(s.empty)
}

func (s *Stream) write(p []byte) {
	if len(p) > 0 && s.err() == nil {
		if _, err := s.dst.Write(p); err != nil {
			s.failed.Store(&err)
		}
	}
}

func (s *Stream) err() error {
	if err := s.failed.Load(); err != nil {
		return *err
	}
	return nil
}

// Close writes what was handed back, closes the destination and returns the size.
func (s *Stream) Close() (int64, error) {
	if s.full != nil {
		close(s.full)
		for range s.empty { // waits for drain to end
		}
	}
	s.write(s.current)
	mem.Unmap(s.memory)
	closeErr := s.dst.Close()
	if err := s.err(); err != nil {
		return 0, err
	}
	return s.file.size, closeErr
}

type counted struct {
	io.WriteCloser
	size int64
}

func (c *counted) Write(p []byte) (int, error) {
	n, err := c.WriteCloser.Write(p)
	c.size += int64(n)
	return n, err
}

type compressed struct {
	compression.Writer
	buffer *bufio.Writer
	file   io.Closer
}

func compress(file io.WriteCloser, codec *compression.Codec, bufferSize int) compressed {
	c := compressed{codec.NewWriter(), bufio.NewWriterSize(file, min(bufferSize, 2*minDirect)), file}
	c.Reset(c.buffer)
	return c
}

func (c compressed) Close() error {
	return errors.Join(c.Writer.Close(), c.buffer.Flush(), c.file.Close())
}
