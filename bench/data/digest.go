package data

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/ringmr/ringmr/core/gensort"
	"github.com/ringmr/ringmr/core/input"
)

// Scan calls do with each token of a file, or of an output's parts in order.
func Scan(path string, split bufio.SplitFunc, do func([]byte)) error {
	files, err := input.List(".", []string{path})
	if err != nil {
		return err
	}
	for _, f := range files {
		file, err := os.Open(f.Path)
		if err != nil {
			return err
		}
		tokens := bufio.NewScanner(file)
		tokens.Buffer(make([]byte, 1<<20), 1<<30)
		for tokens.Split(split); tokens.Scan(); {
			do(tokens.Bytes())
		}
		if err := errors.Join(tokens.Err(), file.Close()); err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
	}
	return nil
}

// DigestLines describes the lines at path, whatever their order.
func DigestLines(path string) (string, error) {
	var count, sum uint64
	err := Scan(path, bufio.ScanLines, func(line []byte) { count, sum = count+1, sum+xxh3.Hash(line) })
	return fmt.Sprintf("%d lines with hash %x", count, sum), err
}

// Validate gives the count, the order and the checksum of Sort Benchmark records.
func Validate(path string) (summary gensort.Summary, err error) {
	err = Scan(path, func(data []byte, atEOF bool) (int, []byte, error) {
		if len(data) >= gensort.RecordSize {
			return gensort.RecordSize, data[:gensort.RecordSize], nil
		} else if atEOF && len(data) > 0 {
			return 0, nil, io.ErrUnexpectedEOF
		}
		return 0, nil, nil
	}, summary.Add)
	return summary, err
}
