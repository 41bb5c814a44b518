// Package proc watches programs, and clears up after them. While a child is not reaped, its id, group and
// session cannot pass to another.
package proc

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// Warnings are the signals with which schedulers say that a job is about to be killed.
var Warnings = []os.Signal{unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2}

// AwaitExit waits for a child to end, and leaves it to be reaped.
func AwaitExit(pid int) {
	for unix.Waitid(unix.P_PID, pid, nil, unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR {
		continue
	}
}

// OutputVariable is set, for every program that a task starts, to a path in the run's directory.
const OutputVariable = "RINGMR_OUTPUT_DIR"

// KillStrays kills what the runs in or below dir have started, even if that has left their
// process group, as timeout and setsid do. Session, unless zero, is a child's, and is killed too.
func KillStrays(dir string, session int) {
	mark := OutputVariable + "=" + dir + "/"
	all, _ := procfs.AllProcs()
	for _, p := range all {
		environment, _ := p.Environ() // another user's cannot be read
		stray := slices.ContainsFunc(environment, func(entry string) bool { return strings.HasPrefix(entry, mark) })
		if !stray && session != 0 {
			stat, err := p.Stat()
			stray = err == nil && stat.Session == session
		}
		if stray {
			_ = unix.Kill(p.PID, unix.SIGKILL) // it may just have ended
		}
	}
}

// RemoveDir removes a directory of ours, even if a program has made parts of it read-only.
// There is nobody to tell if that fails.
func RemoveDir(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}

// ClearUp ends the programs that a container has run in dir, if any, and removes that.
func ClearUp(dir string, session int) {
	if _, err := os.Lstat(dir); err == nil {
		KillStrays(dir, session)
		RemoveDir(dir)
	}
}
