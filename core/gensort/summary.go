package gensort

import (
	"bytes"
	"hash/crc32"
	"math/big"
)

// Summary describes a run of records.
type Summary struct {
	Records int64
	// Disorders counts the keys that are less than the one before.
	Disorders   int64
	sum         uint128
	first, last [KeySize]byte
}

// Add appends a record to the run.
func (s *Summary) Add(record []byte) {
	key := [KeySize]byte(record)
	s.Append(Summary{Records: 1, sum: uint128{low: uint64(crc32.ChecksumIEEE(record))}, first: key, last: key})
}

// Append appends another run.
func (s *Summary) Append(next Summary) {
	switch {
	case next.Records == 0:
		return
	case s.Records == 0:
		s.first = next.first
	case bytes.Compare(next.first[:], s.last[:]) < 0:
		s.Disorders++
	}
	s.Records, s.Disorders, s.sum, s.last = s.Records+next.Records, s.Disorders+next.Disorders, s.sum.plus(next.sum), next.last
}

// Checksum is the sum of the records' CRC-32s, in hex.
func (s *Summary) Checksum() string {
	sum := new(big.Int).SetUint64(s.sum.high)
	return sum.Lsh(sum, 64).Add(sum, new(big.Int).SetUint64(s.sum.low)).Text(16)
}
