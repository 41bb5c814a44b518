package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/ringmr/ringmr/bench/testbed"
)

func TestNewModuleWorksAsItStands(t *testing.T) {
	mrlaunch, dir := testbed.Build(t, "cmd/mrlaunch"), filepath.Join(t.TempDir(), "My Jobs")
	in := func(command ...string) *exec.Cmd {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
		return cmd
	}
	testbed.Run(t, exec.Command(mrlaunch, "new", dir))
	_, stderr := testbed.Expect(t, 2, in(mrlaunch, "job.toml"))
	mustSay(t, stderr, "make it with `go build`")
	testbed.Run(t, in("go", "test"))
	testbed.Run(t, in("go", "build"))
	for _, launcher := range []string{mrlaunch, "./my-jobs"} {
		testbed.Run(t, in(launcher, "job.toml", "--overwrite"))
		mustSay(t, testbed.Parts(t, dir+"/out")[0], "the\t3\n")
	}
	_, stderr = testbed.Expect(t, 2, in(mrlaunch, "job.toml", "--set=program=/bin/true"))
	mustSay(t, stderr, "is not a Go program built on")
	_, stderr = testbed.Expect(t, 2, in(mrlaunch, "new", "."))
	mustSay(t, stderr, "is not empty")
	_, stderr = testbed.Expect(t, 2, in(mrlaunch, "new", "other", "--source=."))
	mustSay(t, stderr, "is not a checkout")
}

func TestReadmeCommandRunsTwice(t *testing.T) {
	mrlaunch, out := testbed.Build(t, "cmd/mrlaunch"), t.TempDir()+"/out"
	for range 2 {
		testbed.Run(t, exec.Command(mrlaunch, testbed.Checkout("cluster.toml"), testbed.Checkout("examples/job.toml"), "--overwrite", "--set=output="+out))
	}
	mustSay(t, testbed.Parts(t, out)[0], "\nmrlaunch\t")
}
