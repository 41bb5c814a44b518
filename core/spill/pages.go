// Package spill stores intermediate data in scratch files.
//
// A file is a stream of bytes cut into pages, so that any stretch of it can be
// read and verified on its own:
//
//	+---------------------+----------+
//	| 4092 bytes of data  | CRC-32C 4 |
//	+---------------------+----------+
//
// The checksum covers the data and starts from the page's number, which also
// catches a page in the wrong place. Offsets count data only.
//
// A spill within that stream is its buckets' blocks in bucket order, followed
// by an index of buckets+1 little-endian 64-bit offsets.
package spill

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync"

	"github.com/ringmr/ringmr/core/scratch"
)

const (
	pageSize = 4096
	pageData = pageSize - crc32.Size
	// Pages go to the kernel this many at a time: enough to hide the call, few
	// enough to stay in cache.
	writePages = 64
	readPages  = 16
)

// ErrCorrupt means that a scratch file does not hold what was written to it.
var ErrCorrupt = errors.New("a scratch file is corrupt: its checksum does not match")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(number int64, page []byte) uint32 {
	return crc32.Update(uint32(number)+1, castagnoli, page[:pageData])
}

// File is a checksummed, append-only stream. One goroutine may write while
// others read what has been flushed.
type File struct {
	file    *scratch.File
	pending []byte
}

// NewFile returns an empty file in space.
func NewFile(space *scratch.Space) *File { return &File{file: space.NewFile()} }

// Offset is where the next byte will go.
func (f *File) Offset() int64 {
	physical := f.file.Size() + int64(len(f.pending))
	return physical/pageSize*pageData + physical%pageSize
}

// Write appends p.
func (f *File) Write(p []byte) (int, error) {
	if f.pending == nil {
		f.pending = make([]byte, 0, writePages*pageSize)
	}
	for rest := p; len(rest) > 0; {
		n := min(len(rest), pageData-len(f.pending)%pageSize)
		f.pending, rest = append(f.pending, rest[:n]...), rest[n:]
		if len(f.pending)%pageSize == pageData {
			f.endPage()
		}
		if len(f.pending) == cap(f.pending) {
			if err := f.Flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (f *File) endPage() {
	start := len(f.pending) / pageSize * pageSize
	f.pending = f.pending[:start+pageSize]
	page := f.pending[start:]
	binary.LittleEndian.PutUint32(page[pageData:], checksum((f.file.Size()+int64(start))/pageSize, page))
}

// Flush makes all that was written readable, and moves on to a new page.
func (f *File) Flush() error {
	if len(f.pending)%pageSize != 0 {
		f.endPage()
	}
	if len(f.pending) == 0 {
		return nil
	}
	err := f.file.Append(f.pending)
	f.pending = f.pending[:0]
	return err
}

// Forget frees the disk space of the whole pages within [from, to).
func (f *File) Forget(from, to int64) {
	if first, last := (from+pageData-1)/pageData, to/pageData; first < last {
		f.file.Forget(first*pageSize, (last-first)*pageSize)
	}
}

// Close deletes the file's contents and leaves it empty.
func (f *File) Close() {
	f.file.Close()
	f.pending = f.pending[:0]
}

var readBuffers = sync.Pool{New: func() any { return new([readPages * pageSize]byte) }}

// ReaderMemory is the heap that an unfinished Reader holds.
const ReaderMemory = readPages * pageSize

// Reader reads a stretch of a File, and hands out no byte unverified.
type Reader struct {
	file    *scratch.File
	at, end int64
	buffer  *[readPages * pageSize]byte
	pages   []byte // verified, starting with the one that holds at
}

// Open returns a reader of [from, to).
func (f *File) Open(from, to int64) *Reader { return &Reader{file: f.file, at: from, end: to} }

func (r *Reader) Read(p []byte) (int, error) {
	if r.at == r.end {
		return 0, io.EOF
	}
	if len(r.pages) == 0 {
		if err := r.load(); err != nil {
			return 0, err
		}
	}
	within := r.at % pageData
	n := copy(p, r.pages[within:min(pageData, within+r.end-r.at)])
	r.at += int64(n)
	if r.at == r.end {
		readBuffers.Put(r.buffer)
		r.buffer, r.pages = nil, nil
	} else if within+int64(n) == pageData {
		r.pages = r.pages[pageSize:]
	}
	return n, nil
}

func (r *Reader) load() error {
	if r.buffer == nil {
		r.buffer = readBuffers.Get().(*[readPages * pageSize]byte)
	}
	first := r.at / pageData
	count := min(readPages, (r.end-1)/pageData+1-first)
	pages := r.buffer[:count*pageSize]
	if err := r.file.ReadFull(pages, first*pageSize); err != nil {
		return err
	}
	for i := range count {
		if page := pages[i*pageSize:]; binary.LittleEndian.Uint32(page[pageData:]) != checksum(first+i, page) {
			return ErrCorrupt
		}
	}
	r.pages = pages
	return nil
}
