package mr

import (
	"fmt"
	"slices"

	"github.com/ringmr/ringmr/core/codec"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/plan"
	"github.com/ringmr/ringmr/core/task"
)

// Source is records that [Map] can take: those of an input, or [Pairs].
type Source[T any] interface {
	records() flow[func(T)]
}

type source[T any] flow[func(T)]

func (s source[T]) records() flow[func(T)] { return flow[func(T)](s) }

// inputName checks the optional name of an input.
func (p *Plan) inputName(name []string) string {
	if len(name) > 1 {
		p.fail(fmt.Errorf("a source reads one input, not %q: use Union", name))
	}
	which, key := "", "input"
	if len(name) > 0 && name[0] != "" {
		which, key = name[0], "inputs."+name[0]
	}
	if !slices.Contains(p.settings.Inputs, which) {
		p.fail(&task.KeyError{Key: key, Problem: "the job reads this input, but it is not set"})
	}
	p.inputs = append(p.inputs, which)
	return which
}

func files[T any](p *Plan, name []string, format input.Format, batch func(t *Task, next func(T)) func(*input.Batch)) Source[T] {
	cutting := p.settings.Cutting
	cutting.Unsplit = format.Kind.Unsplit()
	l := leg[func(T)]{plan.Leg{Source: plan.Files, Input: p.inputName(name), Cutting: cutting}, func(t *Task, next func(T)) func() {
		do := batch(t, next)
		return func() { t.thread.EachBatch(format, p.settings.Skips(), do) }
	}}
	return source[T]{plan: p, legs: func() []leg[func(T)] { return []leg[func(T)]{l} }}
}

// Lines returns the lines of the job's `input` or, given a name, of that entry
// in its [inputs] table. A line ends at LF, CRLF or a lone CR, or at the job's
// `delimiter` if it has one. If the job sets `format`, its records stand for lines.
//
// As for all sources of files, compressed ones and UTF-16 are decoded, and a byte
// order mark is dropped.
func Lines(p *Plan, name ...string) Source[string] {
	if p.settings.Format.Kind.IsReads() {
		return readsAsLines(p, name, func(v View) string { return string(v) })
	}
	return texts(p, name, p.settings.Format, func(_ *Task, next func(string)) func(string) { return next })
}

// readsAsLines gives each record of FASTQ or FASTA with LFs between its lines, and none after them.
func readsAsLines[T any](p *Plan, name []string, as func(View) T) Source[T] {
	return views(p, name, p.settings.Format, func(_ *Task, next func(T)) func(View) {
		var joined []byte
		add := func(line []byte) { joined = append(append(joined, line...), '\n') }
		return func(record View) {
			joined = joined[:0]
			input.EachLine(record, add)
			next(as(joined[:len(joined)-1]))
		}
	})
}

func texts[T any](p *Plan, name []string, format input.Format, parse func(*Task, func(T)) func(string)) Source[T] {
	return files(p, name, format, func(t *Task, emit func(T)) func(*input.Batch) {
		next := parse(t, emit)
		return func(b *input.Batch) {
			// One copy for the batch makes every line safe to keep.
			first := b.Records[0].Start
			text := string(b.Block[first:b.Records[len(b.Records)-1].End])
			for i, r := range b.Records {
				b.Current = i
				next(text[r.Start-first : r.End-first])
			}
		}
	})
}

// LineViews is [Lines] without the copy.
func LineViews(p *Plan, name ...string) Source[View] {
	if p.settings.Format.Kind.IsReads() {
		return readsAsLines(p, name, func(v View) View { return v })
	}
	return views(p, name, p.settings.Format, asViews)
}

// FixedRecords returns the records, all of the given size, of an input named as for [Lines].
func FixedRecords(p *Plan, size int, name ...string) Source[View] {
	if size < 1 {
		p.fail(fmt.Errorf("records cannot have a size of %d", size))
	}
	format := p.format(input.Fixed)
	format.Size = size
	return views(p, name, format, asViews)
}

func asViews(_ *Task, next func(View)) func(View) { return next }

func views[T any](p *Plan, name []string, format input.Format, parse func(*Task, func(T)) func(View)) Source[T] {
	return files(p, name, format, func(t *Task, emit func(T)) func(*input.Batch) {
		next := parse(t, emit)
		if lending := p.settings.Checks.Lending; lending != codec.Direct {
			lender, direct := codec.NewDecoder[View](layoutOf[View](p, codec.Value), lending), next
			next = func(v View) { direct(lender.Decode(v)) }
		}
		return func(b *input.Batch) {
			block := b.Block
			for i, r := range b.Records {
				b.Current = i
				next(block[r.Start:r.End:r.End])
			}
		}
	})
}

// Range returns the numbers from 0 up to but not including n, dealt evenly and
// in order to the given number of tasks. It needs no input.
func Range(p *Plan, n int64, tasks int) Source[int64] {
	if n < 0 || tasks < 1 || tasks > plan.MaxSplits {
		p.fail(fmt.Errorf("cannot deal %d numbers to %d tasks", n, tasks))
		tasks = 1
	}
	return Read(p, numbers{n, int64(tasks)})
}

type numbers struct{ count, tasks int64 }

func (n numbers) Splits(*Plan) ([]Split[[2]int64], error) {
	splits := make([]Split[[2]int64], n.tasks)
	start := func(i int64) int64 { return n.count/n.tasks*i + min(i, n.count%n.tasks) }
	for i := range n.tasks {
		splits[i].Data = [2]int64{start(i), start(i + 1)}
	}
	return splits, nil
}

func (numbers) Read(t *Task, split [2]int64, emit func(int64)) error {
	for i := split[0]; i < split[1]; i++ {
		if i%4096 == 0 && t.Context().Err() != nil {
			return t.Context().Err()
		}
		emit(i)
	}
	return nil
}

// Of returns pairs that the driver has at hand, as one task.
func Of[K, V any](p *Plan, pairs ...Pair[K, V]) Pairs[K, V] {
	pairs = slices.Clone(pairs)
	return Map(Range(p, int64(len(pairs)), 1), func(_ *Task, i int64, emit func(K, V)) error {
		emit(pairs[i].Key, pairs[i].Value)
		return nil
	})
}
