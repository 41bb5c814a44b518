package command

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/core/task"
)

// maxSweep bounds the input of a sweep, which the launcher holds and deals out.
const maxSweep = 256 * mem.MiB

// sweep makes a task of every so many records.
type sweep struct{ *job }

// errand is a task of a sweep.
type errand struct {
	// Input is ready for the mapper, but for a table's header.
	Input []byte
	// Delimited is the same records with the job's `delimiter`, if it has one.
	Delimited []byte
	Separator byte
	Where     string
	Kind      input.Kind
	Header    string
	HasHeader bool
	// Flawed has the malformed records that came with these.
	Flawed []flawed
}

type flawed struct{ Record, Problem string }

func (s sweep) Splits(p *mr.Plan) (splits []mr.Split[errand], err error) {
	format := s.settings.Format
	if format.Kind == "" {
		format = format.BySuffix()
	}
	var headers task.Headers
	size, records, skipped := 0, 0, int64(0)
	for _, f := range s.executor.Files("") {
		if f.Host != "" && format.Kind != input.Names {
			return nil, &task.KeyError{Key: "lines_per_task", Problem: "the launcher deals out the lines, so they cannot be in `shards`"}
		}
		if s.Streaming != nil {
			records = s.LinesPerTask // Hadoop counts each file's lines apart
		}
		add := func(b *input.Batch) error {
			record := b.Record(b.Current)
			_, flaw := b.Head.Flaw(record)
			if flaw != nil {
				if skipped++; s.settings.Skips().Check(skipped, flaw) != nil {
					return s.settings.Skips().Check(skipped, flaw)
				}
			}
			if len(splits) == 0 || flaw == nil && records == s.LinesPerTask || !slices.Equal(splits[len(splits)-1].Hosts, f.Hosts()) {
				first := errand{Where: b.Position(), Kind: b.Head.Kind, Separator: b.Head.Separator, Header: b.Head.Header, HasHeader: b.Head.Columns != nil}
				splits, records = append(splits, mr.Split[errand]{Data: first, Hosts: f.Hosts()}), 0
			}
			last := &splits[len(splits)-1].Data
			if flaw != nil {
				last.Flawed = append(last.Flawed, flawed{string(record), fmt.Sprintf("%s: %v", b.Position(), flaw)})
				return nil
			}
			if splits[len(splits)-1].Bytes += int64(len(record) + 1); format.Delimiter != "" {
				last.Delimited = append(append(last.Delimited, record...), format.Delimiter...)
			}
			r := run{job: s.job, direct: output{consume: keepAll, limit: math.MaxInt}}
			err := r.putRecord(b, record)
			r.flush()
			last.Input, records, size = append(last.Input, r.direct.data...), records+1, size+len(r.direct.data)
			if size > maxSweep {
				return &task.KeyError{Key: "lines_per_task", Problem: fmt.Sprintf("it takes %d MiB of input at most: use `split_size` for more", maxSweep/mem.MiB)}
			}
			return err
		}
		readErr := input.ReadAll(f, format, maxSweep, func(b *input.Batch) {
			err = cmp.Or(err, headers.Agree("", task.HeaderOf(b)))
			for b.Current = 0; b.Current < len(b.Records) && err == nil; b.Current++ {
				if err = add(b); err != nil {
					err = fmt.Errorf("%s: %w", b.Position(), err)
				}
			}
		})
		if err = cmp.Or(err, readErr); err != nil {
			return nil, err
		}
	}
	p.Files() // which tells the plan that the input is read
	return splits, nil
}

func keepAll([]byte, bool) (int, error) { return 0, nil }

func (sweep) Read(_ *mr.Task, split errand, emit func(errand)) error {
	emit(split)
	return nil
}

func (j *job) mapSweep(t *mr.Task, errands iter.Seq[errand], emit func(mr.View, mr.View)) error {
	for e := range errands {
		head := &input.Head{Kind: e.Kind, Separator: e.Separator, Header: e.Header}
		if e.HasHeader {
			head.Columns = []string{}
		}
		for _, f := range e.Flawed {
			task.ThreadOf(t.Context()).SkipRecord(j.settings.Skips(), errors.New(f.Problem), head, f.Record)
		}
		if len(e.Input) == 0 && len(e.Flawed) > 0 {
			continue
		}
		j.runMapper(t, emit, func(r *run) (*input.Head, string) {
			r.putHeader(head)
			r.start()
			r.keep(e.Delimited)
			r.put(e.Input)
			return head, fmt.Sprintf("%.100q (%s)", bytes.TrimSuffix(e.Input, []byte("\n")), e.Where)
		})
	}
	return nil
}
