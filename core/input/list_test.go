package input_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/input"
)

func TestList(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"b.txt", "a [1],é.txt", "_x.txt", "d/c.txt", "d/.y", "d/_logs/z.txt", "d/e/f.log"} {
		testbed.Write(t, dir, name, "")
	}
	testbed.Must(t, os.Symlink("../b.txt", dir+"/d/link"))
	for entries, want := range map[string]string{
		"d":             "d/c.txt|d/e/f.log|d/link",
		"*.txt":         "a [1],é.txt|b.txt",
		"**/*.txt":      "a [1],é.txt|b.txt|d/c.txt",
		"a [1],é.txt":   "a [1],é.txt",
		"_*":            "_x.txt",
		"d/c.txt|b.txt": "d/c.txt|b.txt",
	} {
		files, err := input.List(dir, strings.Split(entries, "|"))
		testbed.Must(t, err)
		var got []string
		for _, f := range files {
			got = append(got, strings.TrimPrefix(f.Path, dir+"/"))
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%s: got %q", entries, got)
		}
	}
	testbed.Must(t, os.Symlink("..", dir+"/d/e/loop"))
	if _, err := input.List(dir, []string{"d"}); err == nil || !strings.Contains(err.Error(), "link to a directory that holds it") {
		t.Errorf("a loop gave %v", err)
	}
}

func TestChangedFileIsNoticed(t *testing.T) {
	dir := t.TempDir()
	files, err := input.List(dir, []string{testbed.Write(t, dir, "f", "one")})
	testbed.Must(t, err)
	source, err := input.Open(files[0])
	testbed.Must(t, err)
	testbed.Write(t, dir, "f", "longer")
	_, sameErr := input.OpenIfSame(files[0])
	if err := source.Close(); err == nil || !errors.Is(sameErr, input.ErrOtherFile) {
		t.Errorf("got %v and %v", err, sameErr)
	}
}
