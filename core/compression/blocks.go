package compression

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"
)

// blockCodec is Hadoop's framing of raw Snappy or LZ4, which has no magic number
// and no checksum. A block is its plain size and then chunks until that is reached,
// each with its compressed size. Sizes are big-endian.
type blockCodec struct {
	pack   func(dst, src []byte) []byte
	unpack func(dst, src []byte) (int, error)
}

const (
	// writtenChunk is within what Hadoop's default buffer takes.
	writtenChunk = 192 << 10
	maxChunk     = 64 << 20
)

var errBadBlock = errors.New("malformed block")

var snappyBlocks = blockCodec{
	pack: snappy.Encode,
	unpack: func(dst, src []byte) (int, error) {
		if n, err := snappy.DecodedLen(src); err != nil || n > len(dst) {
			return 0, errBadBlock
		}
		plain, err := snappy.Decode(dst, src)
		return len(plain), err
	},
}

var lz4Blocks = blockCodec{
	pack: func(dst, src []byte) []byte {
		n, _ := lz4.CompressBlock(src, dst, nil) // dst is beyond the bound
		return dst[:n]
	},
	unpack: func(dst, src []byte) (int, error) { return lz4.UncompressBlock(src, dst) },
}

type blockReader struct {
	blockCodec
	source        io.Reader
	left          int // of the block
	packed, plain []byte
	unread        []byte
}

func (c blockCodec) open(r *bufio.Reader) (io.Reader, error) {
	return &blockReader{blockCodec: c, source: r}, nil
}

func (r *blockReader) size() (int, error) {
	var size [4]byte
	_, err := io.ReadFull(r.source, size[:])
	return int(binary.BigEndian.Uint32(size[:])), err
}

func (r *blockReader) Read(p []byte) (n int, err error) {
	for len(r.unread) == 0 && err == nil {
		if r.left == 0 {
			r.left, err = r.size()
		} else if err = r.nextChunk(); err == io.EOF {
			err = io.ErrUnexpectedEOF
		}
	}
	n = copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, err
}

func (r *blockReader) nextChunk() error {
	size, err := r.size()
	if err != nil {
		return err
	} else if size == 0 || size > maxChunk {
		return errBadBlock
	}
	r.packed = slices.Grow(r.packed[:0], size)[:size]
	if _, err := io.ReadFull(r.source, r.packed); err != nil {
		return err
	}
	room := min(r.left, maxChunk, 256*size)
	r.plain = slices.Grow(r.plain[:0], room)[:room]
	n, err := r.unpack(r.plain, r.packed)
	if err == nil {
		r.unread, r.left = r.plain[:n], r.left-n
	}
	return err
}

type blockWriter struct {
	blockCodec
	dst           io.Writer
	plain, packed []byte
	wrote         bool
}

func (c blockCodec) newWriter() Writer {
	return &blockWriter{blockCodec: c, plain: make([]byte, 0, writtenChunk), packed: make([]byte, 2*writtenChunk)}
}

func (w *blockWriter) Reset(dst io.Writer) { w.dst, w.plain, w.wrote = dst, w.plain[:0], false }

func (w *blockWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), writtenChunk-len(w.plain))
		if w.plain, rest = append(w.plain, rest[:n]...), rest[n:]; len(w.plain) == writtenChunk {
			if err := w.Close(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

// Close ends the current block. An empty stream is one empty block.
func (w *blockWriter) Close() error {
	if len(w.plain) == 0 && w.wrote {
		return nil
	}
	block := binary.BigEndian.AppendUint32(w.packed[:0], uint32(len(w.plain)))
	if len(w.plain) > 0 {
		chunk := w.pack(w.packed[8:], w.plain)
		block = append(binary.BigEndian.AppendUint32(block, uint32(len(chunk))), chunk...)
	}
	w.plain, w.wrote = w.plain[:0], true
	_, err := w.dst.Write(block)
	return err
}
