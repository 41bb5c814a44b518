package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// intercepted has the calls that touch files, and whether their second argument is a path.
var intercepted = map[int32]struct {
	name string
	path bool
}{
	unix.SYS_OPENAT: {"open", true}, unix.SYS_MKDIRAT: {"mkdir", true}, unix.SYS_UNLINKAT: {"unlink", true},
	unix.SYS_RENAMEAT: {"rename", true}, unix.SYS_RENAMEAT2: {"rename", true}, unix.SYS_FCHMODAT: {"chmod", true},
	unix.SYS_READ: {"read", false}, unix.SYS_PREAD64: {"pread", false}, unix.SYS_WRITE: {"write", false}, unix.SYS_PWRITE64: {"pwrite", false},
	unix.SYS_FSYNC: {"sync", false}, unix.SYS_CLOSE: {"close", false}, unix.SYS_FSTAT: {"stat", false},
	unix.SYS_GETDENTS64: {"list", false}, unix.SYS_FALLOCATE: {"fallocate", false},
}

const (
	interceptVerb = "intercept"
	listenerFD    = 200
)

// TestMain lets the test binary run a command under a seccomp filter, whose listener the test takes.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != interceptVerb {
		os.Exit(m.Run())
	}
	runtime.LockOSThread()
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for call := range intercepted {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: uint32(call), Jf: 1}, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW})
	_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	// Once the test has a call, a signal does not make it come again.
	flags := uintptr(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]})))
	if errno != 0 {
		panic(errno)
	}
	panic(errors.Join(unix.Dup3(int(listener), listenerFD, 0), syscall.Exec(os.Args[2], os.Args[2:], os.Environ())))
}

type notification struct {
	id        uint64
	thread, _ uint32
	call      int32
	_         [12]byte
	arguments [6]uint64
}

type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

func (n *notification) path() string {
	thread := fmt.Sprint("/proc/", n.thread)
	base, _ := os.Readlink(fmt.Sprint(thread, "/fd/", int32(n.arguments[0])))
	if !intercepted[n.call].path {
		return base
	}
	text := make([]byte, 512)
	if memory, err := os.Open(thread + "/mem"); err == nil {
		_, _ = memory.ReadAt(text, int64(n.arguments[1]))
		_ = memory.Close()
	}
	return filepath.Join(base, unix.ByteSliceToString(text))
}

// fate is what becomes of a call.
type fate int

const (
	passes fate = iota
	fails
	// stops kills each process as it comes to this or any later call.
	stops
)

// intercept runs a command, and has judge decide each call that the binary's processes make on a
// path within dir. It returns once they have all ended.
func intercept(binary, dir string, arguments []string, judge func(call, path string) fate) (status int, stderr string, err error) {
	var printed strings.Builder
	process, listener := -1, -1
	cmd := exec.Command(os.Args[0], append([]string{interceptVerb, binary}, arguments...)...)
	cmd.Stderr, cmd.SysProcAttr = &printed, &syscall.SysProcAttr{PidFD: &process}
	if err := cmd.Start(); err != nil {
		return 0, "", err
	}
	defer unix.Close(process)
	if !await(time.Minute, func() bool {
		listener, err = unix.PidfdGetfd(process, listenerFD, 0)
		return !errors.Is(err, unix.EBADF)
	}) || err != nil {
		return 0, "", errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	defer unix.Close(listener)
	ended := make(chan struct{})
	go func() { _ = cmd.Wait(); close(ended) }() // its state says the same
	ioctl := func(request uintptr, argument unsafe.Pointer) bool {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), request, uintptr(argument))
		return errno == 0
	}
	stopped := false
	for polled := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}; polled[0].Revents&unix.POLLHUP == 0; {
		var n notification
		if ready, _ := unix.Poll(polled, -1); ready <= 0 || polled[0].Revents&unix.POLLIN == 0 || !ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&n)) {
			continue
		}
		answer, verdict := response{id: n.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}, passes
		if path, within := strings.CutPrefix(n.path(), dir); within {
			if program, _ := os.Readlink(fmt.Sprint("/proc/", n.thread, "/exe")); program == binary {
				verdict = judge(intercepted[n.call].name, path)
			}
		}
		if stopped = stopped || verdict == stops; stopped {
			_ = cmd.Process.Kill()
			_ = unix.Kill(int(n.thread), unix.SIGKILL) // it waits for our answer, so the id is still its own
		}
		if stopped || verdict == fails {
			answer = response{id: n.id, errno: -int32(unix.EIO)}
		}
		ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer))
	}
	<-ended
	return cmd.ProcessState.ExitCode(), printed.String(), nil
}
