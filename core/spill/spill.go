package spill

import (
	"encoding/binary"
	"io"
)

const indexEntry = 8

// Spill locates one spill. Its index stays on disk, so that memory does not
// grow with spills × buckets.
type Spill struct {
	file         *File
	start, index int64
	buckets      int
}

// WriteSpill appends a spill whose buckets are written, in order, by writeBucket.
func (f *File) WriteSpill(buckets int, writeBucket func(bucket int, w io.Writer) error) (*Spill, error) {
	s := &Spill{file: f, start: f.Offset(), buckets: buckets}
	index := binary.LittleEndian.AppendUint64(make([]byte, 0, (buckets+1)*indexEntry), uint64(s.start))
	for bucket := range buckets {
		if err := writeBucket(bucket, f); err != nil {
			return nil, err
		}
		index = binary.LittleEndian.AppendUint64(index, uint64(f.Offset()))
	}
	s.index = f.Offset()
	if _, err := f.Write(index); err != nil {
		return nil, err
	}
	return s, f.Flush()
}

// Size is the number of bytes in the spill's blocks.
func (s *Spill) Size() int64 { return s.index - s.start }

// Open returns the blocks of buckets [from, to), less the first skip bytes.
func (s *Spill) Open(from, to int, skip int64) (*Reader, error) {
	entries := make([]byte, (to-from+1)*indexEntry)
	at := s.index + int64(from)*indexEntry
	if _, err := io.ReadFull(s.file.Open(at, at+int64(len(entries))), entries); err != nil {
		return nil, err
	}
	start, end := binary.LittleEndian.Uint64(entries), binary.LittleEndian.Uint64(entries[len(entries)-indexEntry:])
	return s.file.Open(int64(start)+skip, int64(end)), nil
}

// Forget frees the spill's disk space.
func (s *Spill) Forget() { s.file.Forget(s.start, s.index+int64(s.buckets+1)*indexEntry) }
