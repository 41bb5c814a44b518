// Package parity spreads a stream over Reed-Solomon shards, and reads it back from any
// Data of them. It cannot tell that a shard is corrupt: their readers must.
//
// The stream is cut into stripes of Data pieces, to which Parity more are added. Each
// shard is one piece of every stripe. The last stripe's pieces are as short as can be.
package parity

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/reedsolomon"
)

const piece = 64 << 10

// Code is how many shards hold data, and how many parity.
type Code struct{ Data, Parity int }

// Fit returns the code for so many other hosts. With the original, it survives the
// loss of any Parity+1 hosts.
func Fit(peers int) Code {
	// More data shards would save little room, and each is one more host to rebuild from.
	const mostData = 8
	parity := min(peers/2, 1+peers/5, 2)
	return Code{min(peers-parity, mostData), parity}
}

// Shards is their number.
func (c Code) Shards() int { return c.Data + c.Parity }

// ShardSize is the size of each shard of a stream.
func (c Code) ShardSize(stream int64) int64 { return (stream + int64(c.Data) - 1) / int64(c.Data) }

// stripe is the memory for one.
type stripe struct {
	Code
	coder  reedsolomon.Encoder
	memory []byte
}

func newStripe(c Code) (stripe, error) {
	coder, err := reedsolomon.New(c.Data, c.Parity, reedsolomon.WithMaxGoroutines(1))
	return stripe{c, coder, make([]byte, c.Shards()*piece)}, err
}

// pieces lays out a stripe of size bytes, which come first in memory.
func (s stripe) pieces(size int) [][]byte {
	each := int(s.ShardSize(int64(size)))
	return slices.Collect(slices.Chunk(s.memory[:s.Shards()*each], each))
}

// Writer codes a stream.
type Writer struct {
	stripe
	shards []io.Writer
	filled int
}

// NewWriter returns a writer to the code's shards.
func NewWriter(c Code, shards []io.Writer) (*Writer, error) {
	s, err := newStripe(c)
	return &Writer{stripe: s, shards: shards}, err
}

func (w *Writer) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		n := copy(w.memory[w.filled:w.Data*piece], p[written:])
		if written, w.filled = written+n, w.filled+n; w.filled == w.Data*piece {
			err = w.Flush()
		}
	}
	return written, err
}

// Flush writes the last stripe.
func (w *Writer) Flush() error {
	if w.filled == 0 {
		return nil
	}
	pieces := w.pieces(w.filled)
	w.filled = 0
	err := w.coder.Encode(pieces)
	for i := 0; i < len(pieces) && err == nil; i++ {
		_, err = w.shards[i].Write(pieces[i])
	}
	return err
}

// Reader decodes a stream.
type Reader struct {
	stripe
	open   func(shard int, offset int64) (io.ReadCloser, error)
	shards []io.ReadCloser
	failed []error
	offset int64 // in each shard
	left   int64 // of the stream
	unread []byte
}

// NewReader returns a reader of a stream of the given size. When a shard fails, it opens another.
func NewReader(c Code, size int64, open func(shard int, offset int64) (io.ReadCloser, error)) (*Reader, error) {
	s, err := newStripe(c)
	return &Reader{stripe: s, open: open, shards: make([]io.ReadCloser, c.Shards()), failed: make([]error, c.Shards()), left: size}, err
}

func (r *Reader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if err := r.nextStripe(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *Reader) nextStripe() error {
	if r.left == 0 {
		return io.EOF
	}
	size := int(min(r.left, int64(r.Data*piece)))
	pieces, found := r.pieces(size), 0
	for i, p := range pieces {
		if found < r.Data && r.readPiece(i, p) {
			found++
		} else {
			pieces[i] = p[:0] // which is rebuilt in place
		}
	}
	if found < r.Data {
		return fmt.Errorf("too few shards are left: %w", errors.Join(r.failed...))
	}
	if err := r.coder.ReconstructData(pieces); err != nil {
		return err
	}
	r.offset, r.left, r.unread = r.offset+piece, r.left-int64(size), r.memory[:size]
	return nil
}

func (r *Reader) readPiece(shard int, p []byte) bool {
	if r.failed[shard] == nil && r.shards[shard] == nil {
		opened, err := r.open(shard, r.offset)
		if r.failed[shard] = err; err == nil {
			r.shards[shard] = opened
		}
	}
	if r.failed[shard] == nil {
		_, r.failed[shard] = io.ReadFull(r.shards[shard], p)
	}
	return r.failed[shard] == nil
}

// Close closes the shards.
func (r *Reader) Close() (err error) {
	for _, shard := range r.shards {
		if shard != nil {
			err = errors.Join(err, shard.Close())
		}
	}
	return err
}
