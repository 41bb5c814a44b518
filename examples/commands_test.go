package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ringmr/ringmr/bench/testbed"
)

func TestCommandsOnThreeHostsMatchAPipeline(t *testing.T) {
	testbed.NeedPrograms(t, "python3", "awk")
	hosts, mrlaunch, dir := testbed.Up(t, 3), testbed.Build(t, "cmd/mrlaunch"), t.TempDir()
	cluster := testbed.Write(t, dir, "cluster.toml", "memory = '200MiB'\n[[host]]\nname = 'n[1-3]'")
	// The jobs' files are on head's own disk, so they must be shipped.
	testbed.Run(t, exec.Command("cp", "-r", "commands", hosts.Disk("head")))
	for _, c := range []struct{ job, input, pipeline string }{
		{"words", testbed.PublicFile(t, "real/tinyshakespeare.txt"), `python3 words.py <"$1" | sort | python3 total.py`},
		{"sessions", testbed.PublicFile(t, "real/apache_logs.gz"), `zcat "$1" | awk -f clicks.awk | sort -k1,1 -k2,2n | awk -f sessions.awk`},
		{"sweep", testbed.Checkout("examples/commands/parameters.csv"), `python3 simulate.py <"$1"`},
	} {
		out := filepath.Join(dir, c.job)
		testbed.Run(t, exec.Command(mrlaunch, "commands/"+c.job+".toml", "--set=output="+out))
		cmd := hosts.On("head", mrlaunch, cluster, hosts.Local()+"/commands/"+c.job+".toml", "--overwrite", "--set=input="+c.input, "--set=output="+out)
		if c.job != "sweep" {
			cmd.Args = append(cmd.Args, "--set=reducers=4")
		}
		testbed.Run(t, cmd)
		pipeline := exec.Command("sh", "-c", c.pipeline, "sh", c.input)
		pipeline.Dir, pipeline.Env = "commands", append(os.Environ(), "LC_ALL=C")
		want, _ := testbed.Run(t, pipeline)
		if got := strings.Join(testbed.Parts(t, out), ""); want == "" || !slices.Equal(slices.Sorted(strings.Lines(got)), slices.Sorted(strings.Lines(want))) {
			t.Errorf("%s differs from its pipeline", c.job)
		}
	}
}
