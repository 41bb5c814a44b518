package mr

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/ringmr/ringmr/core/hadoop"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/task"
)

// format is that of a source which reads one of the given kinds, the first unless the
// job's `format` or a file's suffix says otherwise.
func (p *Plan) format(kinds ...input.Kind) input.Format {
	format := p.settings.Format
	if format.Kind == "" {
		format.Kind = kinds[0]
		return format.BySuffix(kinds...)
	}
	if !slices.Contains(kinds, format.Kind) {
		p.fail(&task.KeyError{Key: "format", Problem: fmt.Sprintf("the job cannot read %s", format.Kind)})
	}
	return format
}

// Records returns the records of an input, named as for [Lines], as they stand in the
// format that the job's `format` or each file's suffix chooses. A table's header is in
// [Task.Header].
func Records(p *Plan, name ...string) Source[View] {
	return views(p, name, p.format(input.Kinds...), asViews)
}

// Row is a row of a table.
type Row struct {
	// Columns is the file's header, which all its rows share. It is nil with `header = "none"`.
	Columns []string
	Fields  []string
}

// Get returns the field in the named column. If there is none, the task fails.
func (r Row) Get(column string) string {
	i := slices.Index(r.Columns, column)
	if i < 0 {
		panic(fmt.Sprintf("there is no column %q among %.500q", column, r.Columns))
	}
	return r.Fields[i]
}

// CSV returns the rows of CSV or TSV files, named as for [Lines], after their header.
// Quoted fields may hold separators and newlines, and blank rows are skipped.
func CSV(p *Plan, name ...string) Source[Row] {
	format := p.format(input.CSV, input.TSV)
	format.Unchecked = true
	return texts(p, name, format, func(t *Task, next func(Row)) func(string) {
		const rowsPerSlab = 64
		var slab []string
		return func(text string) {
			head := t.thread.Batch.Head
			if cap(slab) < head.Width {
				slab = make([]string, 0, head.Width*max(rowsPerSlab*8/head.Width, 1))
			}
			fields, err := head.AppendFields(slab, text)
			if err = cmp.Or(err, head.CheckWidth(len(fields))); err != nil {
				t.check(Malformed(err))
				return
			}
			slab = fields[len(fields):]
			next(Row{head.Columns, slices.Clip(fields)})
		}
	})
}

// JSONLines returns each line of an input, named as for [Lines], as [json.Unmarshal]
// decodes it into a T. Blank lines are skipped.
func JSONLines[T any](p *Plan, name ...string) Source[T] {
	format := p.format(input.JSONLines)
	format.Unchecked = true
	return views(p, name, format, func(t *Task, next func(T)) func(View) {
		return func(line View) {
			var value T
			if err := json.Unmarshal(line, &value); err != nil {
				t.check(Malformed(err))
			} else {
				next(value)
			}
		}
	})
}

// Sequence is a record of FASTQ or FASTA.
type Sequence struct {
	// Name is the first line, without its @ or >.
	Name View
	// Bases has no line ends. Qualities is empty for FASTA.
	Bases, Qualities View
}

// Sequences returns the records of FASTQ or FASTA files, named as for [Lines].
func Sequences(p *Plan, name ...string) Source[Sequence] {
	return views(p, name, p.format(input.Reads, input.FASTQ, input.FASTA), func(_ *Task, next func(Sequence)) func(View) {
		return func(record View) {
			name, bases, qualities := input.CutRead(record)
			next(Sequence{name, bases, qualities})
		}
	})
}

// KeyValues returns pairs from an input named as for [Lines]. A line is cut at its first
// tab, or the job's `column_separator`. Of a Hadoop SequenceFile, Text and BytesWritable
// come as they are, and numbers as text.
func KeyValues(p *Plan, name ...string) Source[Pair[View, View]] {
	format := p.format(input.KeyValue, input.Sequence)
	format.Pairs = true
	separator := []byte{cmp.Or(format.Separator, '\t')}
	return views(p, name, format, func(t *Task, next func(Pair[View, View])) func(View) {
		var printed [2][]byte
		show := func(side int, class hadoop.Type, content []byte) []byte {
			if class == hadoop.Text || class == hadoop.Bytes || class == hadoop.Null {
				return content
			}
			var err error
			printed[side], err = class.AppendText(printed[side][:0], content)
			t.check(err)
			return printed[side]
		}
		return func(record View) {
			if head := t.thread.Batch.Head; head.Kind == input.Sequence {
				key, value := input.CutPair(record)
				next(Pair[View, View]{show(0, head.Key, key), show(1, head.Value, value)})
			} else {
				key, value, _ := bytes.Cut(record, separator)
				next(Pair[View, View]{key, value})
			}
		}
	})
}

// WholeFiles returns the content of each file of an input, named as for [Lines].
// [Task.Split] has its path.
func WholeFiles(p *Plan, name ...string) Source[View] {
	return views(p, name, p.format(input.Whole), asViews)
}

type malformed struct{ error }

func (m malformed) Unwrap() error { return m.error }

// Malformed marks a map function's error as a flaw of the current record of a file. Such
// records are skipped, and kept in the output's _skipped, up to the job's
// `max_skipped_records`; beyond that the error fails the job like any other.
func Malformed(err error) error { return malformed{err} }
