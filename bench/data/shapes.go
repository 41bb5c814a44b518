package data

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/ringmr/ringmr/core/gensort"
)

// rekeyed writes Records, with ten digits that key gives for the i-th of n.
func rekeyed(w *bufio.Writer, size int64, key func(i, n uint64) uint64) error {
	g, i := gensort.At(0), uint64(0)
	return lines(w, size, func(dst []byte) []byte {
		i++
		return append(fmt.Appendf(dst, "%010d", key(i, uint64(size)/gensort.RecordSize+1)%1e10), g.NextASCII()[gensort.KeySize:]...)
	})
}

// Ascending writes Records that are sorted.
func Ascending(w *bufio.Writer, size int64) error {
	return rekeyed(w, size, func(i, _ uint64) uint64 { return i })
}

// Descending writes them in reverse.
func Descending(w *bufio.Writer, size int64) error {
	return rekeyed(w, size, func(i, n uint64) uint64 { return n - i })
}

// Equal writes Records with one key.
func Equal(w *bufio.Writer, size int64) error {
	return rekeyed(w, size, func(_, _ uint64) uint64 { return 7 })
}

// Zipf writes Records whose keys follow that law.
func Zipf(w *bufio.Writer, size int64) error {
	ranks := rand.NewZipf(rand.New(rand.NewPCG(1, 5)), 1.1, 1, 1e7)
	return rekeyed(w, size, func(_, _ uint64) uint64 { return scramble(ranks.Uint64()) })
}

// Noise writes bytes that cannot be compressed, as many as whole Records take.
func Noise(w *bufio.Writer, size int64) error {
	random := rand.NewPCG(1, 6)
	return lines(w, size, func(dst []byte) []byte {
		for len(dst) < gensort.RecordSize {
			dst = binary.LittleEndian.AppendUint64(dst, random.Uint64())
		}
		return dst[:gensort.RecordSize]
	})
}

func appendLetters(dst []byte, random *rand.Rand, letters string, n int) []byte {
	for range n {
		dst = append(dst, letters[random.IntN(len(letters))])
	}
	return dst
}

const alphabet = "abcdefghijklmnopqrstuvwxyz"

// Lines writes random lines of one length.
func Lines(length int) Generator {
	return func(w *bufio.Writer, size int64) error {
		random := rand.New(rand.NewPCG(1, 7))
		return lines(w, size, func(dst []byte) []byte { return append(appendLetters(dst, random, alphabet, length-1), '\n') })
	}
}

// URLs writes those of a few large sites and many small ones, with deep paths.
func URLs(w *bufio.Writer, size int64) error {
	random := rand.New(rand.NewPCG(1, 8))
	sites := rand.NewZipf(random, 1.3, 1, 1e4)
	return lines(w, size, func(dst []byte) []byte {
		dst = fmt.Appendf(dst, "https://www.site%d.example.org/collections/archive/%d/section-%d/items/view?id=", sites.Uint64(), 2000+random.IntN(25), random.IntN(12))
		return append(appendLetters(dst, random, alphabet, 16), '\n')
	})
}

// DistinctWords writes lines of words that never repeat.
func DistinctWords(w *bufio.Writer, size int64) error {
	var n uint32
	return lines(w, size, func(dst []byte) []byte {
		for range 8 {
			n += 2654435761 // odd, so it takes every value once
			dst = append(strconv.AppendUint(dst, uint64(n), 36), ' ')
		}
		dst[len(dst)-1] = '\n'
		return dst
	})
}

// rows fills in a user, a time and a word.
func rows(w *bufio.Writer, size int64, format string) error {
	random := rand.New(rand.NewPCG(1, 9))
	return lines(w, size, func(dst []byte) []byte {
		return fmt.Appendf(dst, format, scramble(random.Uint64N(1e6)), 1_700_000_000+random.IntN(1e6), alphabet[:1+random.IntN(8)])
	})
}

// CSV writes rows with a quoted field.
func CSV(w *bufio.Writer, size int64) error { return rows(w, size, "%016x,%d,\"%s, so\"\n") }

// JSONLines writes small objects.
func JSONLines(w *bufio.Writer, size int64) error {
	return rows(w, size, `{"user":"%016x","time":%d,"action":%q}`+"\n")
}

// FASTA writes random sequences of five lines.
func FASTA(w *bufio.Writer, size int64) error {
	random := rand.New(rand.NewPCG(1, 10))
	return lines(w, size, func(dst []byte) []byte {
		dst = fmt.Appendf(dst, ">%x\n", random.Uint64())
		for range 5 {
			dst = append(appendLetters(dst, random, "ACGT", 60), '\n')
		}
		return dst
	})
}
