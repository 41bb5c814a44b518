package node

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/proc"
	"github.com/ringmr/ringmr/core/scratch"
	"github.com/ringmr/ringmr/node/host"
)

const workPrefix = "ringmr-work-"

// workDir has a random part, as others can write in the scratch directory, and the daemon's name.
func (d *daemon) workDir() string {
	self, _ := proc.OwnName() // without it, no later daemon clears up after this one
	// It goes in the first scratch directory that has room, or else in the one with the most.
	roomiest := slices.MaxFunc(d.scratch, func(a, b scratch.Dir) int {
		return cmp.Compare(min(host.Room(a.Path), mem.GiB), min(host.Room(b.Path), mem.GiB))
	})
	return filepath.Join(roomiest.Path, workPrefix+rand.Text()[:12]+"-"+self)
}

// clearAfterDead removes the programs and files of this user's daemons that were killed with their containers.
func clearAfterDead(dir string) {
	entries, _ := os.ReadDir(dir) // the directory may be one that cannot be listed
	for _, entry := range entries {
		rest, isWork := strings.CutPrefix(entry.Name(), workPrefix)
		if !isWork {
			continue
		}
		_, owner, _ := strings.Cut(rest, "-")
		info, err := entry.Info()
		if _, _, dead := proc.Fate(owner); dead && err == nil && info.IsDir() && int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid() {
			proc.ClearUp(filepath.Join(dir, entry.Name()), 0)
		}
	}
}
