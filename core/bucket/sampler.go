package bucket

import "bytes"

// maxSampleKey bounds the size of cuts. Keys that share a longer prefix share a bucket.
const maxSampleKey = 256

// Sampler keeps an evenly spaced sample of a stream of keys of unknown length.
type Sampler struct {
	// Keys is the sample.
	Keys [][]byte

	limit, stride, skip int
}

// NewSampler returns a sampler that keeps between limit/2 and limit keys.
func NewSampler(limit int) *Sampler { return &Sampler{limit: limit &^ 1, stride: 1} }

// Offer shows key to the sampler, which copies it if it is wanted.
func (s *Sampler) Offer(key []byte) {
	if s.skip > 0 {
		s.skip--
		return
	}
	if len(s.Keys) == s.limit {
		for i := range s.limit / 2 {
			s.Keys[i] = s.Keys[2*i]
		}
		s.Keys = s.Keys[:s.limit/2]
		s.stride *= 2
	}
	s.Keys = append(s.Keys, bytes.Clone(key[:min(len(key), maxSampleKey)]))
	s.skip = s.stride - 1
}
