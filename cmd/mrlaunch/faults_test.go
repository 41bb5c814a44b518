package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringmr/ringmr/bench/data"
	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/mr/mrtest"
)

var faultyJobs = flag.Int("faults", 6, "how many jobs to run with a host crashed, frozen or cut off")

func TestJobsSurviveTheLossOfAHost(t *testing.T) {
	r := rig{Hosts: testbed.Up(t, 3), binary: testbed.Build(t, "cmd/mrlaunch"), dir: t.TempDir()}
	scratch, log := t.TempDir(), filepath.Join(r.dir, "started")
	// The commands say when they start, so that a fault can strike in either stage.
	job := []string{"input=" + generate(t, data.Events, 20e6), "output=" + r.dir + "/out", "scratch=" + scratch, "split_size=2MB",
		"mapper=echo >>" + log + "; sleep 0.1; cat", "reducer=echo >>" + log + "; sleep 0.2; cat"}
	launch := func() *exec.Cmd { return r.launch(t, "n[1-3]", "", job...) }
	testbed.Run(t, launch())
	want := testbed.Parts(t, r.dir+"/out")
	for seed := range *faultyJobs {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		// There are eleven mappers and five reducers.
		host, after := fmt.Sprint("n", 1+random.IntN(3)), []int64{1 + random.Int64N(11), 12 + random.Int64N(5)}[seed%2]
		testbed.Must(t, os.WriteFile(log, nil, 0o644))
		cmd, stderr := launch(), new(strings.Builder)
		cmd.Stderr = stderr
		testbed.Must(t, cmd.Start())
		await(time.Minute, func() bool { info, _ := os.Stat(log); return info.Size() >= after })
		repair := func() {}
		switch seed % 3 {
		case 0:
			r.Signal(host, "KILL")
		case 1:
			r.Signal(host, "STOP")
			repair = func() { r.Signal(host, "CONT") }
		default:
			r.Cut(host)
			repair = func() { r.Heal(host) }
		}
		err := cmd.Wait()
		repair()
		if !await(30*time.Second, func() bool { all, _ := r.running(scratch); return all == 0 }) {
			t.Errorf("seed %d: processes remain", seed)
		}
		if err != nil || !slices.Equal(testbed.Parts(t, r.dir+"/out"), want) {
			t.Fatalf("seed %d: the output differs: %v\n%s", seed, err, stderr)
		}
		if left, _ := filepath.Glob(r.dir + "/.out.*"); len(left) > 0 {
			t.Errorf("seed %d: %v remains", seed, left)
		}
		t.Logf("seed %d, after %d commands: %s", seed, after, strings.SplitN(stderr.String(), "\n", 2)[0])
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

// A job of many stages starts over.
func TestLoopSurvivesTheLossOfAHost(t *testing.T) {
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
