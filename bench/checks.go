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

// check says whether an output is right. Those made of one input must also agree with each other.
type check struct {
	digest func(output string) (string, error)
	// expect, if set, is the digest that the output of an input must have.
	expect func(input string) (string, error)
}

var (
	sortedRecords = check{digestRecords, expectSorted}
	sortedLines   = check{digestSortedLines, data.DigestLines}
	sameLines     = check{data.DigestLines, data.DigestLines}
	sameWords     = check{countWords, countWords}
	agreeing      = check{digest: data.DigestLines}
	asManyLines   = check{countLines, countLines}
)

func digestSortedLines(output string) (string, error) {
	var last []byte
	disorder := ""
	if err := data.Scan(output, bufio.ScanLines, func(line []byte) {
		if bytes.Compare(last, line) > 0 {
			disorder = ", out of order"
		}
		last = append(last[:0], line...)
	}); err != nil {
		return "", err
	}
	digest, err := data.DigestLines(output)
	return digest + disorder, err
}

func countLines(path string) (string, error) {
	lines := 0
	err := data.Scan(path, bufio.ScanLines, func([]byte) { lines++ })
	return fmt.Sprint(lines, " lines"), err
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
