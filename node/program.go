package node

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ringmr/ringmr/core/lazy"
	"github.com/ringmr/ringmr/net/wire"
)

// keepProgram holds a job's program in a nameless file, which no mount forbids running and nothing has to remove.
func (d *daemon) keepProgram(m wire.Program) {
	if old := d.programs[m.Job]; old != nil {
		_ = old.Close() // only read
	}
	if delete(d.programs, m.Job); m.Image == nil {
		return
	}
	d.programs[m.Job] = nil // if this fails, so does starting it
	descriptor, err := unix.MemfdCreate("ringmr-program", unix.MFD_CLOEXEC)
	if err != nil {
		return
	}
	written := os.NewFile(uintptr(descriptor), "program")
	defer written.Close()
	if _, err := written.Write(m.Image); err == nil {
		d.programs[m.Job], _ = os.Open(fmt.Sprint("/proc/self/fd/", descriptor))
	}
}

// programPath is good even if the file that the program came from has been replaced.
func (d *daemon) programPath(job string) (string, error) {
	switch file, own := d.programs[job]; {
	case !own:
		return self, nil
	case file == nil:
		return "", errors.New("there is no room for the job's program")
	default:
		return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd()), nil
	}
}

// hostVariable matches those that describe a host, or a scheduler's process on it.
var hostVariable = lazy.Regexp(`^(HOSTNAME|HOST|TMPDIR|XDG_RUNTIME_DIR|(CUDA|ROCR|HIP)_VISIBLE_DEVICES|SLURMD_\w+|SLURM_(PROCID|NODEID|CPUS_ON_NODE|TMPDIR)|PBS_(NODENUM|VNODENUM|TASKNUM))=`)

// environment returns nil for the daemon's own.
func environment(job []string) []string {
	if job == nil {
		return nil
	}
	// Of two values for a name, the later counts.
	return append(slices.Clip(job), slices.DeleteFunc(os.Environ(), func(entry string) bool { return !hostVariable().MatchString(entry) })...)
}
