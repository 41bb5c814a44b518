package node

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/proc"
	"github.com/ringmr/ringmr/net/wire"
)

// WorkerArgument is the only argument of a container's process, which finds its
// link on descriptor WorkerLink.
const (
	WorkerArgument = "--ringmr-worker"
	WorkerLink     = 3
)

const (
	// stopGrace is how long a container has to end by itself.
	stopGrace = 3 * time.Second
	// maxPrinted is how much of a container's stdout and stderr is logged.
	maxPrinted = 4 * mem.MiB
	shownLines = 10
)

type container struct {
	link     *wire.Link
	process  *os.Process
	stopping atomic.Bool
	// shrunk means that it has given back what memory it can.
	shrunk atomic.Bool
	// excess says by how much it was over its memory, if it was stopped for that.
	excess atomic.Pointer[string]
}

func (d *daemon) start(m wire.Start) {
	m.Net, m.Scratch, m.WorkDir = d.net, d.scratch, d.workDir()
	printed := &printer{link: d.link}
	cmd := &exec.Cmd{
		// The same binary, even if its file has been replaced.
		Path: "/proc/self/exe", Args: []string{os.Args[0], WorkerArgument},
		Stdout: printed, Stderr: printed, WaitDelay: time.Second,
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	link, err := startLinked(cmd)
	if err != nil {
		d.link.Send(wire.Exited{Container: m.Container, Reason: "could not start: " + err.Error()})
		return
	}
	c := &container{link: link, process: cmd.Process}
	d.containers[m.Container] = c
	link.Send(m)
	ended := make(chan struct{})
	go c.watchMemory(m.Memory, ended)
	d.running.Go(func() {
		for {
			message, err := link.Receive()
			if err != nil {
				break
			}
			if _, shrunk := message.(wire.Shrink); shrunk {
				c.shrunk.Store(true)
			} else {
				d.link.Send(wire.Relay{Container: m.Container, Message: message})
			}
		}
		close(ended)
		// The process is ending, and not yet reaped, so its group is still its own.
		proc.AwaitExit(cmd.Process.Pid)
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		proc.ClearUp(m.WorkDir, cmd.Process.Pid)
		_ = cmd.Wait() // its state says the same
		link.Close()
		if excess := c.excess.Load(); excess != nil {
			d.link.Send(wire.Exited{Container: m.Container, Reason: *excess, OverMemory: true})
		} else if !c.stopping.Load() {
			d.link.Send(wire.Exited{Container: m.Container, Reason: strings.TrimSpace(cmd.ProcessState.String() + "\n" + printed.LastWords(shownLines))})
		}
	})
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

func (c *container) stop() {
	c.stopping.Store(true)
	c.link.Close()
	time.AfterFunc(stopGrace, func() { _ = c.process.Kill() })
}

func (c *container) kill() {
	c.stopping.Store(true)
	_ = c.process.Kill() // it may have ended
}

// printer passes on what a container prints.
type printer struct {
	Tail
	link  *wire.Link
	total int
}

func (p *printer) Write(text []byte) (int, error) {
	if p.total < maxPrinted {
		message := wire.Printed{Text: string(text)}
		if p.total += len(text); p.total >= maxPrinted {
			message.Text += fmt.Sprintf("\n(printing beyond %d MiB is not kept)\n", maxPrinted/mem.MiB)
		}
		p.link.Send(message)
	}
	return p.Tail.Write(text)
}
