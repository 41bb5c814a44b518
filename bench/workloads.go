package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/ringmr/ringmr/bench/data"
)

// workload is a job with its input.
type workload struct {
	name     string
	size     int64
	generate data.Generator
	// fileSize, if set, makes the input a directory of many files.
	fileSize int
	// ways are ringmr's; times are compared with the first's.
	ways  []way
	peers []string
	// digest is equal for outputs that agree.
	digest func(output string) (string, error)
	// expect, if set, is the digest that the output of an input must have.
	expect func(input string) (string, error)
}

// way is one of ringmr's ways to do a workload.
type way struct {
	name string
	// program is a package of the checkout, or newModule.
	program  string
	settings []string
}

// newModule stands for the module that `mrlaunch new` writes.
const newModule = "new"

func builtIn(job string) way { return way{"ringmr", "cmd/mrlaunch", []string{"job=" + job}} }

var allPeers = []string{"duckdb", "spark", "hadoop", "unix"}

var workloads = []workload{
	{name: "terasort", size: 2e9, generate: data.Records, ways: []way{builtIn("terasort")}, peers: allPeers, digest: digestRecords, expect: expectSorted},
	{
		name: "wordcount", size: 1e9, generate: data.Dictionary, peers: allPeers, digest: data.DigestLines,
		ways: []way{builtIn("wordcount"), {"ringmr, a user's module", newModule, nil}},
	},
	{name: "sessionize", size: 1e9, generate: data.Events, ways: []way{builtIn("sessionize")}, peers: allPeers, digest: data.DigestLines},
	{
		name: "pipes", size: 1e9, generate: data.Events, peers: []string{"unix"}, digest: data.DigestLines,
		ways: []way{{"ringmr, cat and cat", "cmd/mrlaunch", []string{"mapper=cat", "reducer=cat"}}},
	},
	{name: "kmers", size: 1e6 * data.ReadSize, generate: data.Reads, ways: []way{builtIn("kmers")}, peers: []string{"kmc"}, digest: data.DigestLines},
	{name: "files", size: 1e8, fileSize: 1000, generate: data.Words, ways: []way{builtIn("wordcount")}, peers: []string{"unix"}, digest: countWords},
	{name: "structs", size: 1e9, generate: data.Events, digest: data.DigestLines, ways: []way{
		{"ringmr, packed by hand", "bench/programs/structs", []string{"job=packed"}},
		{"ringmr, structs", "bench/programs/structs", []string{"job=structs"}},
	}},
	{
		name: "pagerank", size: 135e6, generate: data.Edges, peers: []string{"spark"}, digest: digestRanks,
		ways: []way{{"ringmr", "examples/pagerank", []string{"args.rounds=10", "args.tolerance=0"}}},
	},
	{
		name: "loop", size: 1e3, generate: data.Edges, digest: digestRanks,
		ways: []way{{"ringmr, 1,000 rounds of PageRank", "examples/pagerank", []string{"args.rounds=1000", "args.tolerance=-1"}}},
	},
}

// countWords takes lines of a word and its count, or text.
func countWords(output string) (string, error) {
	words := 0
	err := data.Scan(output, bufio.ScanLines, func(line []byte) {
		if _, count, counted := strings.Cut(string(line), "\t"); counted {
			n, _ := strconv.Atoi(count)
			words += n
		} else {
			words += len(bytes.Fields(line))
		}
	})
	return fmt.Sprint(words, " words"), err
}

// digestRanks weighs each rank by its page, to nine digits.
func digestRanks(output string) (string, error) {
	var pages, sum float64
	err := data.Scan(output, bufio.ScanLines, func(line []byte) {
		page, rank, _ := strings.Cut(string(line), "\t")
		value, _ := strconv.ParseFloat(rank, 64)
		pages, sum = pages+1, sum+value*float64(xxh3.HashString(page)%1000)
	})
	return fmt.Sprintf("%.0f pages weighing %.9g", pages, sum), err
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
