// Package testbed gives tests hosts to run on: real ones in network namespaces,
// and stand-ins that need no root.
package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

// Need skips a test that lacks something, and under CI fails it.
func Need(t *testing.T, has bool, what string) {
	t.Helper()
	if !has && os.Getenv("CI") == "true" {
		t.Fatal("needs " + what)
	} else if !has {
		t.Skip("needs " + what)
	}
}

// NeedPrograms is Need for programs.
func NeedPrograms(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		_, err := exec.LookPath(program)
		Need(t, err == nil, program)
	}
}

// Checkout returns a path within the source tree.
func Checkout(path string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "../../..", path)
}

// PublicFile returns the path of a public test file. Those lie beside the checkout.
func PublicFile(t *testing.T, name string) string {
	t.Helper()
	path := Checkout("../shared/testdata/" + name)
	_, err := os.Stat(path)
	Need(t, err == nil, path)
	return path
}

// Hosts is head and n1 to nN, with real sshd. They share all files but Local's.
type Hosts struct {
	t   *testing.T
	dir string
}

// Up starts n hosts and head, until the test ends.
func Up(t *testing.T, n int) Hosts {
	t.Helper()
	Need(t, os.Geteuid() == 0, "root")
	NeedPrograms(t, "ip", "ssh", "/usr/sbin/sshd", "ps")
	h := Hosts{t, t.TempDir()}
	Run(t, h.script("up", strconv.Itoa(n)))
	t.Cleanup(func() { Run(t, h.script("down")) })
	return h
}

func (h Hosts) script(verb string, arguments ...string) *exec.Cmd {
	return exec.Command(Checkout("bench/testbed/testbed"), append([]string{verb, h.dir}, arguments...)...)
}

// On returns a command that runs on a host.
func (h Hosts) On(host string, command ...string) *exec.Cmd {
	return h.script("on", append([]string{host}, command...)...)
}

// StartSlurm starts it on all hosts, with two processors each.
func (h Hosts) StartSlurm() {
	NeedPrograms(h.t, "sbatch", "/usr/sbin/slurmd", "/usr/sbin/slurmctld", "/usr/sbin/munged")
	Run(h.t, h.script("slurm"))
}

// Crash kills all of a host's processes.
func (h Hosts) Crash(host string) { Run(h.t, h.script("crash", host)) }

// Cut silently drops a host's traffic.
func (h Hosts) Cut(host string) { Run(h.t, h.script("cut", host)) }

// Heal undoes Cut.
func (h Hosts) Heal(host string) { Run(h.t, h.script("heal", host)) }

// Signal sends a signal, such as "KILL", to all of a host's processes but sshd's listener.
func (h Hosts) Signal(host, signal string) { Run(h.t, h.script("signal", host, signal)) }

// Local is the path at which each host sees its own disk.
func (h Hosts) Local() string { return filepath.Join(h.dir, "local") }

// Disk is a host's own disk, seen from outside.
func (h Hosts) Disk(host string) string { return filepath.Join(h.dir, "disks", host) }

// StandIn puts an ssh on the PATH that runs every host's command on this machine,
// through a line of shell that finds it in $1.
func StandIn(t *testing.T, line string) {
	t.Helper()
	dir := t.TempDir()
	script := "#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done\nhost=$2\nshift 2\n" + line + "\n"
	if err := os.WriteFile(filepath.Join(dir, "ssh"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", strings.Join([]string{dir, os.Getenv("PATH")}, ":"))
	t.Setenv("XDG_CACHE_HOME", dir)
}

// PlainLogin is the line for StandIn that just runs the command.
const PlainLogin = `exec sh -c "$1"`
