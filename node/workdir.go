package node

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/ringmr/ringmr/core/proc"
)

const workPrefix = "ringmr-work-"

// workDir has a random part, as others can write in the scratch directory, and the daemon's name.
func (d *daemon) workDir() string {
	self, _ := proc.OwnName() // without it, no later daemon clears up after this one
	return filepath.Join(d.scratch[0].Path, workPrefix+rand.Text()[:12]+"-"+self)
}

// clearAfterDead removes the programs and files of this user's daemons that were killed with their containers.
func clearAfterDead(scratch string) {
	entries, _ := os.ReadDir(scratch) // the directory may be one that cannot be listed
	for _, entry := range entries {
		rest, isWork := strings.CutPrefix(entry.Name(), workPrefix)
		if !isWork {
			continue
		}
		_, owner, _ := strings.Cut(rest, "-")
		info, err := entry.Info()
		if _, _, dead := proc.Fate(owner); dead && err == nil && info.IsDir() && int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid() {
			proc.ClearUp(filepath.Join(scratch, entry.Name()), 0)
		}
	}
}
