package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/ringmr/ringmr/core/proc"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/wire"
)

const (
	looksPerTimeout = 4
	// stuckAfter is how long an attempt has to end once its time is up.
	stuckAfter = 2 * time.Second
	// An idle container uses less than this share of a processor, and fewer bytes between two looks.
	idleShare = 200
	idleBytes = 512
)

var errSignalled = errors.New("the container got a signal")

// watch ends the attempts that make no progress, or take too long.
//
// A thread that waits for a program is judged by that program's processes. Go code may
// work on any goroutine or in any child, so it is judged by the whole container's.
type watch struct {
	link     *wire.Link
	runner   *task.Runner
	settings task.Settings

	mu      sync.Mutex
	running map[int]*watched // by attempt
}

type watched struct {
	slot    int
	cancel  context.CancelCauseFunc
	started time.Time
	silent  int // looks without progress
	wait    task.Wait
	program proc.Activity
	ending  bool
}

func (w *watch) begin(slot, attempt int, cancel context.CancelCauseFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running[attempt] = &watched{slot: slot, cancel: cancel, started: time.Now(), silent: -1}
}

// end reports whether the attempt was still running.
func (w *watch) end(attempt int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer delete(w.running, attempt)
	return w.running[attempt] != nil
}

func (w *watch) noteProgress(attempt int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if a := w.running[attempt]; a != nil {
		a.silent = -1
	}
}

// run counts looks and not time, so that a pause of the host does not count against a task.
func (w *watch) run(ctx context.Context) {
	runtime.LockOSThread() // so that its own work can be left out
	period := w.settings.Timeout / looksPerTimeout
	var limits <-chan time.Time
	if limit := w.settings.TimeLimit; limit > 0 {
		limits = time.Tick(min(limit/looksPerTimeout+time.Millisecond, time.Second))
	}
	var before proc.Activity
	for looks := time.Tick(period); ; {
		select {
		case <-ctx.Done():
			return
		case <-limits:
			w.each(func(a *watched) error {
				if time.Since(a.started) < w.settings.TimeLimit {
					return nil
				}
				return fmt.Errorf("it ran for longer than `time_limit`, which is %v", w.settings.TimeLimit)
			})
		case <-looks:
			table := proc.Snapshot()
			now := containerActivity(table)
			busy := now.CPU-before.CPU > period/idleShare || now.Bytes-before.Bytes > idleBytes
			before = now
			w.each(func(a *watched) error { return w.look(a, table, busy) })
		}
	}
}

func (w *watch) look(a *watched, table proc.Table, containerBusy bool) error {
	wait, program := w.runner.Waiting(a.slot), proc.Activity{}
	if wait.Program() != 0 {
		program, containerBusy = table.Family(wait.Program()).Activity(), false
	}
	if a.silent++; containerBusy || wait != a.wait || program != a.program {
		a.silent = 0
	}
	if a.wait, a.program = wait, program; a.silent < looksPerTimeout {
		return nil
	}
	return fmt.Errorf("it used no processor time and did no I/O for `timeout`, which is %v", w.settings.Timeout)
}

// each ends the attempts for which judge has an error.
func (w *watch) each(judge func(*watched) error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for attempt, a := range w.running {
		if err := judge(a); err != nil && !a.ending && !errors.Is(err, errSignalled) && w.runner.EndProgram(a.slot, err) {
			a.started, a.silent = time.Now(), 0
		} else if err != nil && !a.ending {
			a.ending = true
			a.cancel(err)
			time.AfterFunc(stuckAfter, func() {
				if w.end(attempt) {
					w.link.Send(wire.Failed{Attempt: attempt, Error: err.Error(), Stuck: true})
				}
			})
		}
	}
}

// containerActivity leaves out that of the calling thread.
func containerActivity(table proc.Table) proc.Activity {
	self := os.Getpid()
	a := slices.DeleteFunc(table.Family(self), func(p procfs.ProcStat) bool { return p.PID == self }).Activity()
	for who, sign := range map[int]time.Duration{unix.RUSAGE_SELF: 1, unix.RUSAGE_CHILDREN: 1, unix.RUSAGE_THREAD: -1} {
		var usage unix.Rusage
		_ = unix.Getrusage(who, &usage) // it fails only for a bad argument
		a.CPU += sign * time.Duration(usage.Utime.Nano()+usage.Stime.Nano())
	}
	// Without I/O accounting in the kernel, processor time alone tells.
	process, _ := procfs.Self()
	if thread, err := process.Thread(unix.Gettid()); err == nil {
		all, _ := process.IO()
		own, _ := thread.IO()
		a.Bytes += int64(all.RChar + all.WChar - own.RChar - own.WChar)
	}
	return a
}
