package mr

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/ringmr/ringmr/core/codec"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/plan"
)

// InputFormat is a source of the user's own, with records of type T and splits
// described by an S, which may be any type that a value may be.
type InputFormat[S, T any] interface {
	// Splits lists the splits in input order. It runs once, in the launcher.
	Splits(p *Plan) ([]Split[S], error)
	// Read emits the records of a split. It may report with [Task.Progress].
	Read(t *Task, split S, emit func(T)) error
}

// Split is the input of one task.
type Split[S any] struct {
	Data S
	// Bytes, if known, weighs the split in the progress shown.
	Bytes int64
	// Hosts, if any, are where it is cheapest to read.
	Hosts []string
}

// Read returns the records of an input format.
func Read[S, T any](p *Plan, format InputFormat[S, T]) Source[T] {
	layout := keptLayout[S](p, "a split")
	splits := sync.OnceValue(func() (splits []plan.Split) {
		if !p.executor.Leads() || p.err != nil {
			return nil
		}
		listed, err := format.Splits(p)
		if err != nil {
			p.fail(fmt.Errorf("listing the input: %w", err))
		}
		encoder := codec.NewEncoder[S](layout)
		for _, s := range listed {
			splits = append(splits, plan.Split{Bytes: s.Bytes, Hosts: s.Hosts, Data: []byte(encoder.Encode(s.Data))})
		}
		return splits
	})
	open := func(t *Task, next func(T)) func() {
		decoder := codec.NewDecoder[S](layout, codec.Direct)
		return func() {
			t.thread.EachPiece(func(piece plan.Piece) {
				split, records := decoder.Decode(piece.Data), int64(0)
				t.thread.Where = func() string { return fmt.Sprintf("record %d of split %.200s", records, fmt.Sprintf("%+v", split)) }
				t.check(format.Read(t, split, func(record T) { next(record); records++ }))
				t.thread.Count(counter.InputRecords, records)
				t.thread.Count(counter.InputBytes, piece.Bytes)
			})
		}
	}
	return source[T]{plan: p, legs: func() []leg[func(T)] {
		return []leg[func(T)]{{plan.Leg{Source: plan.Custom, Splits: splits()}, open}}
	}}
}

// File is one of the job's input files. It may be part of a split.
type File struct{ listed input.File }

// Path is where the file is on the host that listed it.
func (f File) Path() string { return f.listed.Path }

// Size is the file's size in bytes.
func (f File) Size() int64 { return f.listed.Size }

// Hosts is the value for [Split.Hosts]: the host whose own disk holds the file, if any.
func (f File) Hosts() []string { return f.listed.Hosts() }

// String names the file for messages.
func (f File) String() string { return f.listed.Name() }

// Files lists an input, named as for [Lines]. Only [InputFormat.Splits] may call it.
func (p *Plan) Files(name ...string) (files []File) {
	if !p.executor.Leads() {
		p.fail(errors.New("only the Splits method of an input format may call Plan.Files"))
		return nil
	}
	for _, f := range p.executor.Files(p.inputName(name)) {
		files = append(files, File{f})
	}
	return files
}

// Open opens an input file until the task ends, through another host if this
// one does not see it.
func (t *Task) Open(f File) (*io.SectionReader, error) {
	source, err := t.thread.Env().OpenInput(input.Span{File: f.listed, End: f.Size()})
	if err != nil {
		return nil, err
	}
	t.Cleanup(source.Close)
	return io.NewSectionReader(source, 0, f.Size()), nil
}
