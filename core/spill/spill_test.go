package spill

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/scratch"
)

// openIn opens the one nameless file that this process has in dir.
func openIn(t *testing.T, dir string) *os.File {
	t.Helper()
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, dir+"/") {
			file, err := os.OpenFile(link, os.O_RDWR, 0)
			testbed.Must(t, err)
			t.Cleanup(func() { _ = file.Close() })
			return file
		}
	}
	t.Fatal("no file in " + dir)
	return nil
}

func TestDirectoriesFillInOrderAndDamageShows(t *testing.T) {
	const quota = 2 * writePages * pageSize
	first, second := t.TempDir(), t.TempDir()
	file := NewFile(scratch.NewSpace(scratch.Dir{Path: first, Quota: quota}, scratch.Dir{Path: second, Quota: quota}))
	defer file.Close()
	content := func(bucket int) []byte { return bytes.Repeat([]byte{byte(bucket)}, 100_000) }
	write := func() (*Spill, error) {
		return file.WriteSpill(8, func(bucket int, w io.Writer) error { _, err := w.Write(content(bucket)); return err })
	}
	s, err := write()
	testbed.Must(t, err)
	read := func(bucket int) ([]byte, error) {
		r, err := s.Open(bucket, bucket+1, 0)
		testbed.Must(t, err)
		return io.ReadAll(r)
	}
	for bucket := range 8 {
		if got, err := read(bucket); err != nil || !bytes.Equal(got, content(bucket)) {
			t.Errorf("bucket %d: %v", bucket, err)
		}
	}
	info, _ := openIn(t, first).Stat()
	if names, _ := os.ReadDir(first); info.Size() != quota || info.Mode().Perm() != 0o600 || len(names) > 0 {
		t.Errorf("the first directory has %v, and a file of %d bytes and mode %v", names, info.Size(), info.Mode())
	}
	_, err = openIn(t, second).WriteAt([]byte{0xff}, 5)
	testbed.Must(t, err)
	if _, err := read(5); !errors.Is(err, ErrCorrupt) {
		t.Errorf("damage gave %v", err)
	}
	if _, err := write(); err == nil || !strings.Contains(err.Error(), "cannot write scratch for scratch files in "+first) {
		t.Errorf("a full space gave %v", err)
	}
}
