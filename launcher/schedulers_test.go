package launcher_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ringmr/ringmr/bench/testbed"
)

// backEnd is a scheduler as a job sees it, with two processors on host a and one on b.
type backEnd struct {
	name        string
	environment []string
	hostFile    string
	// commands has stand-ins. Each may call `on HOST COMMAND…`, and finds the seconds that are left in $LEFT.
	commands map[string]string
	// tellsCPUs is false if that is left to affinity.
	tellsCPUs bool
}

var backEnds = []backEnd{
	{"slurm", []string{"SLURM_JOB_ID=7", "SLURM_JOB_NODELIST=a,b", "SLURM_JOB_CPUS_PER_NODE=2,1", "SLURM_MEM_PER_CPU=500", "SRUN_CPUS_PER_TASK=9"}, "", map[string]string{
		"srun":   `[ -z "$SRUN_CPUS_PER_TASK" ] || exit 1; while [ "${1#--}" != "$1" ]; do shift; done; for h in a b; do on $h env SLURMD_NODENAME=$h "$@" & done; wait`,
		"squeue": `case $5 in *%N) echo 7 a,b ;; *) echo 7 $((STARTED + LEFT)) ;; esac`,
	}, true},
	{"pbs", []string{"PBS_JOBID=7.head", "PBS_NODEFILE=HOSTS"}, "a\nb\n", map[string]string{
		"pbsdsh": `[ "$1 $3" = "-n --" ] || exit 1; h=$(sed -n "$(($2 + 1))p" "$PBS_NODEFILE"); shift 3; on $h "$@" >/dev/null 2>&1`,
		"qstat":  `printf '    exec_vnode = (a[0]:ncpus=1:mem=512000kb)+(a[1]:ncp\n\tus=1:mem=500mb)+(b:ncpus=1:mem=1gb)\n    Resource_List.walltime = 00:00:%s\n' $LEFT`,
	}, true},
	{"torque", []string{"PBS_JOBID=7.head", "PBS_NODEFILE=HOSTS", "PBS_VERSION=TORQUE-6.1.2"}, "a\na\nb\n", map[string]string{
		"pbsdsh": `[ $1 = -h ] && shift && on "$@"`,
		"qstat":  `echo "    Resource_List.walltime = 00:00:$LEFT"`,
	}, true},
	{"lsf", []string{"LSB_JOBID=7", "LSB_MCPU_HOSTS=a 2 b 1"}, "", map[string]string{"blaunch": `on "$@"`, "bjobs": `echo 1:00 L`}, true},
	{"lsf with a file", []string{"LSB_JOBID=7", "LSB_DJOB_HOSTFILE=HOSTS"}, "a\r\nb\r\n\r\na\r\n", map[string]string{"blaunch": `on "$@"`}, true},
	{"gridengine", []string{"JOB_ID=7", "PE_HOSTFILE=HOSTS"}, "a 1 all.q@a UNDEFINED\nb 1 all.q@b UNDEFINED\na 1 long.q@a UNDEFINED\n", map[string]string{
		"qrsh":  `[ "$1 $2 $3" = "-inherit -nostdin -V" ] && shift 3 && on "$@"`,
		"qstat": `echo "hard resource_list:         h_vmem=1G,h_rt=$LEFT"`,
	}, true},
	{"flux", []string{"FLUX_URI=local:///tmp/flux-x/local-0"}, "", map[string]string{
		"flux": `case "$1 $2" in "getattr hostlist") echo a,b ;; "job timeleft") echo $((STARTED + LEFT - $(date +%s))) ;; "exec -r") h=$(echo $3 | tr 01 ab); shift 3; on $h "$@" ;; esac`,
	}, false},
}

// launch runs a job of one line per task in a new allocation.
func (b backEnd) launch(t *testing.T, dir, mapper string, seconds int, arguments ...string) *exec.Cmd {
	t.Helper()
	hosts := testbed.Write(t, dir, "hosts", b.hostFile)
	for name, script := range b.commands {
		// Like some real starters, these pass on nothing of the environment.
		on := `on() { h=$1; shift; env -i PATH=/usr/bin:/bin GORACE="$GORACE" HOSTNAME=$h "$@" </dev/null; }`
		testbed.Must(t, os.Chmod(testbed.Write(t, dir, "bin/"+name, "#!/bin/sh\n"+on+"\n"+script+"\n"), 0o755))
	}
	job := testbed.Write(t, dir, "job.toml", "input = 'in'\noutput = 'out'\nlines_per_task = 1\nmapper = "+strconv.Quote(mapper))
	cmd := exec.Command("mrlaunch", append(arguments, job, "--overwrite", "--set=network=lo")...)
	cmd.Env = append(os.Environ(), "PATH="+dir+"/bin:"+os.Getenv("PATH"), "XDG_CACHE_HOME="+dir+"/cache", "MODULE=loaded", fmt.Sprint("LEFT=", seconds), fmt.Sprint("STARTED=", time.Now().Unix()))
	for _, variable := range b.environment {
		cmd.Env = append(cmd.Env, strings.Replace(variable, "=HOSTS", "="+hosts, 1))
	}
	return cmd
}

func TestSchedulers(t *testing.T) {
	var all sync.WaitGroup
	for _, b := range backEnds {
		all.Go(func() {
			t.Run(b.name, func(t *testing.T) {
				dir := t.TempDir()
				testbed.Write(t, dir, "in", "1\n2\n3\n4\n5\n6\n")
				// No task ends before three have started, so each processor takes one.
				testbed.Run(t, b.launch(t, dir, `cd $RINGMR_JOB_DIR; read n; echo $HOSTNAME $MODULE >>started; until [ $(wc -l <started) -ge 3 ]; do sleep 0.05; done; echo $n; sleep 0.5`, 3600))
				started, _ := os.ReadFile(dir + "/started")
				first := slices.Sorted(slices.Values(slices.Collect(strings.Lines(string(started)))[:3]))
				if got := testbed.Parts(t, dir+"/out")[0]; got != "1\n2\n3\n4\n5\n6\n" || b.tellsCPUs && strings.Join(first, "") != "a loaded\na loaded\nb loaded\n" {
					t.Errorf("got %q from %q", got, started)
				}
				if left, _ := filepath.Glob(dir + "/cache/ringmr/*"); len(left) > 0 {
					t.Errorf("%v remains", left)
				}
				_, stderr := testbed.Expect(t, 2, b.launch(t, dir, "cat", 3600, testbed.Write(t, dir, "cluster.toml", "[[host]]\nname = 'b,c'")))
				if !strings.Contains(stderr, "c is not in the") {
					t.Error(stderr)
				}
				if !strings.HasPrefix(b.name, "lsf") { // which counts in minutes
					b.runOutOfTime(t, dir)
				}
			})
		})
	}
	all.Wait()
}

func (b backEnd) runOutOfTime(t *testing.T, dir string) {
	t.Helper()
	const mapper = `read n; sleep 600; echo $n`
	for _, status := range []int{75, 1} {
		if _, stderr := testbed.Expect(t, status, b.launch(t, dir, mapper, 4)); !strings.Contains(stderr, map[int]string{75: "about to end", 1: "2 allocations in a row"}[status]) {
			t.Error(stderr)
		}
	}
}
