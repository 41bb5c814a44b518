package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/ringmr/ringmr/bench/testbed"
)

// batch is real Slurm on three nodes.
type batch struct {
	*testing.T
	rig
}

// sweep writes a job of so many tasks, each of which logs its number and host and then runs wait.
func (b batch) sweep(tasks int, wait string) (dir string) {
	dir = b.TempDir()
	var lines strings.Builder
	for i := range tasks {
		fmt.Fprintf(&lines, "%02d\n", i)
	}
	testbed.Write(b.T, dir, "in", lines.String())
	testbed.Write(b.T, dir, "job.toml", "input = 'in'\noutput = 'out'\nlines_per_task = 1\nmapper = 'read n; cd $RINGMR_JOB_DIR; "+wait+"; echo $n $(hostname) >>ran; echo $n'")
	testbed.Write(b.T, dir, "one-line.sh", "#!/bin/sh\nmrlaunch job.toml --overwrite\n")
	return dir
}

func (b batch) slurm(dir string, command ...string) string {
	cmd := b.On("head", command...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "PATH="+filepath.Dir(b.binary)+":"+os.Getenv("PATH"), "XDG_CACHE_HOME="+b.dir, "PWD="+dir)
	stdout, _ := testbed.Run(b.T, cmd)
	return strings.TrimSpace(stdout)
}

func (b batch) sbatch(dir, options string, script ...string) (id string) {
	return b.slurm(dir, slices.Concat([]string{"sbatch", "--parsable", "--output=log", "--open-mode=append"}, strings.Fields(options), script)...)
}

func read(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func (b batch) await(dir, what string, done func() bool) {
	if b.Helper(); !await(2*time.Minute, done) {
		b.Fatalf("waited for %s:\n%s", what, read(dir+"/log"))
	}
}

// finish waits for the right output, and returns what ran.
func (b batch) finish(dir string) (ran string) {
	b.await(dir, "the output", func() bool { return strings.Contains(read(dir+"/log"), "done in") })
	if got := testbed.Parts(b.T, dir+"/out")[0]; got != read(dir+"/in") {
		b.Errorf("got %q", got)
	}
	return read(dir + "/ran")
}

func (b batch) awaitTasks(dir string, n int) {
	b.await(dir, "tasks", func() bool { return strings.Count(read(dir+"/ran"), "\n") >= n })
}

func TestUnderSlurm(t *testing.T) {
	t.Parallel()
	b := batch{t, rig{Hosts: testbed.Up(t, 3), binary: testbed.Build(t, "cmd/mrlaunch"), dir: t.TempDir()}}
	b.StartSlurm()
	for _, options := range []string{"-N3", "--ntasks=5", "-N3 --cpus-per-task=2", "--ntasks=6 --mem-per-cpu=300", "-N3 --exclusive --mem=0"} {
		dir := b.sweep(12, "sleep 0.2")
		b.sbatch(dir, options, "one-line.sh")
		if ran := b.finish(dir); !strings.Contains(ran, "n1") || !strings.Contains(ran, "n2") || !strings.Contains(ran, "n3") {
			t.Errorf("with %s, only these ran:\n%s%s", options, ran, read(dir+"/log"))
		}
	}

	// The example script meets its limit, and is requeued on fewer nodes. Slurm counts in minutes, so the limit is cut short.
	dir := b.sweep(12, "sleep 0.5; [ $n -lt 6 ] || [ $SLURM_RESTART_COUNT ] || sleep 600")
	shortened := testbed.Write(t, dir, "short.sh", "#!/bin/sh\nscontrol update JobId=$SLURM_JOB_ID EndTime=now+70\nsleep ${SLURM_RESTART_COUNT:-50}\nexec bash "+testbed.Checkout("examples/batch/slurm.sh")+" job.toml\n")
	id := b.sbatch(dir, "-N3 --requeue --time=2", shortened)
	b.awaitTasks(dir, 1)
	b.slurm(dir, "scontrol", "update", "NodeName=n3", "State=DRAIN", "Reason=test") // so that it waits to be made smaller
	b.await(dir, "the requeue", func() bool {
		time.Sleep(time.Second / 2)
		return b.slurm(dir, "squeue", "-h", "-j", id, "-o", "%T") == "PENDING" && strings.Contains(read(dir+"/log"), "about to end")
	})
	// Its start is left to Slurm, which kills a job that is restarted in the second of its requeue.
	b.slurm(dir, "scontrol", "update", "JobId="+id, "NumNodes=2-2", "NumTasks=2", "NumCPUs=2")
	if ran := b.finish(dir); strings.Count(ran, "\n") != 12 || !strings.Contains(read(dir+"/log"), "on 2 hosts") {
		t.Errorf("these ran:\n%s%s", ran, read(dir+"/log"))
	}

	b.slurm(dir, "scontrol", "update", "NodeName=n3", "State=RESUME")
	dir = b.sweep(12, "[ $n -lt 3 ] || sleep 600")
	id = b.sbatch(dir, "-N3", "one-line.sh")
	b.awaitTasks(dir, 3)
	b.slurm(dir, "scancel", id)
	b.await(dir, "all processes to end", func() bool {
		all, _ := procfs.AllProcs()
		return !slices.ContainsFunc(all, func(p procfs.Proc) bool {
			environment, _ := p.Environ()
			return slices.Contains(environment, "SLURM_SUBMIT_DIR="+dir)
		})
	})

	dir = b.sweep(18, "sleep 0.3")
	b.sbatch(dir, "-N3 --no-kill", "one-line.sh")
	b.awaitTasks(dir, 4)
	b.Cut("n3")
	b.Crash("n3")
	b.finish(dir)
	mustSay(t, read(dir+"/log"), "lost n3")
}

func TestMPIRun(t *testing.T) {
	t.Parallel()
	testbed.NeedPrograms(t, "mpirun")
	b := batch{t, rig{Hosts: testbed.Up(t, 3), binary: testbed.Build(t, "cmd/mrlaunch"), dir: t.TempDir()}}
	dir := b.sweep(12, "sleep 0.2")
	testbed.Write(t, dir, "cluster.toml", "starter = 'mpirun'\ncpus = 1\n[[host]]\nname = 'n[1-3]'")
	b.slurm(dir, "sh", "-c", "mrlaunch cluster.toml job.toml 2>log")
	if ran := b.finish(dir); !strings.Contains(ran, "n1") || !strings.Contains(ran, "n2") || !strings.Contains(ran, "n3") {
		t.Error(ran)
	}
}
