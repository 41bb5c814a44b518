// Package blocks serves map output and files to the members of a cluster.
//
// A stream carries any number of exchanges, one at a time. Each is a gob-encoded
// request, a body from the client if it uploads, and a body from the server. A
// body is data frames and then an end frame or a failure frame. Integers are
// little-endian. TLS guards the bytes, so frames have no checksum.
//
//	+--------+---------+----------+---------------+------------------+
//	| kind 1 | plain 4 | stored 4 | nanoseconds 4 | stored bytes ... |
//	+--------+---------+----------+---------------+------------------+
//
// Plain is the size after decoding, and nanoseconds what encoding took.
package blocks

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/pierrec/lz4/v4"
)

const (
	frameHeader = 13
	// maxFrame is LZ4's window; larger frames would compress no better.
	maxFrame = 64 << 10
)

const (
	framePlain byte = iota
	frameLZ4
	frameEnd
	frameFailure // its bytes are the message
)

type frameBuffer [frameHeader + maxFrame]byte

var frameBuffers = sync.Pool{New: func() any { return new(frameBuffer) }}

var le = binary.LittleEndian

func (f *frameBuffer) finish(kind byte, plain, stored int, took time.Duration) []byte {
	f[0] = kind
	le.PutUint32(f[1:], uint32(plain))
	le.PutUint32(f[5:], uint32(stored))
	le.PutUint32(f[9:], uint32(min(took, time.Second)))
	return f[:frameHeader+stored]
}

// frameWriter writes the bodies of one stream.
type frameWriter struct {
	stream io.Writer
	packer packer
}

// data writes plain[frameHeader:][:n], compressed if that pays on a link that
// takes linkCost nanoseconds a byte. It returns the bytes sent and how long that took.
func (w *frameWriter) data(plain *frameBuffer, n int, linkCost float64) (int, time.Duration, error) {
	frame := plain.finish(framePlain, n, n, 0)
	if w.packer.worthTrying(linkCost) {
		packed := frameBuffers.Get().(*frameBuffer)
		defer frameBuffers.Put(packed)
		size, took := w.packer.pack(packed[frameHeader:frameHeader+n-1], frame[frameHeader:])
		if frame = plain.finish(framePlain, n, n, took); size > 0 {
			frame = packed.finish(frameLZ4, n, size, took)
		}
	}
	start := time.Now()
	_, err := w.stream.Write(frame)
	return len(frame), time.Since(start), err
}

// end ends a body, with failure's message if there is one.
func (w *frameWriter) end(failure error) error {
	f := frameBuffers.Get().(*frameBuffer)
	defer frameBuffers.Put(f)
	kind, n := frameEnd, 0
	if failure != nil {
		kind, n = frameFailure, copy(f[frameHeader:], failure.Error())
	}
	_, err := w.stream.Write(f.finish(kind, n, n, 0))
	return err
}

// body writes all of src as one body. An error of src goes to the peer.
func (w *frameWriter) body(src io.Reader, linkCost float64) error {
	f := frameBuffers.Get().(*frameBuffer)
	defer frameBuffers.Put(f)
	for {
		n, failure := 0, error(nil)
		for n < maxFrame && failure == nil {
			var more int
			more, failure = src.Read(f[frameHeader+n:])
			n += more
		}
		if failure != nil && failure != io.EOF {
			return w.end(failure)
		}
		if n > 0 {
			if _, _, err := w.data(f, n, linkCost); err != nil {
				return err
			}
		}
		if failure == io.EOF {
			return w.end(nil)
		}
	}
}

// peerError is a failure that the other end reported. The stream is still good.
type peerError string

func (e peerError) Error() string { return string(e) }

var errBadFrame = errors.New("malformed frame")

// bodyReader reads one body.
type bodyReader struct {
	stream io.Reader
	header [frameHeader]byte
	plain  int // bytes of a plain frame still on the stream
	buffer *frameBuffer
	unread []byte // of buffer
	err    error

	received, wire int64
	packing        time.Duration
}

// complete reports whether the whole body has left the stream.
func (r *bodyReader) complete() bool {
	_, reported := r.err.(peerError) //nolint:errorlint // never wrapped here
	return r.err == io.EOF || reported
}

func (r *bodyReader) Read(p []byte) (n int, err error) {
	for r.plain == 0 && len(r.unread) == 0 && r.err == nil {
		r.err = r.nextFrame()
	}
	switch {
	case r.err != nil:
		if r.buffer != nil {
			frameBuffers.Put(r.buffer)
			r.buffer = nil
		}
		return 0, r.err
	case r.plain > 0:
		n, err = r.stream.Read(p[:min(len(p), r.plain)])
		r.plain, r.err = r.plain-n, truncated(err)
	default:
		n = copy(p, r.unread)
		r.unread = r.unread[n:]
	}
	return n, r.err
}

// truncated keeps a stream that breaks off from passing for the end of a body.
func truncated(err error) error {
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return errors.New("the connection was closed")
	}
	return err
}

func (r *bodyReader) nextFrame() error {
	if _, err := io.ReadFull(r.stream, r.header[:]); err != nil {
		return truncated(err)
	}
	kind, plain, stored := r.header[0], int(le.Uint32(r.header[1:])), int(le.Uint32(r.header[5:]))
	if kind > frameFailure || plain > maxFrame || stored > plain || kind != frameLZ4 && stored != plain || kind == frameEnd && plain > 0 {
		return errBadFrame
	}
	r.received, r.wire = r.received+int64(plain), r.wire+int64(frameHeader+stored)
	r.packing += time.Duration(le.Uint32(r.header[9:]))
	switch kind {
	case frameEnd:
		return io.EOF
	case framePlain:
		r.plain = plain
		return nil
	}
	packed := frameBuffers.Get().(*frameBuffer)
	defer frameBuffers.Put(packed)
	if _, err := io.ReadFull(r.stream, packed[:stored]); err != nil {
		return truncated(err)
	}
	if kind == frameFailure {
		return peerError(packed[:stored])
	}
	if r.buffer == nil {
		r.buffer = frameBuffers.Get().(*frameBuffer)
	}
	if n, err := lz4.UncompressBlock(packed[:stored], r.buffer[:plain]); err != nil || n != plain {
		return fmt.Errorf("%w: bad LZ4 block", errBadFrame)
	}
	r.unread = r.buffer[:plain]
	return nil
}
