package starter

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// pbs is PBS Pro, OpenPBS and Torque.
type pbs struct{}

func (pbs) Name() string { return "pbs" }
func (pbs) Inside() bool { return os.Getenv("PBS_JOBID") != "" && os.Getenv("PBS_NODEFILE") != "" }

// qstat returns the job's attributes, with long lines joined again.
func (pbs) qstat() string {
	return strings.ReplaceAll(ask(nil, "qstat", "-f", os.Getenv("PBS_JOBID")), "\n\t", "")
}

func (p pbs) Allocation() (a Allocation, err error) {
	lines, err := hostFile("PBS_NODEFILE")
	for _, words := range lines {
		a.add(words[0], 1)
	}
	// The file of PBS Pro has a line for each MPI rank, which may have many processors.
	chunks := map[string]Host{}
	for _, chunk := range strings.Split(capture(`exec_vnode = (\S+)`, p.qstat()), "+") {
		name := Short(capture(`^\(?([^:\[]+)`, chunk))
		chunks[name] = Host{name, chunks[name].CPUs + number(capture(`:ncpus=(\d+)`, chunk)), chunks[name].Memory + binarySize(capture(`:mem=(\w+)`, chunk))}
	}
	for i, h := range a.Hosts {
		chunk := chunks[Short(h.Name)]
		a.Hosts[i].CPUs, a.Hosts[i].Memory = cmp.Or(chunk.CPUs, max(h.CPUs, number(os.Getenv("NCPUS")))), chunk.Memory
	}
	a.Scratch = os.Getenv("PBS_JOBFS")
	return a, err
}

func (p pbs) End() time.Time {
	limit := cmp.Or(clockTime(capture(`Resource_List.walltime = (\S+)`, p.qstat())), clockTime(os.Getenv("PBS_WALLTIME")))
	return afterStart("PBS_NODEFILE", limit)
}

// afterStart takes a job to have started when its host file was written. What a server
// says of the time used may be minutes old.
func afterStart(variable string, limit time.Duration) time.Time {
	if info, err := os.Stat(os.Getenv(variable)); err == nil && limit > 0 {
		return info.ModTime().Add(limit)
	}
	return time.Time{}
}

func (pbs) Commands(hosts, daemon []string) []Command {
	if strings.Contains(strings.ToUpper(os.Getenv("PBS_VERSION")), "TORQUE") || os.Getenv("PBS_NUM_PPN") != "" {
		return eachHost(hosts, daemon, func(host string) []string { return []string{"pbsdsh", "-h", host} })
	}
	lines, _ := hostFile("PBS_NODEFILE") // it has been read before
	return eachHost(hosts, daemon, func(host string) []string {
		return []string{"pbsdsh", "-n", strconv.Itoa(slices.IndexFunc(lines, func(words []string) bool { return words[0] == host })), "--"}
	})
}
