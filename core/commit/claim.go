package commit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/ringmr/ringmr/core/proc"
)

const (
	journalName = "journal"
	aliveName   = "alive"
	endedPrefix = "ended."
	// A run on another host is dead once it has missed several beats.
	beatPeriod = 2 * time.Second
	lease      = 10 * time.Second
)

// Verdict is what becomes of a dead run.
type Verdict int

// The verdicts.
const (
	TakeOver Verdict = iota
	Leave
	Remove
)

// fate says whether the named run is known to be alive or known to be dead.
// Of another host's, neither is known.
func fate(run string) (host string, alive, dead bool) {
	if strings.HasPrefix(run, endedPrefix) && strings.Count(run, ".") == 1 {
		return "", false, true
	}
	return proc.Fate(run)
}

// beats watches a run for a sign of life. Clocks differ between hosts, so only a change tells.
func beats(dir string) bool {
	first, _ := os.ReadFile(filepath.Join(dir, aliveName)) // there is none at first
	for end := time.Now().Add(lease); time.Now().Before(end); {
		time.Sleep(beatPeriod / 8)
		if now, _ := os.ReadFile(filepath.Join(dir, aliveName)); !bytes.Equal(now, first) || !exists(dir) {
			return true
		}
	}
	return false
}

func (t *Transaction) startBeating() {
	stop, stopped, path := make(chan struct{}), make(chan struct{}), t.path(aliveName)
	t.stopBeating = sync.OnceFunc(func() { close(stop); <-stopped })
	go func() {
		defer close(stopped)
		for ticks := time.Tick(beatPeriod); ; {
			select {
			case now := <-ticks:
				_ = os.WriteFile(path, []byte(now.String()), 0o600) // at worst, another run takes over
			case <-stop:
				return
			}
		}
	}()
}

// ErrBusy refuses a second run on an output.
var ErrBusy = errors.New("another run is writing")

func (t *Transaction) busy(dir string) error {
	return fmt.Errorf("%w %s (see %s)", ErrBusy, t.Path, dir)
}

// recover puts back an output that a crashed run had moved aside, and removes what dead
// runs left. It returns the directory of the one to take over, if there is one.
func (t *Transaction) recover() (previous string, err error) {
	runs, err := os.ReadDir(t.home())
	if err != nil && exists(t.home()) {
		return "", err
	}
	for _, run := range runs {
		dir, verdict := filepath.Join(t.home(), run.Name()), TakeOver
		if journal := filepath.Join(dir, journalName); !exists(journal) {
			verdict = Remove
		} else if t.Wanted != nil {
			verdict = t.Wanted(journal)
		}
		host, alive, dead := fate(run.Name())
		if !run.IsDir() || t.Direct && !dead && verdict != TakeOver {
			continue
		}
		if !alive && !dead {
			if t.Waiting != nil {
				t.Waiting(host)
			}
			alive = beats(dir)
		}
		switch {
		case alive && t.Direct:
			continue
		case alive:
			return "", t.busy(dir)
		}
		if err := t.putBack(dir); err != nil {
			return "", err
		}
		if verdict == TakeOver && previous == "" {
			previous = dir
		} else if verdict != Leave {
			if err := removeRun(dir); err != nil {
				return "", err
			}
		}
	}
	_ = syscall.Rmdir(t.home()) // only if empty
	return previous, nil
}

// removeRun removes the journal first, so that no part of a run passes for the whole.
func removeRun(dir string) error {
	return errors.Join(os.RemoveAll(filepath.Join(dir, journalName)), os.RemoveAll(dir))
}

func (t *Transaction) putBack(dir string) error {
	switch old := filepath.Join(dir, "old"); {
	case !exists(old):
		return nil
	case !exists(filepath.Join(dir, "new")):
		return removeOld(old)
	case exists(t.Path):
		return fmt.Errorf("a run that crashed left the previous output in %s: move or remove it", old)
	default:
		return os.Rename(old, t.Path)
	}
}

// claim makes the run's directory, from previous if that is not empty.
func (t *Transaction) claim(previous string) error {
	self, err := proc.OwnName()
	if err != nil {
		return err
	}
	if t.dir = filepath.Join(t.home(), self); previous != "" {
		err = cmp.Or(os.Rename(previous, t.dir), os.RemoveAll(t.path(AttemptsDir)))
	} else {
		err = os.MkdirAll(t.home(), 0o777)
	}
	if err == nil {
		// The run's directory is private, as the output that it replaces may be.
		err = cmp.Or(os.MkdirAll(t.Marker(), 0o700), os.MkdirAll(t.path(SavedDir), 0o700), os.MkdirAll(t.path("new"), 0o777))
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", t.Path, err)
	}
	t.startBeating()
	// Of two that start at once, the later sees the earlier.
	runs, err := os.ReadDir(t.home())
	for _, run := range runs {
		if _, _, dead := fate(run.Name()); run.IsDir() && run.Name() != self && !dead && !t.Direct {
			return t.busy(filepath.Join(t.home(), run.Name()))
		}
	}
	return err
}
