package compression_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os/exec"
	"slices"
	"testing"

	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/compression"
)

func pack(t *testing.T, c *compression.Codec, text []byte) []byte {
	t.Helper()
	var packed bytes.Buffer
	w := c.NewWriter()
	w.Reset(&packed)
	_, err := w.Write(text)
	testbed.Must(t, errors.Join(err, w.Close()))
	return packed.Bytes()
}

func unpack(c *compression.Codec, packed []byte) ([]byte, error) {
	r, err := c.Open(bufio.NewReader(bytes.NewReader(packed)))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

func sample(size int) []byte {
	text, r := make([]byte, size), rand.New(rand.NewPCG(1, 1))
	for i := range text {
		text[i] = "aaab\n"[r.IntN(5)]
	}
	return text
}

func TestAllMembersAreReadAndAnyCutShows(t *testing.T) {
	testbed.NeedPrograms(t, "xz")
	for _, name := range append(compression.Writable(), "xz") {
		c := compression.ByName(name)
		packer := pack
		if c.NewWriter == nil {
			packer = func(t *testing.T, _ *compression.Codec, text []byte) []byte { t.Helper(); return filter(t, text, "xz") }
		}
		long, short := sample(500_000), sample(300)
		last := packer(t, c, short)
		if got, err := unpack(c, slices.Concat(packer(t, c, long), packer(t, c, nil), last)); err != nil || !bytes.Equal(got, slices.Concat(long, short)) {
			t.Errorf("%s: got %d bytes, %v", c.Name, len(got), err)
		}
		for _, before := range [][]byte{nil, last} {
			for cut := 1; cut < len(last); cut++ {
				if _, err := unpack(c, slices.Concat(before, last[:cut])); err == nil {
					t.Errorf("%s: %d of %d bytes, after %d, passed for whole", c.Name, cut, len(last), len(before))
				}
			}
		}
	}
}

func filter(t *testing.T, input []byte, command ...string) []byte {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin = bytes.NewReader(input)
	output, _ := testbed.Run(t, cmd)
	return []byte(output)
}

func TestAgreesWithTheStandardTools(t *testing.T) {
	text := sample(300_000)
	for _, tool := range []string{"gzip", "bzip2", "zstd", "lz4"} {
		testbed.NeedPrograms(t, tool)
		got, err := unpack(compression.ByName(tool), filter(t, text, tool, "-c"))
		if err != nil || !bytes.Equal(got, text) || !bytes.Equal(filter(t, pack(t, compression.ByName(tool), text), tool, "-dc"), text) {
			t.Errorf("%s differs: %v", tool, err)
		}
	}
}
