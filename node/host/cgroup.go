package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/ringmr/ringmr/core/lazy"
	"github.com/ringmr/ringmr/core/proc"
)

// Cgroup is a child of this process's memory cgroup.
type Cgroup struct {
	dir   string
	files cgroupFiles
	limit int64
}

type cgroupFiles struct{ limit, events string }

const cgroupPrefix = "ringmr-"

// cgroupHome is empty unless this user may make memory cgroups there.
var cgroupHome = sync.OnceValues(func() (string, cgroupFiles) {
	self, _ := procfs.Self()
	groups, _ := self.Cgroups() // with none, there is no home
	for _, g := range groups {
		if slices.Contains(g.Controllers, "memory") {
			return filepath.Join("/sys/fs/cgroup/memory", g.Path), cgroupFiles{"memory.limit_in_bytes", "memory.oom_control"}
		}
	}
	if len(groups) != 1 {
		return "", cgroupFiles{}
	}
	// In version 2, a group with processes of its own cannot limit its children. One that has been
	// delegated to this process alone can be left for a leaf.
	home := filepath.Join("/sys/fs/cgroup", groups[0].Path)
	if members, _ := os.ReadFile(home + "/cgroup.procs"); string(members) == fmt.Sprintln(os.Getpid()) && os.Mkdir(home+"/ringmr", 0o755) == nil {
		(&Cgroup{dir: home + "/ringmr"}).Add(os.Getpid())
		if (&Cgroup{dir: home}).write("cgroup.subtree_control", "+memory") == nil {
			return home, cgroupFiles{"memory.max", "memory.events"}
		}
	}
	return "", cgroupFiles{}
})

// NewCgroup returns nil if none can be made. It removes those of daemons that were killed.
func NewCgroup(container int) *Cgroup {
	home, files := cgroupHome()
	self, err := proc.OwnName()
	if home == "" || err != nil {
		return nil
	}
	old, _ := filepath.Glob(filepath.Join(home, cgroupPrefix+"*"))
	for _, dir := range old {
		_, owner, _ := strings.Cut(strings.TrimPrefix(filepath.Base(dir), cgroupPrefix), "-")
		if _, _, dead := proc.Fate(owner); dead {
			_ = os.Remove(dir) // only if empty
		}
	}
	g := &Cgroup{dir: filepath.Join(home, fmt.Sprint(cgroupPrefix, container, "-", self)), files: files}
	if os.Mkdir(g.dir, 0o755) != nil {
		return nil
	}
	return g
}

func (g *Cgroup) write(file, text string) error {
	f, err := os.OpenFile(filepath.Join(g.dir, file), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}

// Add moves a process in, if it still runs.
func (g *Cgroup) Add(pid int) { _ = g.write("cgroup.procs", strconv.Itoa(pid)) }

// Limit sets the limit. The kernel may refuse one below what is in use, and a later call tries again.
func (g *Cgroup) Limit(bytes int64) {
	if bytes != g.limit && g.write(g.files.limit, strconv.FormatInt(bytes, 10)) == nil {
		g.limit = bytes
	}
}

var oomKills = lazy.Regexp(`(?m)^oom_kill [1-9]`)

// Killed reports whether the kernel has killed a process for its memory.
func (g *Cgroup) Killed() bool {
	events, _ := os.ReadFile(filepath.Join(g.dir, g.files.events)) // an old kernel does not count them
	return oomKills().Match(events)
}

// Remove waits a little for processes that have been killed to leave.
func (g *Cgroup) Remove() {
	for tries := 0; tries < 50 && errors.Is(syscall.Rmdir(g.dir), syscall.EBUSY); tries++ {
		time.Sleep(10 * time.Millisecond)
	}
}
