package bench

import (
	"fmt"

	"github.com/ringmr/ringmr/bench/data"
)

// workload is a job with its input.
type workload struct {
	// name is also the job's, and the peers know it.
	name     string
	size     int64
	generate data.Generator
	// digest is equal for outputs that agree.
	digest func(output string) (string, error)
	// expect, if set, is the digest that the output of an input must have.
	expect func(input string) (string, error)
}

var workloads = []workload{
	{name: "terasort", size: 2e9, generate: data.Records, digest: digestRecords, expect: expectSorted},
	{name: "wordcount", size: 1e9, generate: data.Dictionary, digest: data.DigestLines},
	{name: "sessionize", size: 1e9, generate: data.Events, digest: data.DigestLines},
}

const recordsDigest = "%d records with checksum %s, %d out of order"

func digestRecords(output string) (string, error) {
	s, err := data.Validate(output)
	return fmt.Sprintf(recordsDigest, s.Records, s.Checksum(), s.Disorders), err
}

func expectSorted(input string) (string, error) {
	s, err := data.Validate(input)
	return fmt.Sprintf(recordsDigest, s.Records, s.Checksum(), 0), err
}
