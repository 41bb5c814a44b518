package command

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/proc"
	"github.com/ringmr/ringmr/core/record"
	"github.com/ringmr/ringmr/core/task"
)

// consumer takes what a program has printed, and returns how much of it is dealt with.
type consumer func(data []byte, atEnd bool) (used int, err error)

const (
	// pipeSize spares most switches between a task and its program. A user's pipes may
	// take 64 MiB in all.
	pipeSize = 256 * mem.KiB
	// lingerLimit is how long a program's children may keep its pipes open after it.
	lingerLimit = time.Second
	forever     = -time.Millisecond
)

// The descriptors that a process is watched through.
const (
	stdin = iota
	stdout
	stderr
	exit // closed when the process has ended
)

// process is a running program. Its task's own thread serves all its pipes, without
// blocking on any, so no order of reading and writing can deadlock.
type process struct {
	thread  *task.Thread
	child   *os.Process
	pipes   [4]unix.PollFd
	outputs [exit]output
	state   *os.ProcessState
	// unread counts the input that the program did not take.
	unread int64
	// killing makes sure that the group's id is still the program's.
	killing sync.Mutex
}

// output gathers what comes from a pipe until it can be consumed.
type output struct {
	consume consumer
	data    []byte
	limit   int
	// stuck is the size at which data was last found to hold nothing whole.
	stuck int
}

func (o *output) Write(data []byte) (int, error) {
	o.data = append(o.data, data...)
	return len(data), o.deliver(false)
}

func (o *output) deliver(atEnd bool) error {
	// Looking again only once it has doubled keeps a giant record from taking quadratic time.
	if !atEnd && o.stuck > pipeSize && len(o.data) < min(2*o.stuck, o.limit) {
		return nil
	}
	used, err := o.consume(o.data, atEnd)
	if used > 0 {
		o.data = o.data[:copy(o.data, o.data[min(used, len(o.data)):])]
	}
	if o.stuck = len(o.data); o.stuck > o.limit {
		return fmt.Errorf("in its output, %w", record.TooLargeError{Limit: o.limit})
	}
	return err
}

func startProcess(thread *task.Thread, path string, arguments []string, attributes os.ProcAttr, out, errs consumer, limit int) (_ *process, err error) {
	p := &process{thread: thread, outputs: [exit]output{stdout: {consume: out, limit: limit}, stderr: {consume: errs, limit: limit}}}
	var theirs [len(p.pipes)]*os.File
	for i := range p.pipes {
		pair, events := []int{-1, -1}, int16(unix.POLLIN)
		if err = cmp.Or(err, unix.Pipe2(pair, unix.O_CLOEXEC)); i == stdin {
			pair[0], pair[1], events = pair[1], pair[0], unix.POLLOUT
		}
		if err = cmp.Or(err, unix.SetNonblock(pair[0], true)); i <= stdout {
			_, _ = unix.FcntlInt(uintptr(pair[0]), unix.F_SETPIPE_SZ, pipeSize) // a smaller one works too
		}
		p.pipes[i], theirs[i] = unix.PollFd{Fd: int32(pair[0]), Events: events}, os.NewFile(uintptr(pair[1]), "pipe")
	}
	if err == nil {
		attributes.Files, attributes.Sys = theirs[:exit], &syscall.SysProcAttr{Setpgid: true}
		p.child, err = os.StartProcess(path, arguments, &attributes)
	}
	for _, file := range theirs[:exit] {
		_ = file.Close() // never written here
	}
	go func() {
		if p.child != nil {
			proc.AwaitExit(p.child.Pid)
		}
		_ = theirs[exit].Close()
	}()
	if err != nil {
		p.closePipes()
		return nil, err
	}
	return p, nil
}

func (p *process) isOpen(pipe int) bool { return p.pipes[pipe].Fd >= 0 }

func (p *process) close(pipe int) {
	if p.isOpen(pipe) {
		_ = unix.Close(int(p.pipes[pipe].Fd)) // a pipe has nothing to flush
		p.pipes[pipe].Fd = -1
	}
}

func (p *process) closePipes() {
	for pipe := range p.pipes {
		p.close(pipe)
	}
}

// waiting is how many bytes a pipe holds.
func (p *process) waiting(pipe int) int {
	n, _ := unix.IoctlGetUint32(int(p.pipes[pipe].Fd), unix.TIOCINQ)
	return int(n)
}

