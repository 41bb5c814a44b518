package main

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/ringmr/ringmr/bench/data"
	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/counter"
)

// rig is three real hosts, with a launcher on a fourth.
type rig struct {
	testbed.Hosts
	binary, dir string
	inputs      map[string]string
}

// launch runs a job from head.
func (r rig) launch(t *testing.T, hosts, job string, settings ...string) *exec.Cmd {
	t.Helper()
	cluster := testbed.Write(t, r.dir, "cluster.toml", "memory = '200MiB'\n[[host]]\nname = '"+hosts+"'")
	cmd := r.On("head", r.binary, cluster, os.DevNull, "--overwrite", "--set", "reducers=5")
	if job != "" {
		settings = append(settings, "job="+job)
	}
	for _, setting := range settings {
		cmd.Args = append(cmd.Args, "--set", setting)
	}
	return cmd
}

func (r rig) onOneHost(t *testing.T, job string) []string {
	t.Helper()
	testbed.Run(t, r.launch(t, "localhost", job, "input="+r.inputs[job], "output="+r.dir+"/one"))
	return testbed.Parts(t, r.dir+"/one")
}

func mustMatch(t *testing.T, job string, got, want []string) {
	t.Helper()
	if job == "terasort" {
		got, want = []string{strings.Join(got, "")}, []string{strings.Join(want, "")}
	}
	if !slices.Equal(got, want) {
		t.Errorf("%s wrote other bytes than on one host", job)
	}
}

func TestOnRealHosts(t *testing.T) {
	t.Parallel()
	r := rig{Hosts: testbed.Up(t, 3), binary: testbed.Build(t, "cmd/mrlaunch"), dir: t.TempDir()}
	r.inputs = map[string]string{
		"terasort": generate(t, data.Records, 40e6), "sessionize": generate(t, data.Events, 20e6),
		"wordcount": testbed.PublicFile(t, "real/tinyshakespeare.txt"),
	}
	t.Run("shakespeare", r.testShakespeare)
	t.Run("same bytes", r.testSameBytes)
	t.Run("shards", r.testShards)
	t.Run("unreachable host", r.testUnreachable)
	t.Run("blocked UDP", r.testBlockedUDP)
	t.Run("killed launcher", r.testKilledLauncher)
}

func (r rig) testShakespeare(t *testing.T) {
	testbed.Run(t, r.launch(t, "n[1-3]", "wordcount", "input="+r.inputs["wordcount"], "output="+r.dir+"/out"))
	words, distinct := 0, 0
	for line := range strings.Lines(strings.Join(testbed.Parts(t, r.dir+"/out"), "")) {
		n, _ := strconv.Atoi(strings.Fields(line)[1])
		words, distinct = words+n, distinct+1
	}
	if words != 202_651 || distinct != 25_670 {
		t.Errorf("%d words, %d distinct", words, distinct)
	}
}

func (r rig) testSameBytes(t *testing.T) {
	// With nothing shared, even the binary is on head's own disk, and each
	// other host has another file at the input's path.
	alone := r
	alone.binary = r.Local() + "/mrlaunch"
	testbed.Run(t, exec.Command("cp", r.binary, r.Disk("head")))
	for job, input := range r.inputs {
		want := r.onOneHost(t, job)
		testbed.Run(t, exec.Command("cp", input, r.Disk("head")+"/in"))
		testbed.Write(t, r.Disk("n2"), "in", "an impostor")
		for _, transport := range []string{"transport=quic", "transport=tcp"} {
			c := testbed.Counters(t, r.launch(t, "n[1-3]", job, "input="+input, "output="+r.dir+"/out", transport))
			mustMatch(t, job, testbed.Parts(t, r.dir+"/out"), want)
			if c[counter.FetchedBytes] == 0 || c[counter.RemoteInputBytes]+c[counter.RemoteOutputBytes] > 0 {
				t.Errorf("%s with shared files: %v", job, c)
			}
			c = testbed.Counters(t, alone.launch(t, "n[1-3]", job, "input="+r.Local()+"/in", "output="+r.Local()+"/out", transport))
			mustMatch(t, job, testbed.Parts(t, r.Disk("head")+"/out"), want)
			if c[counter.RemoteInputBytes] < c[counter.InputBytes] || c[counter.RemoteOutputBytes] != c[counter.OutputBytes] {
				t.Errorf("%s with no shared files: %v", job, c)
			}
		}
	}
}

