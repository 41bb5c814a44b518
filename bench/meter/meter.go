// Package meter measures whole processes.
package meter

import (
	"bytes"
	"fmt"
	"os/exec"
	"time"

	"github.com/prometheus/procfs"
)

const samplePeriod = 10 * time.Millisecond

// Time runs cmd, and returns what it printed and how long it took.
func Time(cmd *exec.Cmd) (stdout string, took time.Duration, err error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	start := time.Now()
	printed, err := cmd.Output()
	return string(printed), time.Since(start), explain(cmd, err, stderr.Bytes())
}

func explain(cmd *exec.Cmd, err error, output []byte) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%v: %w\n%s", cmd, err, output[max(len(output)-2000, 0):])
}

// PeakMemory runs cmd and returns the largest PSS sampled, summed over all its
// processes. Sampling slows them down, so the run is not one to time.
func PeakMemory(cmd *exec.Cmd) (peak uint64, err error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	for {
		peak = max(peak, treePSS(cmd.Process.Pid))
		select {
		case err := <-exited:
			return peak, explain(cmd, err, stderr.Bytes())
		case <-time.After(samplePeriod):
		}
	}
}

// treePSS passes over processes that end while it looks.
func treePSS(root int) (sum uint64) {
	all, _ := procfs.AllProcs()
	children := map[int][]procfs.Proc{}
	var tree []procfs.Proc
	for _, p := range all {
		if p.PID == root {
			tree = append(tree, p)
		} else if stat, err := p.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], p)
		}
	}
	for i := 0; i < len(tree); i++ {
		if memory, err := tree[i].ProcSMapsRollup(); err == nil {
			sum += memory.Pss
		}
		tree = append(tree, children[tree[i].PID]...)
	}
	return sum
}
