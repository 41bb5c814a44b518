// Package data makes the benchmarks' inputs, and digests their outputs.
package data

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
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

func scramble(n uint64) uint64 { return rand.NewPCG(n, n).Uint64() }
