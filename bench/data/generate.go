// Package data makes the benchmarks' inputs, and digests their outputs.
package data

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/ringmr/ringmr/core/gensort"
)

// Generator writes about size bytes, the same each time. The writer keeps its errors.
type Generator func(w *bufio.Writer, size int64) error

// WriteFile generates a file, which appears only once it is whole.
func WriteFile(path string, generate Generator, size int64) error {
	file, err := os.Create(path + ".partial")
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 1<<20)
	if err := errors.Join(generate(w, size), w.Flush(), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return os.Rename(file.Name(), path)
}

func lines(w *bufio.Writer, size int64, next func(dst []byte) []byte) error {
	for size > 0 {
		n, err := w.Write(next(w.AvailableBuffer()))
		if err != nil {
			return err
		}
		size -= int64(n)
	}
	return nil
}

// Records writes those of `gensort -a`.
func Records(w *bufio.Writer, size int64) error {
	g := gensort.At(0)
	return lines(w, size, func(dst []byte) []byte { return append(dst, g.NextASCII()...) })
}

// dictionary is Webster's of 1913, as Debian's dict-gcide installs it.
const dictionary = "/usr/share/dictd/gcide.dict.dz"

// Dictionary writes real text: copies of a dictionary, less the bytes above 127,
// since DuckDB drops lines that are not UTF-8.
func Dictionary(w *bufio.Writer, size int64) error {
	file, err := os.Open(dictionary)
	if err != nil {
		return fmt.Errorf("install dict-gcide: %w", err)
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	text, err := io.ReadAll(unpacked)
	if err != nil {
		return err
	}
	text = append(slices.DeleteFunc(text, func(c byte) bool { return c > 127 }), '\n')
	return lines(w, size, func([]byte) []byte {
		n := min(int64(len(text)), size)
		size -= n
		return text[:n]
	})
}

// Words writes lines of made-up words, whose frequencies roughly follow Zipf's law.
func Words(w *bufio.Writer, size int64) error {
	random := rand.New(rand.NewPCG(1, 1))
	return lines(w, size, func(dst []byte) []byte {
		for range 1 + random.IntN(16) {
			dst = append(strconv.AppendUint(dst, random.Uint64N(2<<random.IntN(22))*7919, 36), ' ')
		}
		dst[len(dst)-1] = '\n'
		return dst
	})
}

// Events writes lines of user, seconds and action in no order. There is a user for
// each thousand bytes; they are unevenly active, and make a few visits each.
func Events(w *bufio.Writer, size int64) error {
	const start, month, visitLength = 1_700_000_000, 30 * 24 * 3600, 2400
	actions := []string{"view", "click", "scroll", "search", "cart", "buy"}
	random, users := rand.New(rand.NewPCG(1, 2)), float64(size/1000+1)
	return lines(w, size, func(dst []byte) []byte {
		skewed := random.Float64()
		user := scramble(uint64(skewed * skewed * users))
		visit := scramble(user + random.Uint64N(1+user%6))
		return fmt.Appendf(dst, "%016x\t%d\t%s\n", user, start+visit%month+random.Uint64N(visitLength), actions[random.IntN(len(actions))])
	})
}

// Edges writes lines of two page numbers. A page has about ten links, and a few
// pages get most of them.
func Edges(w *bufio.Writer, size int64) error {
	random, pages := rand.New(rand.NewPCG(1, 3)), size/135+2
	return lines(w, size, func(dst []byte) []byte {
		skewed := random.Float64()
		return fmt.Appendf(dst, "%d\t%d\n", random.Int64N(pages), int64(skewed*skewed*float64(pages)))
	})
}

// Reads writes FASTQ: reads of 150 bases from both strands of a random genome, which they
// cover 30 times, with one base in 200 wrong. A read takes ReadSize bytes.
func Reads(w *bufio.Writer, size int64) error {
	const length, coverage = 150, 30
	random, genome := rand.New(rand.NewPCG(1, 4)), make([]byte, size/ReadSize*length/coverage+length)
	for i := range genome {
		genome[i] = byte(random.IntN(4))
	}
	return lines(w, size, func(dst []byte) []byte {
		start, reverse := random.IntN(len(genome)-length+1), random.IntN(2) == 1
		dst = fmt.Appendf(dst, "@%010d\n", start)
		for i := range length {
			base := genome[start+i]
			if reverse {
				base = 3 - genome[start+length-1-i]
			}
			if random.IntN(200) == 0 {
				base = byte(random.IntN(5))
			}
			dst = append(dst, "ACGTN"[base])
		}
		dst = append(dst, "\n+\n"...)
		for range length {
			dst = append(dst, byte('5'+random.IntN(21)))
		}
		return append(dst, '\n')
	})
}

// ReadSize is that of a record that Reads writes.
const ReadSize = 316

// WriteFiles deals what a generator writes to files of about fileSize bytes, a thousand to a directory.
func WriteFiles(dir string, generate Generator, size int64, fileSize int) error {
	var all bytes.Buffer
	w := bufio.NewWriter(&all)
	if err := errors.Join(generate(w, size), w.Flush()); err != nil {
		return err
	}
	for i, text, start := 0, all.Bytes(), 0; start < len(text); i++ {
		end := min((i+1)*fileSize, len(text)-1)
		end += bytes.IndexByte(text[end:], '\n') + 1
		path := fmt.Sprintf("%s.partial/%d/%d", dir, i/1000, i)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, text[start:end], 0o666)); err != nil {
			return err
		}
		start = end
	}
	return os.Rename(dir+".partial", dir)
}

func scramble(n uint64) uint64 { return rand.NewPCG(n, n).Uint64() }
