package spill

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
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
	if _, err := write(); err == nil || !strings.Contains(err.Error(), "cannot write scratch files in "+first) {
		t.Errorf("a full space gave %v", err)
	}
}

// FuzzSpill damages a spill on disk. What is read of it must be right, or an error.
func FuzzSpill(f *testing.F) {
	f.Add([]byte{0, 200, 3, 90}, uint32(5000), []byte{1})
	f.Fuzz(func(t *testing.T, sizes []byte, at uint32, noise []byte) {
		sizes = sizes[:min(len(sizes), 20)]
		content := func(bucket int) []byte {
			return bytes.Repeat([]byte{byte(bucket), sizes[bucket]}, 20*int(sizes[bucket]))
		}
		sound, damaged := NewFile(scratch.NewSpace(scratch.Dir{Path: os.TempDir()})), NewFile(scratch.NewSpace(scratch.Dir{Path: os.TempDir()}))
		defer sound.Close()
		defer damaged.Close()
		s, err := sound.WriteSpill(len(sizes), func(bucket int, w io.Writer) error { _, err := w.Write(content(bucket)); return err })
		testbed.Must(t, err)
		image := make([]byte, sound.file.Size())
		testbed.Must(t, sound.file.ReadFull(image, 0))
		before := slices.Clone(image)
		copy(image[int(at)%len(image):], noise)
		testbed.Must(t, damaged.file.Append(image))
		s.file = damaged
		for bucket := range sizes {
			var got []byte
			r, err := s.Open(bucket, bucket+1, 0)
			if err == nil {
				got, err = io.ReadAll(r)
			}
			if err == nil && !bytes.Equal(got, content(bucket)) || err != nil && (bytes.Equal(image, before) || !errors.Is(err, ErrCorrupt)) {
				t.Fatalf("bucket %d: %d bytes, and %v", bucket, len(got), err)
			}
		}
	})
}
