package commit

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// runName names a run by its process, or fails if that has ended.
func runName(host string, pid int) (string, error) {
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

func ownName() (string, error) {
	host, err := os.Hostname()
	if err != nil {
		return "", err
	}
	return runName(host, os.Getpid())
}

// fate says whether the named run is known to be alive or known to be dead.
// Of another host's, neither is known.
func fate(run string) (alive, dead bool) {
	parts := strings.Split(run, ".")
	host, _ := os.Hostname() // without one, no run is this host's
	if len(parts) < 3 || strings.Join(parts[:len(parts)-2], ".") != host {
		return false, false
	}
	pid, _ := strconv.Atoi(parts[len(parts)-2])
	current, err := runName(host, pid)
	alive = err == nil && current == run
	return alive, !alive
}

// recover puts back an output that a crashed run had moved aside, and removes
// what dead runs left.
func (t *Transaction) recover(home string) error {
	runs, _ := os.ReadDir(home) // if it cannot be read, making the run's directory says why
	for _, run := range runs {
		dir := filepath.Join(home, run.Name())
		old, staged := filepath.Join(dir, "old"), filepath.Join(dir, "new")
		alive, dead := fate(run.Name())
		var err error
		switch {
		case alive && !t.Direct:
			return fmt.Errorf("another run is writing %s (see %s)", t.Path, dir)
		case !exists(old):
		case !exists(staged):
			err = removeOld(old)
		case exists(t.Path):
			err = fmt.Errorf("a run that crashed left the previous output in %s: move or remove it", old)
		default:
			err = os.Rename(old, t.Path)
		}
		if err == nil && dead {
			err = os.RemoveAll(dir)
		}
		if err != nil {
			return err
		}
	}
	_ = os.Remove(home) // only if empty
	return nil
}
