package mr

import (
	"context"
	"errors"
	"fmt"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/task"
)

// Task is the context in which a map or reduce function runs. It belongs to the
// goroutine that calls the function, as does the function's emit.
type Task struct {
	thread   *task.Thread
	plan     *Plan
	counters map[string]*Counter
	cleanups []func() error
}

// Context ends when the job is stopped or has failed, or the attempt is given up.
func (t *Task) Context() context.Context { return t.thread.Context() }

// Arg returns, as text, an argument that the driver has read with [Arg].
func (t *Task) Arg(name string) string { return t.plan.args[name] }

// Index is the task's number within its stage. In a stage that writes output,
// it is the number of the part.
func (t *Task) Index() int { return t.thread.Attempt.Task.Index }

// Attempt identifies this run of the task, among those of all jobs.
func (t *Task) Attempt() string { return t.plan.attemptID(t.thread.Attempt.ID) }

// Span is a stretch of an input file.
type Span struct {
	Path       string
	Start, End int64
}

// Split returns the stretch of a file that the current record comes from. It is
// empty unless the stage reads files.
func (t *Task) Split() Span {
	s := t.thread.Piece.Span
	return Span{s.File.Path, s.Start, s.End}
}

// Offset is where the current record starts in the file of [Task.Split], once that is unpacked.
func (t *Task) Offset() int64 {
	if t.thread.Batch == nil {
		return 0
	}
	return t.thread.Batch.Offset()
}

// Header is the first row of the table that the current record comes from, as it stands there.
func (t *Task) Header() string {
	if t.thread.Batch == nil {
		return ""
	}
	return t.thread.Batch.Head.Header
}

// Logf adds a line to the job's log, under this task's name.
func (t *Task) Logf(format string, args ...any) {
	t.thread.Env().Log(t.thread.Attempt.ID, fmt.Sprintf(format, args...))
}

// Status says what the task is doing. The launcher shows the latest beside its progress.
func (t *Task) Status(text string) { t.thread.Env().Report(t.thread.Attempt.ID, text, -1) }

// Progress says what fraction of its split an [InputFormat] has read.
func (t *Task) Progress(fraction float64) {
	t.thread.Env().Report(t.thread.Attempt.ID, "", min(max(fraction, 0), 1))
}

// Cleanup registers a function to run when the task has seen its last record,
// latest first. It may still emit. It also runs if the task fails.
func (t *Task) Cleanup(do func() error) { t.cleanups = append(t.cleanups, do) }

// Counter is a number that the job's report sums over all tasks.
type Counter struct{ n int64 }

// Add adds n.
func (c *Counter) Add(n int64) { c.n += n }

// maxCounters keeps data from being mistaken for counters' names.
const maxCounters = 1000

// Counter returns the task's counter of this name, which the report calls "job.name".
func (t *Task) Counter(name string) *Counter {
	c := t.counters[name]
	if c == nil {
		if len(t.counters) == maxCounters {
			t.thread.Reject(fmt.Errorf("a task may have at most %d counters", maxCounters))
		}
		// The name may be borrowed or a slice of something large.
		c = new(Counter)
		t.counters[string([]byte(name))] = c
	}
	return c
}

// check ends the task if users' code returned an error.
func (t *Task) check(err error) {
	if err != nil {
		t.reject(err)
	}
}

// reject returns only if the error is a flaw of a record that may be skipped.
func (t *Task) reject(err error) {
	if _, skippable := errors.AsType[malformed](err); !skippable {
		t.thread.Reject(err)
	}
	t.thread.Skip(t.plan.settings.Skips(), err)
}

// scope runs do and then the clean-ups that it registered.
func (t *Task) scope(do func()) {
	outer := len(t.cleanups)
	do()
	for len(t.cleanups) > outer {
		t.check(t.popCleanup()())
	}
}

func (t *Task) popCleanup() func() error {
	last := t.cleanups[len(t.cleanups)-1]
	t.cleanups = t.cleanups[:len(t.cleanups)-1]
	return last
}

// abandon runs the clean-ups that a failure left. Their own failures add nothing.
func (t *Task) abandon() {
	for len(t.cleanups) > 0 {
		func() {
			defer func() { _ = recover() }()
			_ = t.popCleanup()()
		}()
	}
}

func (t *Task) handInCounters() {
	for name, c := range t.counters {
		t.thread.Count(counter.JobPrefix+name, c.n)
		c.n = 0
	}
}
