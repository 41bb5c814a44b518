package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/ringmr/ringmr/bench/data"
	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/launcher/standing"
	"github.com/ringmr/ringmr/node"
)

// lab is a standing cluster on real hosts.
type lab struct {
	*testing.T
	rig
	file string
}

func (l lab) ask(verb string, arguments ...string) (answer struct {
	standing.Cluster
	standing.Job
}) {
	l.Helper()
	stdout, _ := testbed.Run(l.T, l.On("head", slices.Concat([]string{l.binary, verb, l.file, "--json"}, arguments)...))
	testbed.Must(l.T, json.Unmarshal([]byte(stdout), &answer))
	return answer
}

func (l lab) up(hosts string) {
	testbed.Write(l.T, l.dir, "cluster.toml", "cpus = 5\nmemory = '1GiB'\ngrace = '3s'\n[[queue]]\nname = 'a'\nshare = 70\n[[queue]]\nname = 'b'\nshare = 30\nceiling = 60\n[[host]]\nname = '"+hosts+"'")
	l.ask("up")
}

// submit gives a job 40 tasks, each of which runs for as long as its gate is shut.
func (l lab) submit(name, queue string) (id string) {
	job := testbed.Write(l.T, l.dir, name+".toml", fmt.Sprintf("input = 'in'\noutput = '%s'\nqueue = '%s'\nlines_per_task = 1\nmapper = 'until [ -d %s/%[1]s.gate ]; do sleep 0.3; done; cat'", name, queue, l.dir))
	return strconv.Itoa(l.ask("submit", job).ID)
}

func (l lab) finish(name, id string) {
	testbed.Must(l.T, os.Mkdir(l.dir+"/"+name+".gate", 0o700))
	if job := l.ask("wait", id); testbed.Parts(l.T, job.Output)[0] != read(l.dir+"/in") || job.Counters[counter.FailedAttempts] > 0 {
		l.Errorf("%+v", job.Job)
	}
}

// awaitUse waits for the queues' processors, and the hosts' states.
func (l lab) awaitUse(want string) {
	l.Helper()
	var got string
	if !await(time.Minute, func() bool {
		time.Sleep(100 * time.Millisecond)
		status := l.ask("status")
		got = fmt.Sprint(status.Queues[0].UsedCPUs, status.Queues[1].UsedCPUs)
		for _, h := range status.Hosts {
			got += " " + h.State
		}
		return got == want
	}) {
		l.Fatalf("got %s, want %s", got, want)
	}
}

// kill ends our processes that have this argument.
func (l lab) kill(argument string) {
	all, _ := procfs.AllProcs()
	for _, p := range all {
		line, _ := p.CmdLine()
		if path, _ := p.Executable(); path == l.binary && slices.Contains(line, argument) {
			testbed.Must(l.T, syscall.Kill(p.PID, syscall.SIGKILL))
		}
	}
}

func TestStandingCluster(t *testing.T) {
	t.Parallel()
	r := rig{Hosts: testbed.Up(t, 4), binary: testbed.Build(t, "cmd/mrlaunch"), dir: t.TempDir()}
	l := lab{t, r, r.dir + "/cluster.toml"}
	testbed.Write(t, r.dir, "in", strings.Repeat("line\n", 40))
	l.up("n[1-2]")
	second := l.submit("second", "b")
	l.awaitUse("0 6 up up")
	first := l.submit("first", "a")
	l.awaitUse("7 3 up up")

	// A program of the user's own gets into the full cluster.
	small := r.On("head", testbed.Build(t, "examples/wordcount"), "submit", l.file, os.DevNull, "--wait", "--set=input="+r.dir+"/in", "--set=output="+r.dir+"/words", "--set=queue=b")
	if testbed.Run(t, small); testbed.Parts(t, r.dir+"/words")[1] != "line\t40\n" {
		t.Error("the words were miscounted")
	}

	l.kill(node.MasterArgument)
	l.up("n[1-4]")
	l.awaitUse("14 6 up up up up")
	l.kill(standing.ManagerArgument)
	await(time.Minute, func() bool { all, _ := r.running(r.dir); return all == 0 })
	l.up("n[1-2]")
	l.awaitUse("7 3 up up")
	l.ask("drain", "n2")
	l.finish("first", first)
	l.finish("second", second)
	l.awaitUse("0 0 up down")
	if l.ask("down"); !await(time.Minute, func() bool { all, _ := r.running(r.dir); return all == 0 }) {
		t.Error("processes remain")
	}
}

func TestSixtyFourDaemons(t *testing.T) {
	dir, binary, in := t.TempDir(), testbed.Build(t, "cmd/mrlaunch"), generate(t, data.Records, 50e6)
	// Each login says where it comes from.
	testbed.StandIn(t, `echo ${FROM:-launcher} >>`+dir+`/logins; FROM=$host `+testbed.PlainLogin)
	cluster := testbed.Write(t, dir, "cluster.toml", "cpus = 1\nmemory = '128MiB'\nnetwork = 'lo'\nssh.fan_out = 4\n[[host]]\nname = 'n[1-64]'")
	job := []string{os.DevNull, "--set=job=terasort", "--set=input=" + in, "--set=reducers=64"}
	_, stderr := testbed.Run(t, exec.Command(binary, slices.Concat([]string{cluster}, job, []string{"--set=output=" + dir + "/many"})...))
	mustSay(t, stderr, "on 64 hosts")
	testbed.Run(t, exec.Command(binary, append(job, "--set=output="+dir+"/one")...))
	mustMatch(t, "terasort", testbed.Parts(t, dir+"/many"), testbed.Parts(t, dir+"/one"))
	if logins := read(dir + "/logins"); strings.Count(logins, "launcher") != 4 {
		t.Errorf("logins came from %s", strings.Fields(logins))
	}
	t.Log(stderr)
}
