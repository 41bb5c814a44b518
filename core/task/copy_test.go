package task

import (
	"bytes"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/scratch"
	"github.com/ringmr/ringmr/core/tuning"
)

func restore(t *testing.T, copied []byte, digest uint64) (*Runner, error) {
	t.Helper()
	r, err := NewRunner(mem.Divide(mem.MinContainer, 1), tuning.Tuning{}.OnThisHost(), scratch.NewSpace(scratch.Dir{Path: os.TempDir()}), noInput{})
	testbed.Must(t, err)
	t.Cleanup(r.Close)
	_, err = r.Restore(0, bytes.NewReader(copied), 1, 1, 3, digest)
	return r, err
}

type noInput struct{ Env }

func packed(plain string) []byte {
	var b bytes.Buffer
	w := s2.NewWriter(&b, s2.WriterConcurrency(1), s2.WriterBlockSize(copyChunk))
	_, _ = io.WriteString(w, plain)
	_ = w.Close()
	return b.Bytes()
}

// Every later release must read this.
const version1 = "ringmr map output 1 00000000000000ab\n" +
	"\x02\x00\x00\x00" + "\x07\x00\x00\x00" + "\x02\x00\x00\x00" + "\x0b\x00\x00\x00" + "\x01\x00\x02kvv" + "\x01\x01\x00ko" +
	"\xff\xff\xff\xff\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"

func TestCopyVersion1(t *testing.T) {
	r, err := restore(t, packed(version1), 0xab)
	testbed.Must(t, err)
	var again bytes.Buffer
	testbed.Must(t, r.Store.Copy(&again, 1, 1, 0xab))
	if plain, err := io.ReadAll(s2.NewReader(&again)); string(plain) != version1 || err != nil {
		t.Errorf("got %q, %v", plain, err)
	}
	whole := packed(version1)
	if _, err := restore(t, whole, 0xac); err == nil {
		t.Error("another batch passes")
	}
	for i := range whole {
		damaged := slices.Clone(whole)
		damaged[i] ^= 0x10
		for _, data := range [][]byte{damaged, whole[:i]} {
			if _, err := restore(t, data, 0xab); err == nil {
				t.Errorf("damage at byte %d passes", i)
			}
		}
	}
}

func FuzzCopy(f *testing.F) {
	f.Add(version1)
	f.Fuzz(func(t *testing.T, plain string) {
		r, err := restore(t, packed(plain), 0xab)
		if err != nil {
			return
		}
		var again bytes.Buffer
		testbed.Must(t, r.Store.Copy(&again, 1, 1, 0xab))
		_, err = restore(t, again.Bytes(), 0xab)
		testbed.Must(t, err)
	})
}
