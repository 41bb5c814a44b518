package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/ringmr/ringmr/bench/data"
	"github.com/ringmr/ringmr/bench/testbed"
)

var everyOperation = flag.Bool("every", false, "sweep every file operation, and not the first of each kind")

// operation is the nth of its kind.
type operation struct {
	kind string
	n    int
}

var varying = regexp.MustCompile(`\.ringmr/[^/]+|#\d+|ringmr-work[^/]+|/(attempts|saved)/.+|\d+`)

// sweeper runs one job in many directories.
type sweeper struct {
	binary string
	job    []string
	want   string
	// failed and stopped count the runs that did not succeed, and resumed the next ones that went on from them.
	failed, stopped, resumed atomic.Int32
}

// run replaces an old output, with target meeting its fate. It returns the operations that there were.
func (s *sweeper) run(t *testing.T, target operation, meets fate) (all []operation, err error) {
	t.Helper()
	dir, counts := t.TempDir(), map[string]int{}
	defer os.RemoveAll(dir)
	out := dir + "/out"
	testbed.Write(t, out, "part-r-00000", "old")
	testbed.Write(t, out, "_manifest", `{"version": 1, "files": [{"name": "part-r-00000", "size": 3}]}`)
	arguments := []string{os.DevNull, "--overwrite", "--set=memory=64MiB", "--set=cpus=2", "--set=reducers=2", "--set=output=" + out, "--set=scratch=" + dir + "/scratch"}
	for _, setting := range s.job {
		arguments = append(arguments, "--set="+setting)
	}
	status, stderr, err := intercept(s.binary, filepath.Dir(dir), arguments, func(call, path string) fate {
		kind := call + " " + varying.ReplaceAllString(path, "$1*")
		counts[kind]++
		if all = append(all, operation{kind, counts[kind]}); all[len(all)-1] == target {
			return meets
		}
		return passes
	})
	var got []string
	if _, missing := os.Stat(out); missing == nil {
		got = testbed.Parts(t, out)
	}
	right, old := strings.Join(got, "") == s.want, slices.Equal(got, []string{"old"})
	switch {
	case err != nil:
		return nil, err
	case status == 0 && right:
	case status > 0 && (old || right && strings.Contains(stderr, "previous output")) && strings.Contains(stderr, "input/output error"):
		s.failed.Add(1)
	case status < 0 && meets == stops && (right || old || got == nil):
		s.stopped.Add(1)
	default:
		return nil, fmt.Errorf("status %d, with %d parts, right %v, old %v: %s", status, len(got), right, old, stderr)
	}
	if status == 0 {
		return all, nil
	}
	printed, err := exec.Command(s.binary, arguments...).CombinedOutput()
	if left, _ := filepath.Glob(dir + "/.out*"); err != nil || strings.Join(testbed.Parts(t, out), "") != s.want || len(left) > 0 {
		return nil, fmt.Errorf("the next run gave %w and left %v: %s", err, left, printed)
	}
	if bytes.Contains(printed, []byte("going on from")) {
		s.resumed.Add(1)
	}
	return all, nil
}

func TestEachFileOperationFailsOrStopsTheJob(t *testing.T) {
	binary := testbed.Build(t, "cmd/mrlaunch")
	for name, c := range map[string]struct {
		generator data.Generator
		size      int64
		job       []string
		has       string
	}{
		"spilling": {data.Records, 16e6, []string{"job=terasort"}, "pwrite /*/scratch/* (deleted)"},
		"saving":   {data.Events, 2e4, []string{"mapper=sleep 0.3; cat", "reducer=sleep 0.25; cat", "split_size=6000"}, "sync /*/.out*saved*"},
	} {
		t.Run(name, func(t *testing.T) {
			s := sweeper{binary: binary, job: append(c.job, "input="+generate(t, c.generator, c.size))}
			clean := exec.Command(binary, os.DevNull, "--set=reducers=2", "--set=output="+t.TempDir()+"/out")
			for _, setting := range s.job {
				clean.Args = append(clean.Args, "--set="+setting)
			}
			testbed.Run(t, clean)
			s.want = strings.Join(testbed.Parts(t, strings.TrimPrefix(clean.Args[3], "--set=output=")), "")
			all, err := s.run(t, operation{}, passes)
			if err != nil || !slices.Contains(all, operation{c.has, 1}) {
				t.Fatalf("%v, among %v", err, all)
			}
			var group errgroup.Group
			group.SetLimit(6)
			// The commands' own directories have many kinds, and little to show.
			all = slices.DeleteFunc(all, func(o operation) bool {
				return !*everyOperation && (o.n > 1 || name == "saving" && !regexp.MustCompile("saved|journal|rename").MatchString(o.kind))
			})
			for _, o := range all {
				for _, meets := range []fate{fails, stops} {
					group.Go(func() error {
						if _, err := s.run(t, o, meets); err != nil {
							t.Errorf("%v, with fate %d: %v", o, meets, err)
						}
						return nil
					})
				}
			}
			testbed.Must(t, group.Wait())
			if t.Logf("%d operations: %d runs failed, %d stopped, %d resumed", len(all), s.failed.Load(), s.stopped.Load(), s.resumed.Load()); s.failed.Load()*s.stopped.Load() == 0 {
				t.Fail()
			}
		})
	}
}
