package starter

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"
)

type lsf struct{}

func (lsf) Name() string { return "lsf" }

func (lsf) Inside() bool {
	return os.Getenv("LSB_JOBID") != "" && cmp.Or(os.Getenv("LSB_MCPU_HOSTS"), os.Getenv("LSB_DJOB_HOSTFILE")) != ""
}

func (lsf) Allocation() (a Allocation, err error) {
	for pair := range slices.Chunk(strings.Fields(os.Getenv("LSB_MCPU_HOSTS")), 2) {
		a.add(pair[0], number(pair[len(pair)-1]))
	}
	if len(a.Hosts) == 0 { // the variable is left out where it would be too long
		var lines [][]string
		lines, err = hostFile("LSB_DJOB_HOSTFILE")
		for _, words := range lines {
			a.add(words[0], 1)
		}
	}
	a.Scratch = os.Getenv("__LSF_JOB_TMPDIR__")
	return a, err
}

func (lsf) End() time.Time {
	id := os.Getenv("LSB_JOBID")
	if index := os.Getenv("LSB_JOBINDEX"); number(index) > 0 {
		id += "[" + index + "]"
	}
	// L marks hours and minutes to a limit, and not to an estimate.
	if left := capture(`^(\d+:\d+) L`, ask(nil, "bjobs", "-noheader", "-o", "time_left", id)); left != "" {
		return time.Now().Add(max(clockTime(left+":0"), 30*time.Second))
	}
	return time.Time{}
}

func (lsf) Commands(hosts, daemon []string) []Command {
	return eachHost(hosts, daemon, func(host string) []string { return []string{"blaunch", host} })
}
