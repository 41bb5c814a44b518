package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/ringmr/ringmr/bench/data"
	"github.com/ringmr/ringmr/bench/meter"
	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/gensort"
)

func generate(t *testing.T, generator data.Generator, size int64) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "in")
	testbed.Must(t, data.WriteFile(path, generator, size))
	return path
}

// oneUser's times come in no order.
func oneUser(w *bufio.Writer, size int64) error {
	for i := range size / 40 {
		line := strconv.AppendInt(append(w.AvailableBuffer(), "u\t"...), 1_700_000_000+i*7919%1000, 10)
		_, _ = w.Write(append(line, "\tlooks at yet another thing\n"...))
	}
	return nil
}

func oneKey(w *bufio.Writer, size int64) error {
	for g := gensort.At(0); size > 0; size -= gensort.RecordSize - gensort.KeySize {
		_, _ = w.WriteString("always one")
		_, _ = w.Write(g.NextASCII()[gensort.KeySize:])
	}
	return nil
}

func longLine(w *bufio.Writer, size int64) error {
	_, err := w.WriteString("a b\n" + strings.Repeat("x", int(size)) + " a\nb\n")
	return err
}

func TestStaysWithin128MiB(t *testing.T) {
	if testing.Short() {
		t.Skip("writes gigabytes")
	}
	const budget = 128 << 20
	binary := testbed.Build(t, "cmd/mrlaunch")
	for _, c := range []struct {
		name, job string
		generator data.Generator
		size      int64
		want      string // or else what the job writes with ample memory
	}{
		{"records", "terasort", data.Records, 10 * budget, ""},
		{"words", "wordcount", data.Words, 10 * budget, ""},
		{"events", "sessionize", data.Events, 10 * budget, ""},
		{"one user", "sessionize", oneUser, 1e9, "u\t1700000000\t1700000999\t25000000\n"},
		{"one key", "terasort", oneKey, 1e9, ""},
		{"long line", "wordcount", longLine, 10e6, "a\t2\nb\t2\n" + strings.Repeat("x", 10e6) + "\t1\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			in, out := generate(t, c.generator, c.size), filepath.Join(t.TempDir(), "out")
			launch := func(memory string) *exec.Cmd {
				return exec.Command(binary, os.DevNull, "--overwrite", "--set=job="+c.job, "--set=input="+in, "--set=output="+out, "--set=memory="+memory)
			}
			peak, err := meter.PeakMemory(launch("128MiB"))
			testbed.Must(t, err)
			if t.Logf("peak %d MiB", peak>>20); peak >= budget || peak == 0 {
				t.Fail()
			}
			got, want := hashParts(t, out), xxh3.HashString(c.want)
			if c.want == "" {
				testbed.Run(t, launch("3GiB"))
				want = hashParts(t, out)
			}
			if got != want {
				t.Error("the output is wrong")
			}
		})
	}
}

func hashParts(t *testing.T, output string) uint64 {
	t.Helper()
	hash := xxh3.New()
	testbed.Must(t, data.Scan(output, func(text []byte, _ bool) (int, []byte, error) {
		n, err := hash.Write(text)
		return n, nil, err
	}, nil))
	return hash.Sum64()
}

func TestGreedyCommands(t *testing.T) {
	testbed.NeedPrograms(t, "python3")
	binary, dir := testbed.Build(t, "cmd/mrlaunch"), t.TempDir()
	launch := func(mebibytes string) *exec.Cmd {
		return exec.Command(binary, os.DevNull, "--overwrite", "--set=input="+testbed.Write(t, dir, "in", "a\nb\n"), "--set=output="+dir+"/out", "--set=lines_per_task=1",
			"--set=memory=200MiB", "--set=cpus=2", "--set=attempts=1", `--set=mapper=python3 -c 'import time; a = b"x" * (`+mebibytes+` << 20); time.sleep(2)'; cat`)
	}
	_, stderr := testbed.Run(t, launch("110"))
	mustSay(t, stderr, "now run 1 at a time")
	_, stderr = testbed.Expect(t, 1, launch("250"))
	mustSay(t, stderr, "where it may use 181 MiB: raise `memory`")
	tolerant := launch("250")
	tolerant.Args = append(tolerant.Args, "--set=max_failed_tasks=2")
	if counters := testbed.Counters(t, tolerant); counters[counter.FailedTasks] != 2 {
		t.Error(counters)
	}
}