func (r rig) testShards(t *testing.T) {
	events, err := os.ReadFile(r.inputs["sessionize"])
	testbed.Must(t, err)
	// n1 has nearly all, so that the others take tasks from it.
	lines := strings.SplitAfter(string(events), "\n")
	for host, shard := range map[string][]string{"n1": lines[20:], "n2": lines[:10], "n3": lines[10:20]} {
		testbed.Write(t, r.Disk(host), "shards/events", strings.Join(shard, ""))
	}
	settings := []string{"shards=" + r.Local() + "/shards", "output=" + r.dir + "/out"}
	testbed.Run(t, r.launch(t, "n[1-3]", "sessionize", settings...))
	mustMatch(t, "sessionize", testbed.Parts(t, r.dir+"/out"), r.onOneHost(t, "sessionize"))
	slow := append(slices.Clip(settings), "cpus=1", "split_size=2MB", "mapper=sleep 0.3; cksum")
	if testbed.Counters(t, r.launch(t, "n[1-3]", "", slow...))[counter.RemoteInputBytes] == 0 {
		t.Error("no idle host helped")
	}
	_, stderr := testbed.Expect(t, 1, r.launch(t, "n1", "sessionize", append(settings, "ssh.port=23")...))
	mustSay(t, stderr, "has shards of the input, and cannot be reached: ssh: connect to host")
	_, stderr = testbed.Expect(t, 2, r.launch(t, "n[1-3]", "sessionize", append(settings, "shards="+r.inputs["sessionize"])...))
	mustSay(t, stderr, "would be read twice")
}

func mustSay(t *testing.T, stderr, text string) {
	t.Helper()
	if strings.Count(stderr, text) != 1 {
		t.Errorf("want %q once in:\n%s", text, stderr)
	}
}

func (r rig) testUnreachable(t *testing.T) {
	_, stderr := testbed.Run(t, r.launch(t, "n[1-2],10.77.0.99", "wordcount", "input="+r.inputs["wordcount"], "output="+r.dir+"/out"))
	mustSay(t, stderr, "10.77.0.99 is left out: ssh: connect to host 10.77.0.99 port 22")
	mustMatch(t, "wordcount", testbed.Parts(t, r.dir+"/out"), r.onOneHost(t, "wordcount"))
}

func (r rig) testBlockedUDP(t *testing.T) {
	testbed.NeedPrograms(t, "nft")
	testbed.Run(t, r.On("n2", "nft", "add table inet t; add chain inet t c { type filter hook input priority 0; }; add rule inet t c meta l4proto udp drop"))
	_, stderr := testbed.Run(t, r.launch(t, "n[1-3]", "terasort", "input="+r.inputs["terasort"], "output="+r.dir+"/out"))
	testbed.Run(t, r.On("n2", "nft", "flush ruleset"))
	mustSay(t, stderr, "UDP does not get through")
	mustMatch(t, "terasort", testbed.Parts(t, r.dir+"/out"), r.onOneHost(t, "terasort"))
}

// running lists the processes of the binary, and those of them that hold a file in scratch.
func (r rig) running(scratch string) (all, spilling int) {
	processes, _ := procfs.AllProcs()
	for _, p := range processes {
		if path, _ := p.Executable(); path == r.binary {
			all++
			if files, _ := p.FileDescriptorTargets(); slices.ContainsFunc(files, func(f string) bool { return strings.HasPrefix(f, scratch) }) {
				spilling++
			}
		}
	}
	return all, spilling
}

// One host is cut off first, so that only its lease can tell it.
func (r rig) testKilledLauncher(t *testing.T) {
	scratch := t.TempDir()
	inputs := `["` + strings.Repeat(r.inputs["terasort"]+`", "`, 200) + r.inputs["terasort"] + `"]`
	cmd := r.launch(t, "localhost,n[1-3]", "terasort", "input="+inputs, "output="+r.dir+"/killed", "memory=64MiB", "scratch="+scratch)
	testbed.Must(t, cmd.Start())
	spilled := await(2*time.Minute, func() bool { _, spilling := r.running(scratch); return spilling == 4 })
	r.Cut("n3")
	testbed.Must(t, cmd.Process.Kill())
	if err := cmd.Wait(); !spilled || err == nil {
		t.Fatal("the job was not killed while all hosts spilled")
	}
	if !await(15*time.Second, func() bool { all, _ := r.running(scratch); return all == 0 }) {
		t.Error("processes remain")
	}
	_, err := os.Stat(r.dir + "/killed")
	if left, _ := os.ReadDir(scratch); len(left) > 0 || err == nil {
		t.Errorf("scratch files %v or an output remain", left)
	}
}
