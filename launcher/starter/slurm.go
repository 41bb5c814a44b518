package starter

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/launcher/hostlist"
)

type slurm struct{}

func (slurm) Name() string { return "slurm" }
func (slurm) Inside() bool {
	return os.Getenv("SLURM_JOB_ID") != "" && os.Getenv("SLURM_JOB_NODELIST") != ""
}

// squeue returns a field of the job. In an array, the id of the last task lists all, so each line is matched.
func squeue(field string) string {
	id := os.Getenv("SLURM_JOB_ID")
	return capture(`(?m)^`+regexp.QuoteMeta(id)+` (\S+)$`, ask([]string{"SLURM_TIME_FORMAT=%s"}, "squeue", "-h", "-j", id, "-o", "%A "+field))
}

func (slurm) Allocation() (a Allocation, err error) {
	names, err := hostlist.Expand(os.Getenv("SLURM_JOB_NODELIST"))
	var cpus []int
	for group := range strings.SplitSeq(os.Getenv("SLURM_JOB_CPUS_PER_NODE"), ",") {
		count, times, _ := strings.Cut(strings.TrimSuffix(group, ")"), "(x")
		cpus = append(cpus, slices.Repeat([]int{number(count)}, min(max(number(times), 1), len(names)))...)
	}
	// The variables go stale when a node is lost.
	var current []string
	if len(names) > 1 {
		current, _ = hostlist.Expand(squeue("%N"))
	}
	for i, name := range names {
		h := Host{Name: name}
		if len(cpus) == len(names) {
			h.CPUs = cpus[i]
		}
		h.Memory = mem.MiB * int64(cmp.Or(number(os.Getenv("SLURM_MEM_PER_NODE")), h.CPUs*number(os.Getenv("SLURM_MEM_PER_CPU"))))
		if len(current) == 0 || len(current) == len(names) || slices.Contains(current, name) {
			a.Hosts = append(a.Hosts, h)
		}
	}
	a.Scratch = os.Getenv("SLURM_TMPDIR")
	return a, err
}

func (slurm) End() time.Time {
	if seconds := number(cmp.Or(squeue("%e"), os.Getenv("SLURM_JOB_END_TIME"))); seconds > 0 {
		return time.Unix(int64(seconds), 0)
	}
	return time.Time{}
}

func (slurm) Commands(hosts, daemon []string) []Command {
	n := strconv.Itoa(len(hosts))
	return []Command{{
		Hosts: hosts,
		Arguments: append([]string{
			"srun", "--nodes=" + n, "--ntasks=" + n, "--ntasks-per-node=1", "--nodelist=" + strings.Join(hosts, ","), "--job-name=ringmr",
			"--overlap", "--mem=0", "--cpu-bind=none", "--mpi=none", "--no-kill", "--kill-on-bad-exit=0", "--wait=0", "--export=ALL", "--input=none",
		}, daemon...),
		// These would shrink the step, or make it fail on nodes that differ.
		Unset: []string{"SRUN_CPUS_PER_TASK", "SLURM_CPUS_PER_TASK", "SLURM_TRES_PER_TASK", "SLURM_DISTRIBUTION", "SLURM_NTASKS_PER_CORE", "SLURM_NTASKS_PER_SOCKET"},
	}}
}
