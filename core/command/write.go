package command

import (
	"bytes"
	"io"

	"github.com/ringmr/ringmr/core/hadoop"
	"github.com/ringmr/ringmr/core/mr"
)

func (j *job) write(data pairs, kind types, base string) {
	out := mr.Output[mr.View, mr.View]{Base: base, Format: mr.RawFormat[mr.View, mr.View]{}}
	sequence := j.settings.OutputFormat != ""
	switch {
	case sequence:
		out.Format = mr.SequenceFormat[mr.View, mr.View]{KeyClass: string(kind.key), ValueClass: string(kind.value)}
	case j.Streaming != nil:
		out.Format = textFormat{kind, j.settings.Separator}
	}
	switch {
	case j.Streaming != nil:
		if out.Base = "part"; j.Streaming.LazyOutput {
			out.Format = lazyFormat{out.Format}
		}
	case sequence:
		data = mr.Map(data, func(_ *mr.Task, line pair, emit func(mr.View, mr.View)) error {
			emit(line.Key, bytes.TrimPrefix(line.Value[:len(line.Value)-1], []byte(j.ReduceOut.Separator)))
			return nil
		})
	}
	data.Write(out)
}

// textFormat is Hadoop's TextOutputFormat.
type textFormat struct {
	types
	separator string
}

type textWriter struct {
	textFormat
	file io.Writer
	line []byte
}

func (f textFormat) Open(_ *mr.Task, part *mr.Part) (mr.Writer[mr.View, mr.View], error) {
	return &textWriter{textFormat: f, file: part.Create("")}, nil
}

func (w *textWriter) Write(key, value mr.View) (err error) {
	if w.key == hadoop.Null && w.value == hadoop.Null {
		return nil
	}
	if w.line, err = hadoop.AppendLine(w.line[:0], w.key, key, w.separator, w.value, value); err == nil {
		w.line = append(w.line, '\n')
		_, err = w.file.Write(w.line)
	}
	return err
}

func (*textWriter) Close() error { return nil }

// lazyFormat makes no file for an empty part.
type lazyFormat struct {
	mr.OutputFormat[mr.View, mr.View]
}

type lazyWriter struct {
	open   func() (mr.Writer[mr.View, mr.View], error)
	writer mr.Writer[mr.View, mr.View]
}

func (f lazyFormat) Open(t *mr.Task, part *mr.Part) (mr.Writer[mr.View, mr.View], error) {
	return &lazyWriter{open: func() (mr.Writer[mr.View, mr.View], error) { return f.OutputFormat.Open(t, part) }}, nil
}

func (w *lazyWriter) Write(key, value mr.View) (err error) {
	if w.writer == nil {
		if w.writer, err = w.open(); err != nil {
			return err
		}
	}
	return w.writer.Write(key, value)
}

func (w *lazyWriter) Close() error {
	if w.writer == nil {
		return nil
	}
	return w.writer.Close()
}
