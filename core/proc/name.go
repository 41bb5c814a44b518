package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
)

// name is HOST.PID.START. It fails if the process has ended.
func name(host string, pid int) (string, error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return "", err
	}
	stat, err := process.Stat()
	if err == nil && stat.State == "Z" {
		err = os.ErrProcessDone
	}
	return fmt.Sprintf("%s.%d.%d", host, pid, stat.Starttime), err
}

// OwnName tells this process from all others, of any host and time.
func OwnName() (string, error) {
	host, err := os.Hostname()
	if err != nil {
		return "", err
	}
	return name(host, os.Getpid())
}

// Fate says whether the process of this name is known to be alive or known to be dead.
// Of another host's, neither is known.
func Fate(named string) (host string, alive, dead bool) {
	parts := strings.Split(named, ".")
	if len(parts) < 3 {
		return "", false, false
	}
	own, _ := os.Hostname() // without one, no process is this host's
	if host = strings.Join(parts[:len(parts)-2], "."); host != own {
		return host, false, false
	}
	pid, _ := strconv.Atoi(parts[len(parts)-2])
	current, err := name(host, pid)
	// If /proc cannot be read, the process may be there.
	dead = err == nil && current != named || errors.Is(err, fs.ErrNotExist) || errors.Is(err, os.ErrProcessDone) || errors.Is(err, syscall.ESRCH)
	return host, !dead, dead
}
