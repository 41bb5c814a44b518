// Package proc ends processes safely: while a child is not reaped, its id, group and
// session cannot pass to another.
package proc

import (
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// AwaitExit waits for a child to end, and leaves it to be reaped.
func AwaitExit(pid int) {
	for unix.Waitid(unix.P_PID, pid, nil, unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR {
		continue
	}
}

// KillSession kills the process groups of the session that a child leads.
func KillSession(leader int) {
	all, _ := procfs.AllProcs()
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.Session == leader {
			_ = unix.Kill(-stat.PGRP, unix.SIGKILL) // it may just have ended
		}
	}
}
