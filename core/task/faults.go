package task

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
)

// Header is the first row of a table, as a message shows it, or "" for another kind of file.
type Header struct{ Row, File string }

// HeaderOf returns that of a batch's file.
func HeaderOf(b *input.Batch) Header {
	h := Header{File: b.File.Name()}
	switch head := b.Head; {
	case head.Columns != nil:
		h.Row = fmt.Sprintf("the header %q", strings.Join(head.Columns, string(head.Separator)))
	case head.Kind.IsTable():
		h.Row = fmt.Sprintf("%d columns divided by %q", head.Width, head.Separator)
	}
	return h
}

// Headers has a header for each input.
type Headers map[string]Header

// Agree refuses a header that differs from an earlier one of the same input.
func (all *Headers) Agree(input string, h Header) error {
	first, seen := (*all)[input]
	switch {
	case *all == nil:
		*all = Headers{input: h}
	case !seen:
		(*all)[input] = h
	case first.Row != h.Row:
		const none = "no header"
		return fmt.Errorf("the files of an input must have the same columns, but %s has %.300s and %s has %.300s",
			first.File, cmp.Or(first.Row, none), h.File, cmp.Or(h.Row, none))
	}
	return nil
}

// Tolerate counts and logs a fault, or fails the task if that is more than is allowed.
// The master applies the allowance to the whole job.
func (t *Thread) Tolerate(a plan.Allowance, fault error) {
	t.Count(a.Counter, 1)
	t.Check(a.Check(t.counters[a.Counter], fault))
	t.result.Fault = fault.Error()
	t.Env().Log(t.Attempt.ID, t.result.Fault)
}

// Keep creates the file, in one of the output's own directories, where the task keeps
// input that it could not use. Head, if not nil, describes that input.
func (t *Thread) Keep(dir string, head *input.Head) *File {
	name := fmt.Sprintf("stage-%d-task-%05d", t.stage.ID, t.Attempt.Task.Index)
	if head != nil && head.CanBeFlawed() {
		name += "." + string(head.Kind)
	}
	f := t.Create(dir, name, nil, true)
	if head != nil && head.Columns != nil {
		f.Put(head.Header + "\n")
	}
	return f
}

// Skip passes over the current record, which is malformed, if the job allows that.
func (t *Thread) Skip(a plan.Allowance, flaw error) {
	if t.Batch == nil {
		t.Reject(flaw)
	}
	t.skip(a, t.locate(flaw))
}

func (t *Thread) skip(a plan.Allowance, fault error) {
	t.SkipRecord(a, fault, t.Batch.Head, mem.String(t.Batch.Record(t.Batch.Current)))
}

// SkipRecord is Skip for any record of the input that head describes.
func (t *Thread) SkipRecord(a plan.Allowance, fault error, head *input.Head, record string) {
	if t.Tolerate(a, fault); t.skipped == nil {
		t.skipped = t.Keep("_skipped", head)
	}
	if t.skipped.Put(record); !strings.HasSuffix(record, "\n") && head.Kind != input.Fixed {
		t.skipped.Put("\n")
	}
}

func (t *Thread) skipFlawed(b *input.Batch, a plan.Allowance) {
	sound := b.Records[:0]
	for b.Current = range b.Records {
		if at, flaw := b.Head.Flaw(b.Record(b.Current)); flaw != nil {
			t.skip(a, fmt.Errorf("%s: %w", b.File.Position(b.Offset()+int64(at)), flaw))
		} else {
			sound = append(sound, b.Records[b.Current])
		}
	}
	b.Records, b.Current = sound, 0
}
