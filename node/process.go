package node

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/net/wire"
)

const self = "/proc/self/exe"

// process is that of a container, which waits for its Start.
type process struct {
	cmd     *exec.Cmd
	link    *wire.Link
	printed *printer
}

var spare atomic.Pointer[process]

// StartSpare starts a worker for this process's daemon ahead of need, which saves a small job
// a tenth of its time. The function that it returns ends one that was never taken.
func StartSpare() (end func()) {
	p, _ := startProcess(self, WorkerArgument, nil) // the daemon meets the same error
	spare.Store(p)
	return func() {
		if p := spare.Swap(nil); p != nil {
			_ = p.cmd.Process.Kill() // it may have ended
			p.printed.begin(nil, 0)
			_ = p.cmd.Wait() // it was killed
		}
	}
}

func takeProcess(path, argument string, environment []string) (*process, error) {
	if path == self && argument == WorkerArgument && environment == nil {
		if p := spare.Swap(nil); p != nil {
			return p, nil
		}
	}
	return startProcess(path, argument, environment)
}

func startProcess(path, argument string, environment []string) (_ *process, err error) {
	p := &process{printed: &printer{begun: make(chan struct{})}}
	p.cmd = &exec.Cmd{
		Path: path, Args: []string{os.Args[0], argument}, Env: environment,
		Stdout: p.printed, Stderr: p.printed, WaitDelay: time.Second,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if p.link, err = startLinked(p.cmd); err != nil {
		return nil, err
	}
	return p, nil
}

func startLinked(cmd *exec.Cmd) (*wire.Link, error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	theirs := os.NewFile(uintptr(pair[1]), "link")
	defer theirs.Close()
	link, err := OpenLink(pair[0])
	if err != nil {
		return nil, err
	}
	cmd.ExtraFiles = []*os.File{theirs}
	if err := cmd.Start(); err != nil {
		link.Close()
		return nil, err
	}
	return link, nil
}

// OpenLink takes over the socket between a daemon and a container.
func OpenLink(descriptor int) (*wire.Link, error) {
	file := os.NewFile(uintptr(descriptor), "link")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	return wire.NewLink(conn, halfCloser{conn.(*net.UnixConn)}, false), nil
}

// halfCloser leaves a socket open for reading, so that the other end's last messages arrive.
type halfCloser struct{ *net.UnixConn }

func (h halfCloser) Close() error {
	return h.CloseWrite()
}

// printer passes on what a container prints.
type printer struct {
	Tail
	link             *wire.Link
	container, total int
	begun            chan struct{}
}

func (p *printer) begin(link *wire.Link, container int) {
	p.link, p.container = link, container
	close(p.begun)
}

func (p *printer) Write(text []byte) (int, error) {
	if <-p.begun; p.link != nil && p.total < maxPrinted {
		message := wire.Printed{Container: p.container, Text: string(text)}
		if p.total += len(text); p.total >= maxPrinted {
			message.Text += fmt.Sprintf("\n(printing beyond %d MiB is not kept)\n", maxPrinted/mem.MiB)
		}
		p.link.Send(message)
	}
	return p.Tail.Write(text)
}