// giveUpWriting counts what the program has left in its stdin.
func (p *process) giveUpWriting() {
	if p.isOpen(stdin) {
		p.unread += int64(p.waiting(stdin))
		p.close(stdin)
	}
}

// write returns once the program has taken data, or never will.
func (p *process) write(data []byte) error {
	for len(data) > 0 && p.isOpen(stdin) {
		switch n, err := unix.Write(int(p.pipes[stdin].Fd), data); {
		case err == nil:
			if data = data[n:]; len(data) == 0 {
				return nil
			}
		case err == unix.EPIPE:
			p.giveUpWriting()
			continue
		case err != unix.EAGAIN && err != unix.EINTR:
			return err
		}
		if _, err := p.serve(forever); err != nil {
			return err
		}
		if !p.isOpen(exit) {
			p.giveUpWriting()
		}
	}
	p.unread += int64(len(data))
	return nil
}

// serve waits for a pipe to be ready, reads those that are, and reports whether stdout had anything.
func (p *process) serve(timeout time.Duration) (printed bool, err error) {
	p.thread.Await(p.child.Pid)
	for err = unix.EINTR; err == unix.EINTR; {
		_, err = unix.Poll(p.pipes[:], int(timeout.Milliseconds()))
	}
	if p.thread.Await(0); err != nil {
		return false, err
	}
	if p.pipes[exit].Revents != 0 {
		p.close(exit)
	}
	for _, pipe := range []int{stdout, stderr} {
		if p.pipes[pipe].Revents == 0 || err != nil {
			continue
		}
		o := &p.outputs[pipe]
		o.data = slices.Grow(o.data, max(p.waiting(pipe), 1))
		n, readErr := unix.Read(int(p.pipes[pipe].Fd), o.data[len(o.data):cap(o.data)])
		switch {
		case readErr == unix.EAGAIN || readErr == unix.EINTR:
		case readErr != nil:
			err = readErr
		case n == 0:
			p.close(pipe)
		default:
			o.data, printed = o.data[:len(o.data)+n], printed || pipe == stdout
			err = o.deliver(false)
		}
	}
	return printed, err
}

// wait ends the program's input and takes its output until it has ended. It reports
// whether children of it had to be killed.
func (p *process) wait() (lingered bool, err error) {
	// Holding the other end shows what is never read, but would hide an early close, so it is opened only now.
	watch, watchErr := unix.Open(fmt.Sprint("/proc/self/fd/", p.pipes[stdin].Fd), unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	p.close(stdin)
	for p.isOpen(exit) && err == nil {
		_, err = p.serve(forever)
	}
	if err == nil {
		lingered, err = p.drain()
	}
	if watchErr == nil {
		p.pipes[stdin].Fd = int32(watch)
		p.giveUpWriting()
	}
	p.reap()
	return lingered, cmp.Or(err, p.outputs[stderr].deliver(true))
}

// drain takes what the program left in its pipes, and then gives its children a moment
// to close theirs. If they do not, and print meanwhile, the output cannot be whole.
func (p *process) drain() (lingered bool, err error) {
	if _, err = p.serve(0); err != nil {
		return false, err
	}
	printing := false
	for deadline := time.Now().Add(lingerLimit); (p.isOpen(stdout) || p.isOpen(stderr)) && err == nil; {
		if time.Now().After(deadline) && printing {
			return true, errors.New("it ended, but a process that it left behind went on printing")
		} else if time.Now().After(deadline) {
			return true, nil
		}
		var printed bool
		printed, err = p.serve(max(time.Until(deadline), time.Millisecond))
		printing = printing || printed
	}
	return false, err
}

// kill ends the program and its children. Any goroutine may call it.
func (p *process) kill() {
	p.killing.Lock()
	defer p.killing.Unlock()
	if p.state == nil {
		_ = unix.Kill(-p.child.Pid, unix.SIGKILL) // they may have ended
	}
}

// reap frees all that the process holds. It may be called again.
func (p *process) reap() {
	p.kill()
	p.killing.Lock()
	defer p.killing.Unlock()
	if p.state == nil {
		p.state, _ = p.child.Wait() // it is a child, and nothing else waits for it
	}
	p.closePipes()
}
