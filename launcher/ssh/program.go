package ssh

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"
)

// DaemonArgument is the only argument of a daemon's process. It prints Ready on a
// line of its own, and then has its link on stdin and stdout.
const (
	DaemonArgument = "--ringmr-daemon"
	Ready          = "ringmr: the daemon is ready"
)

// send is the line with which a host asks for the program.
const send = "ringmr: send the program"

//go:embed start.sh
var startScript string

// program is the running binary, even if its file has been replaced.
type program struct {
	file   *os.File
	size   int64
	script string
}

var ownProgram = sync.OnceValues(func() (p program, err error) {
	path, err := os.Executable()
	if err != nil {
		return p, err
	}
	if p.file, err = os.Open("/proc/self/exe"); err != nil {
		return p, err
	}
	hash := sha256.New()
	if p.size, err = io.Copy(hash, p.file); err != nil {
		return p, err
	}
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(p.file.Fd()), &stat); err != nil {
		return p, err
	}
	machine := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	// The braces make the shell read all of the script before it runs any.
	p.script = fmt.Sprintf("{\nown=%s hash=%x stamp='%d %d %d.%09d' size=%d machine=%s argument=%s send=%s\n%s}\n",
		quote(path), hash.Sum(nil), p.size, stat.Ino, stat.Ctim.Sec, stat.Ctim.Nsec, p.size, machine, DaemonArgument, quote(send), startScript)
	return p, nil
})

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
