package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ringmr/ringmr/bench/data"
	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/mr/mrtest"
)

var faultyJobs = flag.Int("faults", 10, "how many jobs to run with a host crashed, frozen or cut off, the launcher killed, or packets dropped")

// faultyRigs is how many clusters share the jobs, which mostly wait.
const faultyRigs = 5

func TestJobsSurviveFaults(t *testing.T) {
	t.Parallel()
	testbed.NeedPrograms(t, "nft")
	binary, in := testbed.Build(t, "cmd/mrlaunch"), generate(t, data.Events, 6e6)
	var rigs sync.WaitGroup
	for first := range faultyRigs {
		rigs.Go(func() {
			t.Run(fmt.Sprint("rig", first), func(t *testing.T) {
				r := rig{Hosts: testbed.Up(t, 3), binary: t.TempDir() + "/mrlaunch", dir: t.TempDir()}
				testbed.Must(t, os.Link(binary, r.binary)) // which tells its processes from the others'
				testbed.Run(t, r.launchLogged(t, in, "auto"))
				want := testbed.Parts(t, r.dir+"/out")
				for seed := first; seed < *faultyJobs; seed += faultyRigs {
					r.runWithFault(t, seed, in, want)
				}
			})
		})
	}
	rigs.Wait()
}

// launchLogged has commands that say when they start, so that a fault can strike in either stage.
func (r rig) launchLogged(t *testing.T, in, protect string) *exec.Cmd {
	t.Helper()
	return r.launch(t, "n[1-3]", "", "input="+in, "output="+r.dir+"/out", "scratch="+r.dir+"/scratch", "split_size=550KB", "protect="+protect, "cpus=1",
		"mapper=echo >>"+r.dir+"/started; sleep 0.3; cat", "reducer=echo >>"+r.dir+"/started; sleep 0.6; cat")
}

func (r rig) runWithFault(t *testing.T, seed int, in string, want []string) {
	t.Helper()
	random, log := rand.New(rand.NewPCG(uint64(seed), 0)), r.dir+"/started"
	// There are eleven mappers and five reducers.
	host, after := fmt.Sprint("n", 1+random.IntN(3)), []int64{1 + random.Int64N(11), 12 + random.Int64N(5)}[seed%2]
	protect, kind := []string{"auto", "always", "never"}[random.IntN(3)], (seed+seed/faultyRigs)%5
	testbed.Must(t, errors.Join(os.WriteFile(log, nil, 0o644), os.RemoveAll(r.dir+"/out")))
	cmd, stderr := r.launchLogged(t, in, protect), new(strings.Builder)
	cmd.Stderr = stderr
	testbed.Must(t, cmd.Start())
	await(time.Minute, func() bool { info, _ := os.Stat(log); return info.Size() >= after })
	time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
	repair := func() {}
	switch kind {
	case 0:
		r.Signal(host, "KILL")
	case 1:
		r.Signal(host, "STOP")
		repair = func() { r.Signal(host, "CONT") }
	case 2:
		r.Cut(host)
		repair = func() { r.Heal(host) }
	case 3:
		_, _ = cmd.Process.Kill(), cmd.Wait() // it may just have ended
		cmd = r.launchLogged(t, in, protect)
		cmd.Stderr = stderr
		testbed.Must(t, cmd.Start())
	default:
		everywhere := func(rules string) {
			for _, host := range []string{"head", "n1", "n2", "n3"} {
				testbed.Run(t, r.On(host, "nft", rules))
			}
		}
		everywhere("add table inet t; add chain inet t c { type filter hook input priority 0; }; add rule inet t c numgen random mod 100 < 5 drop")
		repair = func() { everywhere("flush ruleset") }
	}
	err := cmd.Wait()
	if repair(); !await(30*time.Second, func() bool { all, _ := r.running(r.dir); return all == 0 }) {
		t.Errorf("seed %d: processes remain", seed)
	}
	if err != nil || !slices.Equal(testbed.Parts(t, r.dir+"/out"), want) {
		t.Fatalf("seed %d: the output differs: %v\n%s", seed, err, stderr)
	}
	left, _ := filepath.Glob(r.dir + "/.out.*")
	if scratch, _ := filepath.Glob(r.dir + "/scratch/*"); len(left) > 0 || len(scratch) > 0 && kind != 0 { // the next job clears a crashed host
		t.Errorf("seed %d: %v and %v remain", seed, left, scratch)
	}
	t.Logf("seed %d, fault %d after %d commands: %s", seed, kind, after, strings.SplitN(stderr.String(), "\n", 2)[0])
}

