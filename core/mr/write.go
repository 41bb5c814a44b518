package mr

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/ringmr/ringmr/core/compression"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/output"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
)

// Output says where and how pairs are written. The zero Output is text, in the
// job's output directory itself.
type Output[K, V any] struct {
	// Name, if set, puts the parts in a directory of that name.
	Name string
	// Dir, if set, puts each pair in the directory that it returns, below that.
	// Any text will do: what would make it a path or a hidden name is written
	// as %XX, and so is % itself. A task keeps 256 directories open, and cannot
	// return to one that it has left behind.
	Dir func(K, V) string
	// Base, if set, starts the files' names in place of "part-r" or "part-m".
	Base string
	// Format is [TextFormat] if nil. The job's `output_format` replaces that and [RawFormat].
	Format OutputFormat[K, V]
}

// OutputFormat writes pairs in a form of the user's own. It may also be a
// [Checker] and a [Committer].
type OutputFormat[K, V any] interface {
	// Open starts a part. The writer gets all its pairs, in order.
	Open(t *Task, part *Part) (Writer[K, V], error)
}

// Writer writes one part.
type Writer[K, V any] interface {
	Write(key K, value V) error
	// Close is called after the last pair, unless the task has failed.
	Close() error
}

// Checker is an output format that can tell before launch that it would fail.
type Checker interface {
	Check() error
}

// Committer is an output format that writes somewhere else than to its [Part],
// such as a database. Its writers label what they write with [Task.Attempt].
// The launcher then calls one of these methods.
type Committer interface {
	// Commit makes visible what the given attempts wrote, one for each part.
	Commit(attempts []string) error
	// Abort removes what any attempt wrote. It is also called if Commit fails.
	Abort() error
}

type committer struct {
	Committer
	stage int
}

// Part is a share of the output, such as part-r-00003.
type Part struct {
	task      *Task
	dir, name string
	oneOfMany bool
	files     []*task.File
}

// Create returns a buffered writer of the file whose name is the part's with
// suffix added. It applies the job's `compress`, whose suffix follows. The file is
// closed and published for the caller; if writing fails, the task does.
func (p *Part) Create(suffix string) io.Writer { return p.compressed(suffix) }

func (p *Part) compressed(suffix string) *task.File {
	codec := compression.ByName(p.task.plan.settings.Compress)
	if codec != nil {
		suffix += codec.Suffix
	}
	return p.create(suffix, codec)
}

func (p *Part) create(suffix string, codec *compression.Codec) *task.File {
	if strings.ContainsAny(suffix, "/\x00") {
		p.task.check(fmt.Errorf("%q cannot end a file's name", suffix))
	}
	p.files = append(p.files, p.task.thread.Create(p.dir, p.name+suffix, codec, p.oneOfMany))
	return p.files[len(p.files)-1]
}

// WriteText writes the pairs to the job's output with [TextFormat].
func (d Pairs[K, V]) WriteText() { d.Write(Output[K, V]{}) }

// WriteRaw writes the pairs to the job's output with [RawFormat].
func (d Pairs[K, V]) WriteRaw() { d.Write(Output[K, V]{Format: RawFormat[K, V]{}}) }

func (d Pairs[K, V]) writePlain(name string, raw bool) {
	out := Output[K, V]{Name: name}
	if raw {
		out.Format = RawFormat[K, V]{}
	}
	d.flow.unshuffled = nil
	d.Write(out)
}

