package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/core/proc"
	"github.com/ringmr/ringmr/core/task"
)

// feedSize is how much input is gathered before it is written.
const feedSize = 128 * mem.KiB

// wrapper runs $1 so that a failure anywhere in a pipeline fails it, unless that is
// only a SIGPIPE (141) from a reader that had enough.
// It is one line, so that bash numbers the user's from 1.
const wrapper = `set -o pipefail -o errtrace; ` +
	`ringmr_check() { (($# > 1)) || return 0; for ringmr_status; do ` +
	`case $ringmr_status in 0 | 141) ;; *) exit "$ringmr_status" ;; esac; done; ringmr_cut_short=1; }; ` +
	`trap 'ringmr_check "${PIPESTATUS[@]}"' ERR; ringmr_line=$1; shift; eval "$ringmr_line"; ringmr_status=$?; ` +
	`[[ $ringmr_status == 141 && $ringmr_cut_short ]] || exit $ringmr_status`

// run is one run of a program. A run of no program hands its input straight to its consumer.
type run struct {
	*job
	task      *mr.Task
	thread    *task.Thread
	role      string
	program   Program
	dir       string
	separator byte // of a table
	// tidy means that the program has ended by itself, and no child had its pipes.
	started, tidy bool
	process       *process
	direct        output
	stderr        reporter
	unwatch       func() bool
	overdue       atomic.Pointer[error]

	// input is appended to, and then fed is called.
	input []byte
	// copy, if set, gets the input too, as a file would hold it.
	copy   io.Writer
	offset [8]byte
	err    error
}

// newRun returns a run whose program starts with its first input: one that is given
// nothing would print a total of nothing. The caller defers close.
func (j *job) newRun(t *mr.Task, role string, program Program, consume consumer) *run {
	thread := task.ThreadOf(t.Context())
	return &run{job: j, task: t, thread: thread, role: role, program: program, direct: output{consume: consume, limit: thread.Budget().Record}}
}

// start starts the program, unless that has been done. Finish reports what went wrong.
func (r *run) start() {
	if r.started || !r.program.isSet() {
		return
	}
	r.started = true
	j, t, role, program := r.job, r.task, r.role, r.program
	r.stderr = reporter{task: t, prefix: "reporter:", counts: map[string]int64{}}
	if j.Streaming != nil {
		r.stderr.prefix = j.Streaming.ReporterPrefix
	}
	if doom := r.thread.Attempt.Doom; doom != "" {
		r.err = errors.New(doom)
		return
	}
	if r.dir, r.err = j.makeDir(r.thread, role); r.err != nil {
		return
	}
	arguments := program.Arguments
	if arguments == nil {
		arguments = []string{"bash", "-c", wrapper, role, program.Line}
	}
	attributes := os.ProcAttr{Dir: filepath.Join(r.dir, workDir), Env: r.environment()}
	path, err := findProgram(attributes.Dir, arguments[0], program.Arguments != nil)
	if r.err = err; err == nil {
		r.process, r.err = startProcess(r.thread, path, arguments, attributes, r.direct.consume, r.stderr.consume, r.direct.limit)
	}
	if r.err == nil {
		r.unwatch = context.AfterFunc(t.Context(), r.process.kill)
		r.thread.OnOverdue(func(why error) { r.overdue.Store(&why); r.process.kill() })
	}
}

func findProgram(dir, name string, shippedFirst bool) (string, error) {
	if _, err := os.Stat(filepath.Join(dir, name)); shippedFirst && err == nil && !filepath.IsAbs(name) {
		return filepath.Join(dir, name), nil
	}
	return exec.LookPath(name)
}

// fed writes the input if there is enough of it.
func (r *run) fed() {
	if len(r.input) >= feedSize {
		r.flush()
	}
}

func (r *run) flush() {
	r.write(r.input)
	r.input = r.input[:0]
}

// put feeds bytes of any size without a copy of the large ones.
func (r *run) put(data []byte) {
	if len(data) < feedSize {
		r.input = append(r.input, data...)
		return
	}
	r.flush()
	r.write(data)
}

func (r *run) write(data []byte) {
	if len(data) == 0 {
		return
	}
	r.start()
	if r.settings.Format.Delimiter == "" {
		r.keep(data)
	}
	switch {
	case r.err != nil:
	case r.process != nil:
		r.err = r.process.write(data)
	default:
		_, r.err = r.direct.Write(data)
	}
}

func (r *run) keep(data []byte) {
	if r.copy != nil {
		if _, err := r.copy.Write(data); err != nil {
			r.thread.Fail(err)
		}
	}
}

// finish ends the input, and returns why the run failed if it did.
func (r *run) finish(input string) error {
	if r.flush(); !r.started {
		return cmp.Or(r.err, r.direct.deliver(true))
	}
	var lingered bool
	if r.err == nil {
		lingered, r.err = r.process.wait()
		r.tidy = !lingered && r.err == nil && r.task.Context().Err() == nil
	}
	if why := r.overdue.Load(); why != nil {
		r.err, r.tidy = *why, false
	}
	if r.err == nil && (r.Streaming == nil || !r.Streaming.IgnoreStatus) {
		r.err = describeExit(r.process.state, r.program)
	}
	if r.err == nil {
		r.err = r.process.outputs[stdout].deliver(true)
	}
	if err := context.Cause(r.task.Context()); err != nil {
		r.thread.Fail(err)
	} else if r.err != nil {
		return fmt.Errorf("the %s `%s`, given %s: %w%s", r.role, r.program.Line, input, r.err, r.stderr.lastLines())
	}
	if lingered {
		r.thread.Count(counter.Lingering, 1)
	}
	r.thread.Count(counter.UnreadBytes, r.process.unread)
	for name, n := range r.stderr.counts {
		r.task.Counter(name).Add(n)
	}
	return r.publish()
}

func describeExit(state *os.ProcessState, program Program) error {
	const viaShell = 128
	status := state.Sys().(syscall.WaitStatus)
	switch code := status.ExitStatus(); {
	case status.Signaled():
		return fmt.Errorf("killed by %s", unix.SignalName(status.Signal()))
	case code == 0:
		return nil
	case code > viaShell && unix.SignalName(syscall.Signal(code-viaShell)) != "":
		return fmt.Errorf("exit status %d, which means killed by %s", code, unix.SignalName(syscall.Signal(code-viaShell)))
	case code == 1 && slices.Contains(strings.Fields(program.Line), "grep"):
		return errors.New("exit status 1, which grep has when nothing matches: write `{ grep … || [ $? = 1 ]; }`")
	default:
		return fmt.Errorf("exit status %d", code)
	}
}

func (r *run) close() {
	if r.process != nil {
		r.unwatch()
		r.thread.OnOverdue(nil)
		if r.process.reap(); !r.tidy {
			proc.KillStrays(r.dir, 0)
		}
	}
	if r.dir != "" {
		proc.RemoveDir(r.dir)
	}
}
