// Package compression names the codecs of input and output files.
package compression

import (
	"bufio"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
	"github.com/pierrec/lz4/v4"
)

// Codec is a way to compress a stream.
type Codec struct {
	Name, Suffix string
	// Class is Hadoop's for it, without its package.
	Class string
	// Open reads all the members of a stream, and only as far as it is asked to.
	Open func(*bufio.Reader) (io.Reader, error)
	// NewWriter is nil if the codec is only read.
	NewWriter func() Writer
}

// Writer compresses one stream after another.
type Writer interface {
	io.WriteCloser
	Reset(io.Writer)
}

var codecs = []*Codec{
	{"gzip", ".gz", "GzipCodec", func(r *bufio.Reader) (io.Reader, error) { return gzip.NewReader(r) }, func() Writer { return gzip.NewWriter(nil) }},
	{"bzip2", ".bz2", "BZip2Codec", func(r *bufio.Reader) (io.Reader, error) { return bzip2.NewReader(r, nil) }, newBzip2Writer},
	{"zstd", ".zst", "ZStandardCodec", openZstd, newZstdWriter},
	{"lz4", ".lz4", "", openLZ4, func() Writer { return lz4.NewWriter(nil) }},
	{"hadoop-lz4", ".lz4", "Lz4Codec", openLZ4, lz4Blocks.newWriter},
	{"snappy", ".snappy", "SnappyCodec", snappyBlocks.open, snappyBlocks.newWriter},
	{"deflate", ".deflate", "DefaultCodec", openZlib, func() Writer { return zlib.NewWriter(nil) }},
	{"xz", ".xz", "", func(r *bufio.Reader) (io.Reader, error) { return xz.NewReader(r, 0) }, nil},
}

func find(match func(*Codec) bool) *Codec {
	if i := slices.IndexFunc(codecs, match); i >= 0 {
		return codecs[i]
	}
	return nil
}

// ByName returns nil if there is no such codec, as do ByClass and ByPath.
func ByName(name string) *Codec { return find(func(c *Codec) bool { return c.Name == name }) }

// ClassPackage is where Hadoop keeps its codecs.
const ClassPackage = "org.apache.hadoop.io.compress."

// ByClass takes the full name of one of Hadoop's classes.
func ByClass(class string) *Codec {
	if class == ClassPackage+"DeflateCodec" {
		return ByName("deflate")
	}
	return find(func(c *Codec) bool { return c.Class != "" && ClassPackage+c.Class == class })
}

// ByPath goes by a file's suffix.
func ByPath(path string) *Codec {
	suffix := filepath.Ext(path)
	if strings.EqualFold(suffix, ".bgz") {
		suffix = ".gz"
	}
	return find(func(c *Codec) bool { return strings.EqualFold(c.Suffix, suffix) })
}

// Writable lists the names of the codecs that can write.
func Writable() (names []string) {
	for _, c := range codecs {
		if c.NewWriter != nil {
			names = append(names, c.Name)
		}
	}
	return names
}

// With one thread, the decoder starts no goroutine and needs no closing.
func openZstd(r *bufio.Reader) (io.Reader, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
}

func newZstdWriter() Writer {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true)) // valid options
	return w
}

type bzip2Writer struct{ *bzip2.Writer }

func newBzip2Writer() Writer {
	w, _ := bzip2.NewWriter(nil, &bzip2.WriterConfig{Level: bzip2.BestCompression}) // a valid level
	return bzip2Writer{w}
}

func (w bzip2Writer) Reset(dst io.Writer) { _ = w.Writer.Reset(dst) } // never fails

// openLZ4 tells the standard frames from Hadoop's, which have the same suffix.
func openLZ4(r *bufio.Reader) (io.Reader, error) {
	if magic, _ := r.Peek(4); string(magic) == "\x04\x22\x4d\x18" {
		return lz4.NewReader(r), nil
	}
	return lz4Blocks.open(r)
}

// zlibMembers goes on after the end of a member.
type zlibMembers struct {
	source *bufio.Reader
	member io.Reader
}

func openZlib(r *bufio.Reader) (io.Reader, error) {
	member, err := zlib.NewReader(r)
	return &zlibMembers{r, member}, err
}

func (z *zlibMembers) Read(p []byte) (int, error) {
	n, err := z.member.Read(p)
	if err == io.EOF {
		if _, err = z.source.Peek(1); err == nil {
			err = z.member.(zlib.Resetter).Reset(z.source, nil)
		}
	}
	return n, err
}
