package launcher_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ringmr/ringmr/bench/testbed"
)

func smallJob(t *testing.T, hosts string) (cmd *exec.Cmd, output string) {
	t.Helper()
	dir := t.TempDir()
	testbed.Write(t, dir, "in", "b a b\n")
	return exec.Command("mrlaunch",
		testbed.Write(t, dir, "cluster.toml", "network = '127.0.0.0/8'\n[[host]]\nname = '"+hosts+"'"),
		testbed.Write(t, dir, "job.toml", "job = 'wordcount'\ninput = 'in'\noutput = 'out'")), filepath.Join(dir, "out")
}

func mustCount(t *testing.T, cmd *exec.Cmd, output string) (stderr string) {
	t.Helper()
	_, stderr = testbed.Run(t, cmd)
	if got := testbed.Parts(t, output); !slices.Equal(got, []string{"a\t1\nb\t2\n"}) {
		t.Errorf("got %q", got)
	}
	return stderr
}

func TestNoisyCshLogin(t *testing.T) {
	testbed.NeedPrograms(t, "tcsh")
	testbed.StandIn(t, `echo Authorised use only >&2; seq 20000 | tr -d '\n'; printf 'no newline'; exec tcsh -f -c "$1"`)
	cmd, output := smallJob(t, "a,b")
	if stderr := mustCount(t, cmd, output); !strings.Contains(stderr, "on 2 hosts") {
		t.Error(stderr)
	}
}

func TestDroppedLoginsAreRetried(t *testing.T) {
	testbed.StandIn(t, `mkdir "$XDG_CACHE_HOME/$host" 2>/dev/null && { echo kex_exchange_identification: reset >&2; exit 255; }; `+testbed.PlainLogin)
	cmd, output := smallJob(t, "a")
	mustCount(t, cmd, output)
}

func TestSilentLoginTimesOut(t *testing.T) {
	testbed.StandIn(t, "exec sleep 600")
	cmd, output := smallJob(t, "localhost,a")
	cmd.Args = append(cmd.Args, "--set", "ssh.timeout=50ms")
	if stderr := mustCount(t, cmd, output); !strings.Contains(stderr, "a is left out: no daemon started within 300ms") {
		t.Error(stderr)
	}
}

// exposed runs the launcher from a directory that any user could write, so that hosts need a copy.
func exposed(t *testing.T, cmd *exec.Cmd) (binary []byte) {
	t.Helper()
	binary, err := os.ReadFile(cmd.Path)
	testbed.Must(t, err)
	cmd.Path = filepath.Join(t.TempDir(), "mrlaunch")
	testbed.Must(t, errors.Join(os.WriteFile(cmd.Path, binary, 0o755), os.Chmod(filepath.Dir(cmd.Path), 0o777)))
	return binary
}

func TestCopyIsPrivateAndVerified(t *testing.T) {
	testbed.StandIn(t, testbed.PlainLogin)
	cache := filepath.Join(os.Getenv("XDG_CACHE_HOME"), "ringmr")
	for range 2 {
		cmd, output := smallJob(t, "a,b")
		binary := exposed(t, cmd)
		mustCount(t, cmd, output)
		path := filepath.Join(cache, fmt.Sprintf("%x", sha256.Sum256(binary)))
		copied, err := os.ReadFile(path)
		testbed.Must(t, err)
		info, _ := os.Stat(cache)
		if entries, _ := os.ReadDir(cache); len(entries) != 2 || !bytes.Equal(copied, binary) || info.Mode().Perm() != 0o700 {
			t.Fatalf("the cache has mode %v and holds %v", info.Mode(), entries)
		}
		testbed.Must(t, os.WriteFile(path, []byte("#!/bin/sh\nexit 1\n"), 0o700))
	}
}

func TestNoexecDirectoriesArePassedOver(t *testing.T) {
	testbed.Need(t, os.Geteuid() == 0, "root")
	testbed.StandIn(t, `exec unshare --mount sh -c 'mount --bind /tmp /tmp && mount -o remount,bind,noexec /tmp
		mount -t tmpfs -o noexec none /var/tmp; mount -t tmpfs -o exec none /dev/shm; unset XDG_RUNTIME_DIR; '"$1"`)
	cmd, output := smallJob(t, "a")
	exposed(t, cmd)
	mustCount(t, cmd, output)
}

func TestSecondCopyOvertakesAHungTask(t *testing.T) {
	testbed.StandIn(t, testbed.PlainLogin)
	dir := t.TempDir()
	testbed.Write(t, dir, "in", "a\nhang\nb\nc\n")
	cluster := testbed.Write(t, dir, "cluster.toml", "cpus = 1\nnetwork = 'lo'\n[[host]]\nname = 'a,b'")
	job := testbed.Write(t, dir, "job.toml", "job = 'misbehave'\ninput = 'in'\noutput = 'out'\nsplit_size = 2")
	counters := testbed.Counters(t, exec.Command("mrlaunch", cluster, job))
	if got := strings.Join(testbed.Parts(t, dir+"/out"), ""); got != "a\nhang\nb\nc\n" || counters["speculative_attempts"] == 0 || counters["input_records"] != 4 {
		t.Errorf("got %q and %v", got, counters)
	}
}
