package task

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/record"
)

// A copy of a batch is an S2 stream, which has a checksum on each of its chunks. In it are
// a line with the format's version and the batch's digest, the batch's blocks as
// package record lays them out, and an empty block of the bucket endOfCopy.
// Copies are saved beside journals, so every later release must read this.
const (
	copyHeader = "ringmr map output 1 %016x\n"
	endOfCopy  = math.MaxUint32
	copyChunk  = 64 * mem.KiB
)

var errOtherCopy = errors.New("it is not the map output that was saved")

// Copy writes a sealed batch to dst.
func (s *Store) Copy(dst io.Writer, stage, batch int, digest uint64) error {
	out := s.get(stage, batch)
	if out == nil {
		return fmt.Errorf("batch %d of stage %d is not held here", batch, stage)
	}
	var end [record.BlockHeader]byte
	record.Block{Bucket: endOfCopy}.Put(end[:])
	packed := s2.NewWriter(dst, s2.WriterConcurrency(1), s2.WriterBlockSize(copyChunk))
	_, err := io.Copy(packed, io.MultiReader(strings.NewReader(fmt.Sprintf(copyHeader, digest)), out.Open(0, len(out.Sizes)), bytes.NewReader(end[:])))
	return errors.Join(err, packed.Close())
}

// Restore puts a batch in the Store from its copy. The slot must have no open batch.
func (r *Runner) Restore(slot int, src io.Reader, stage, batch, buckets int, digest uint64) (Batch, error) {
	t := r.threads[slot]
	t.unbind()
	writer, buffer := t.ring.NewWriter(buckets), mem.NewBuffer(r.budget.Main, t.overdraft)
	defer buffer.Free()
	err := readCopy(src, buckets, digest, buffer, func(b record.Block, records []byte) (err error) {
		writer.SetPlace(b.Place)
		for at := 0; at < len(records) && err == nil; {
			_, _, _, end := record.Bounds(records, at)
			err, at = writer.AppendLarge(b.Bucket, records[at:end]), end
		}
		return err
	})
	out := writer.Close()
	if err != nil {
		out.Release()
		return Batch{}, err
	}
	r.Store.put(stage, batch, out)
	return Batch{Sizes: out.Sizes}, nil
}

func readCopy(src io.Reader, buckets int, digest uint64, buffer *mem.Buffer, do func(record.Block, []byte) error) error {
	blocks, want := record.BlockReader{Reader: s2.NewReader(src, s2.ReaderMaxBlockSize(copyChunk))}, fmt.Sprintf(copyHeader, digest)
	header := make([]byte, len(want))
	if err := blocks.Records(header); err != nil || string(header) != want {
		return cmp.Or(err, errOtherCopy)
	}
	for {
		b, err := blocks.Next()
		switch {
		case err == io.EOF:
			return io.ErrUnexpectedEOF
		case err != nil, b.Bucket == endOfCopy:
			return err
		case int(b.Bucket) >= buckets || b.Size > mem.GiB+mem.MiB:
			return errOtherCopy
		}
		if err := buffer.Grow(max(int(b.Size)+record.Slack, copyChunk)); err != nil {
			return err
		}
		records := buffer.Bytes[:b.Size]
		if err := blocks.Records(records); err != nil || !wellFormed(records) {
			return cmp.Or(err, errOtherCopy)
		}
		if err := do(b, records); err != nil {
			return err
		}
	}
}

func wellFormed(records []byte) bool {
	at := 0
	for at < len(records) {
		_, _, _, at = record.Bounds(records, at)
	}
	return at == len(records)
}
