// Package output writes part files.
package output

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"sync/atomic"

	"github.com/ringmr/ringmr/core/compression"
)

// Stream writes buffers in the background.
type Stream struct {
	dst     io.Writer
	buffers *Buffers
	current []byte
	// plain is how much has been handed back.
	plain int64
	file  counted

	full    chan []byte
	drained chan struct{}
	failed  atomic.Pointer[error]
}

// NewStream returns a stream to dst. The codec may be nil.
func NewStream(dst io.WriteCloser, codec *compression.Codec, buffers *Buffers) (_ *Stream, err error) {
	s := &Stream{file: counted{WriteCloser: dst}, buffers: buffers}
	if s.dst = &s.file; codec != nil {
		s.dst = compress(&s.file, codec, buffers.size)
	}
	if s.current, err = buffers.take(); err != nil {
		return nil, errors.Join(err, dst.Close())
	}
	return s, nil
}

// Buffer returns the buffer to append to.
func (s *Stream) Buffer() []byte { return s.current }

// Swap takes back the buffer with what was appended, and returns one with room.
func (s *Stream) Swap(filled []byte) ([]byte, error) {
	if s.current = filled; len(filled) < cap(filled) {
		return s.current, nil
	}
	next, err := s.buffers.take()
	if err != nil {
		return filled, err
	}
	s.enqueue()
	s.current = next
	return next, s.err()
}

func (s *Stream) enqueue() {
	if s.full == nil {
		s.full, s.drained = make(chan []byte, cap(s.buffers.queued)), make(chan struct{})
		go s.drain()
	}
	s.buffers.queued <- struct{}{}
	s.plain += int64(len(s.current))
	s.full <- s.current
}

func (s *Stream) drain() {
	for buffer := range s.full {
		s.write(buffer)
		s.buffers.give(buffer)
		<-s.buffers.queued
	}
	close(s.drained)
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

// End takes no more, and returns the file's size. The file is whole and safe once
// finish has succeeded, which must be called, on any goroutine.
func (s *Stream) End() (size int64, finish func() error) {
	s.enqueue()
	close(s.full)
	size = s.plain
	if c, ok := s.dst.(compressed); ok {
		<-s.drained
		if err := c.flush(); err != nil {
			s.failed.CompareAndSwap(nil, &err)
		}
		size = s.file.size
	}
	return size, func() error {
		<-s.drained
		closeErr := s.file.Close()
		return cmp.Or(s.err(), closeErr)
	}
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
}

func compress(file io.Writer, codec *compression.Codec, bufferSize int) compressed {
	c := compressed{codec.NewWriter(), bufio.NewWriterSize(file, min(bufferSize, 2*minDirect))}
	c.Reset(c.buffer)
	return c
}

func (c compressed) flush() error { return errors.Join(c.Close(), c.buffer.Flush()) }