func TestCrashAfterTheMaps(t *testing.T) {
	t.Parallel()
	r := rig{Hosts: testbed.Up(t, 4), binary: testbed.Build(t, "cmd/mrlaunch"), dir: t.TempDir()}
	in := generate(t, data.Events, 1e5)
	for _, c := range []struct {
		name, protect, mapper string
		counted               string
	}{
		{"slow maps are saved", "auto", "sleep 0.4; cat", counter.RestoredTasks},
		{"parity alone", "always", "cat", counter.RebuiltTasks},
		{"made again", "never", "cat", counter.RedoneTasks},
		// Each line gets a random key, so parts of two runs would lose some and double others.
		{"fickle maps", "never", "awk -v s=$RANDOM 'BEGIN {srand(s)} {print rand() FS $0}'", counter.RedoneTasks},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			cmd := r.launch(t, "n[1-4]", "", "input="+in, "output="+dir+"/out", "split_size=10KB", "cpus=1", "protect="+c.protect, "mapper=echo >>"+dir+"/maps; "+c.mapper,
				"reducer=if ! mkdir "+dir+"/first 2>/dev/null; then sleep 0.5; mkdir -p "+dir+"/reducing; until [ -d "+dir+"/crashed ]; do sleep 0.05; done; fi; cat")
			go func() {
				await(time.Minute, func() bool { _, err := os.Stat(dir + "/reducing"); return err == nil })
				r.Signal("n2", "KILL")
				_ = os.Mkdir(dir+"/crashed", 0o700)
			}()
			counters := testbed.Counters(t, cmd)
			maps, _ := os.ReadFile(dir + "/maps")
			if splits := 11; counters[c.counted] == 0 || (len(maps) > splits) != (c.protect == "never") || c.protect == "always" && counters[counter.RestoredTasks] > 0 {
				t.Errorf("%d maps ran: %v", len(maps), counters)
			}
			want, _ := os.ReadFile(in)
			got := regexp.MustCompile(`(?m)^[\d.e-]+ `).ReplaceAllString(strings.Join(testbed.Parts(t, dir+"/out"), ""), "")
			if !slices.Equal(slices.Sorted(strings.Lines(got)), slices.Sorted(strings.Lines(string(want)))) {
				t.Error("the output has other lines than the input")
			}
		})
	}
}

// A launcher on another host cannot be asked whether it lives.
func TestSecondLauncher(t *testing.T) {
	t.Parallel()
	r := rig{Hosts: testbed.Up(t, 1), binary: testbed.Build(t, "cmd/mrlaunch"), dir: t.TempDir()}
	job := []string{r.binary, testbed.Write(t, r.dir, "job.toml", `input = "in"
output = "out"
lines_per_task = 1
mapper = "sleep 0.3; cat"
reducer = "[ $(hostname) = n1 ] || { mkdir $RINGMR_JOB_DIR/reducing; sleep 600; }; cat"`)}
	testbed.Write(t, r.dir, "in", "a\nb\n")
	first := r.On("head", job...)
	testbed.Must(t, first.Start())
	await(time.Minute, func() bool { _, err := os.Stat(r.dir + "/reducing"); return err == nil })
	_, stderr := testbed.Expect(t, 2, r.On("n1", job...))
	mustSay(t, stderr, "another run is writing")
	r.Signal("head", "KILL")
	_ = first.Wait()
	if counters := testbed.Counters(t, r.On("n1", job...)); counters[counter.ResumedTasks] != 2 || testbed.Parts(t, r.dir+"/out")[0] != "a\nb\n" {
		t.Errorf("got %v", counters)
	}
}

func await(limit time.Duration, done func() bool) bool {
	for end := time.Now().Add(limit); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		if done() {
			return true
		}
	}
	return false
}

func TestLoopSurvivesTheLossOfAHost(t *testing.T) {
	t.Parallel()
	hosts, binary, dir := testbed.Up(t, 3), testbed.Build(t, "examples/pagerank"), t.TempDir()
	cluster, out := testbed.Write(t, dir, "cluster.toml", "memory = '200MiB'\n[[host]]\nname = 'n[1-3]'"), filepath.Join(dir, "out")
	job := []string{binary, cluster, os.DevNull, "--overwrite", "--set=input=" + generate(t, data.Edges, 3e6), "--set=output=" + out, "--set=args.tolerance=-1", "--set=args.rounds=40"}
	testbed.Run(t, hosts.On("head", job...))
	want := testbed.Parts(t, out)[0]
	cmd, stderr := hosts.On("head", job...), new(strings.Builder)
	cmd.Stderr = stderr
	testbed.Must(t, cmd.Start())
	// Three daemons and three containers, and the launcher.
	await(time.Minute, func() bool { all, _ := rig{binary: binary}.running(dir); return all == 7 })
	time.Sleep(300 * time.Millisecond)
	hosts.Signal("n2", "KILL")
	if err := cmd.Wait(); err != nil || !mrtest.Near(testbed.Parts(t, out)[0], want, 1e-9) {
		t.Errorf("the output differs: %v", err)
	}
	t.Log(stderr)
}