// Write writes the pairs to the job's output. A job may write several data sets,
// under different names. Their files are published together when it ends, just
// after each [Committer] has committed in turn.
func (d Pairs[K, V]) Write(out Output[K, V]) {
	p := d.flow.plan
	if out.Format == nil {
		out.Format = TextFormat[K, V]{}
	}
	_, raw := out.Format.(RawFormat[K, V])
	_, text := out.Format.(TextFormat[K, V])
	plain := (raw || text) && out.Dir == nil
	if p.Reducers(1) == 0 && d.flow.unshuffled != nil && plain {
		d.flow.unshuffled(out.Name, raw)
		return
	}
	if (raw || text) && p.settings.OutputFormat != "" {
		out.Format, plain = SequenceFormat[K, V]{}, false
	}
	if strings.Contains(out.Base, "/") || input.Hidden(out.Base) {
		p.fail(fmt.Errorf("%q cannot start a part's name", out.Base))
	}
	dir := p.claimOutput(out.Name)
	if checker, ok := out.Format.(Checker); ok && p.executor.Leads() {
		p.fail(checker.Check())
	}
	c, commits := out.Format.(Committer)
	stage := &task.Stage{Stage: plan.Stage{Sink: plan.ToOutput, Fleeting: commits}, Divisible: plain}
	id := addStage(d, stage, func(t *Task) sink[K, V] { return newPartWriter(t, stage, out, dir).sink() })
	if commits {
		p.committers = append(p.committers, committer{c, id})
	}
}

func (p *Plan) claimOutput(name string) (dir string) {
	if slices.Contains(p.outputs, name) {
		p.fail(fmt.Errorf("two outputs have the name %q: give each its own Output.Name, or write their Union", name))
	}
	if p.outputs = append(p.outputs, name); name == "" {
		return ""
	}
	dir, err := output.EscapeDir(name)
	p.fail(err)
	return dir
}

// maxOpenDirs bounds a task's open files and their buffers.
const maxOpenDirs = 256

// partWriter writes a task's pairs.
type partWriter[K, V any] struct {
	Output[K, V]
	task    *Task
	dir     string
	records int64

	open  []*openPart[K, V]          // oldest first
	byDir map[string]*openPart[K, V] // nil for those closed
}

type openPart[K, V any] struct {
	Part
	writer Writer[K, V]
	key    string
}

func newPartWriter[K, V any](t *Task, stage *task.Stage, out Output[K, V], dir string) *partWriter[K, V] {
	if stage.Reduces() {
		out.Base = cmp.Or(out.Base, "part-r")
	}
	out.Base = cmp.Or(out.Base, "part-m")
	return &partWriter[K, V]{Output: out, task: t, dir: dir}
}

func (w *partWriter[K, V]) sink() sink[K, V] {
	if w.Dir != nil {
		return sink[K, V]{emit: w.writeByDir, begin: func() { w.byDir = map[string]*openPart[K, V]{} }, end: w.end}
	}
	var writer Writer[K, V]
	return sink[K, V]{
		begin: func() { writer = w.openPart(w.dir).writer },
		emit: func(key K, value V) {
			w.records++
			if err := writer.Write(key, value); err != nil {
				w.task.check(err)
			}
		},
		end: w.end,
	}
}

func (w *partWriter[K, V]) openPart(dir string) *openPart[K, V] {
	part := &openPart[K, V]{Part: Part{task: w.task, dir: dir, name: fmt.Sprintf("%s-%05d", w.Base, w.task.Index()), oneOfMany: w.Dir != nil}}
	var err error
	part.writer, err = w.Format.Open(w.task, &part.Part)
	w.task.check(err)
	w.open = append(w.open, part)
	return part
}

func (w *partWriter[K, V]) writeByDir(key K, value V) {
	dir := w.Dir(key, value)
	part, seen := w.byDir[dir]
	if seen && part == nil {
		w.task.check(fmt.Errorf("the directory %.200q comes up again after %d others: group the pairs by directory before writing them", dir, maxOpenDirs))
	}
	if !seen {
		if len(w.open) == maxOpenDirs {
			w.byDir[w.open[0].key] = nil
			w.closeOldest()
		}
		escaped, err := output.EscapeDir(dir)
		w.task.check(err)
		part = w.openPart(path.Join(w.dir, escaped))
		part.key = strings.Clone(dir)
		w.byDir[part.key] = part
	}
	w.records++
	w.task.check(part.writer.Write(key, value))
}

func (w *partWriter[K, V]) closeOldest() {
	part := w.open[0]
	w.open = w.open[1:]
	w.task.check(part.writer.Close())
	for _, f := range part.files {
		f.Close()
	}
}

func (w *partWriter[K, V]) end() {
	for len(w.open) > 0 {
		w.closeOldest()
	}
	w.task.thread.Count(counter.OutputRecords, w.records)
	w.records = 0
}
