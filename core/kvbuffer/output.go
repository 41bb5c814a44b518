package kvbuffer

import "io"

// Output is all that one Writer took in. Any number of goroutines may read it.
type Output struct {
	segments []*segment
	// Sizes says how much each bucket holds.
	Sizes []Size
}

// Size measures a bucket, without its block headers.
type Size struct{ Bytes, Records int64 }

// Add adds other to s.
func (s *Size) Add(other Size) { s.Bytes, s.Records = s.Bytes+other.Bytes, s.Records+other.Records }

// AddSizes adds each of more to sum, which may be nil.
func AddSizes(sum, more []Size) []Size {
	sum = append(sum, make([]Size, max(len(more)-len(sum), 0))...)
	for i, size := range more {
		sum[i].Add(size)
	}
	return sum
}

// TotalBytes sums those of some buckets.
func TotalBytes(sizes []Size) (n int64) {
	for _, s := range sizes {
		n += s.Bytes
	}
	return n
}

// Open returns the blocks of buckets [from, to). Those of one bucket come in
// the order in which they were written.
func (o *Output) Open(from, to int) io.Reader {
	return &outputReader{rest: o.segments, current: segmentReader{from: from, to: to}}
}

// Release frees the output's memory and disk space.
func (o *Output) Release() {
	for _, s := range o.segments {
		s.ring.release(s)
	}
}

type outputReader struct {
	rest    []*segment
	current segmentReader
}

func (r *outputReader) Read(p []byte) (int, error) {
	for {
		if r.current.segment != nil {
			if n, err := r.current.Read(p); err != io.EOF {
				return n, err
			}
		}
		if len(r.rest) == 0 {
			return 0, io.EOF
		}
		r.current = segmentReader{segment: r.rest[0], from: r.current.from, to: r.current.to}
		r.rest = r.rest[1:]
	}
}
