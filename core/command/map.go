package command

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/ringmr/ringmr/core/hadoop"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/core/spill"
	"github.com/ringmr/ringmr/core/task"
)

func (j *job) mapStage(p *mr.Plan) pairs {
	switch {
	case j.LinesPerTask > 0:
		return mr.MapTask(mr.Read(p, sweep{j}), j.mapSweep)
	case j.Streaming != nil && !j.Mapper.isSet():
		return mr.MapTask(mr.Records(p), j.passPairs)
	}
	return mr.MapTask(mr.Records(p), j.mapFiles)
}

// inputPair is the key and value that Hadoop's input format makes of a record.
func (j *job) inputPair(b *input.Batch, record []byte, scratch *[8]byte) (kind types, key, value []byte, err error) {
	switch head := b.Head; head.Kind {
	case input.KeyValue:
		key, value, _ = bytes.Cut(record, []byte{j.settings.Format.Separator})
		return types{hadoop.Text, hadoop.Text}, key, value, nil
	case input.Sequence:
		if key, value = input.CutPair(record); !j.Streaming.InputAsText {
			return types{head.Key, head.Value}, key, value, nil
		}
		key, keyErr := head.Key.AppendText(nil, key)
		value, err = head.Value.AppendText(nil, value)
		return types{hadoop.Text, hadoop.Text}, key, value, cmp.Or(keyErr, err)
	case input.Fixed:
		kind.value = hadoop.Bytes
	default:
		kind.value = hadoop.Text
	}
	kind.key = hadoop.Long
	return kind, binary.BigEndian.AppendUint64(scratch[:0], uint64(b.Offset())), record, nil
}

// putRecord feeds a mapper a batch's current record.
func (r *run) putRecord(b *input.Batch, record []byte) (err error) {
	switch s, kind := r.Streaming, b.Head.Kind; {
	case s != nil:
		kind, key, value, err := r.inputPair(b, record, &r.offset)
		protocol := r.MapIn
		if !s.SendKey && protocol.Wire == Text {
			protocol.Wire, kind.key, key = KeyOnly, kind.value, value
		}
		if err == nil {
			r.input, err = protocol.append(r.input, kind, key, value)
		}
		return err
	case kind.IsReads():
		input.EachLine(record, func(line []byte) {
			r.put(line)
			r.input = append(r.input, '\n')
			r.fed()
		})
	case kind == input.Fixed || kind == input.Whole:
		r.put(record)
	case kind == input.Names && bytes.IndexByte(record, '\n') >= 0:
		return errors.New("a name with a newline in it cannot be passed as a line")
	default:
		r.put(record)
		r.input = append(r.input, '\n')
		if delimiter := r.settings.Format.Delimiter; delimiter != "" {
			r.keep(record)
			r.keep(mem.Bytes(delimiter))
		}
	}
	return nil
}

// putHeader sends a table's header, but keeps it out of the copy, which gets its own.
func (r *run) putHeader(head *input.Head) {
	r.separator = head.Separator
	if kept := r.copy; head.Columns != nil && !r.DropHeader && r.program.isSet() {
		r.copy = nil
		r.write([]byte(head.Header + "\n"))
		r.copy = kept
	}
}

func (j *job) mapFiles(t *mr.Task, records iter.Seq[mr.View], emit func(mr.View, mr.View)) error {
	j.runMapper(t, emit, func(r *run) (head *input.Head, what string) {
		if span := r.thread.Piece.Span; j.settings.Cutting.LikeHadoop || j.settings.Cutting.Apart && span.Start == 0 {
			r.start() // each such task has a mapper, even if it has no record
		}
		for record := range records {
			if head == nil {
				head = r.thread.Batch.Head
				r.putHeader(head)
			}
			if err := r.putRecord(r.thread.Batch, record); err != nil {
				r.thread.Reject(err)
			}
			r.fed()
		}
		pieces := r.thread.Attempt.Task.Pieces
		first, last := pieces[0].Span, pieces[len(pieces)-1].Span
		if first.File != last.File {
			return head, fmt.Sprintf("the files from %s to %s", first.File.Name(), last.File.Name())
		}
		return head, fmt.Sprintf("bytes %d to %d of %s", first.Start, last.End, first.File.Name())
	})
	return nil
}

// passPairs is Hadoop's identity mapper.
func (j *job) passPairs(t *mr.Task, records iter.Seq[mr.View], emit func(mr.View, mr.View)) error {
	emit, flush := j.combining(t, emit)
	thread := task.ThreadOf(t.Context())
	var scratch [8]byte
	for record := range records {
		kind, key, value, err := j.inputPair(thread.Batch, record, &scratch)
		if want := j.mapped(); err == nil && kind != want {
			err = fmt.Errorf("it holds %s and %s, but the first input has %s and %s", kind.key, kind.value, want.key, want.value)
		}
		if err != nil {
			return err
		}
		emit(key, value)
	}
	flush()
	return nil
}

// runMapper runs the mapper on what feed gives it. Where failures are tolerated, its
// input and output wait in files until it is known how it has ended.
func (j *job) runMapper(t *mr.Task, emit func(mr.View, mr.View), feed func(*run) (head *input.Head, what string)) {
	thread := task.ThreadOf(t.Context())
	emit, flush := j.combining(t, emit)
	consume := j.MapOut.parser(emit)
	if j.settings.MaxFailed == 0 || !thread.Attempt.Final {
		r := j.newRun(t, mapper, j.Mapper, consume)
		defer r.close()
		_, what := feed(r)
		thread.Check(r.finish(what))
		flush()
		return
	}
	in, out := thread.NewScratch(), thread.NewScratch()
	defer in.Close()
	defer out.Close()
	r := j.newRun(t, mapper, j.Mapper, func(data []byte, _ bool) (int, error) {
		_, err := out.Write(data)
		thread.Check(err)
		return len(data), nil
	})
	defer r.close()
	r.copy = in
	head, what := feed(r)
	failure := r.finish(what)
	replay := func(dst io.Writer, held *spill.File) {
		size := held.Offset()
		thread.Check(held.Flush())
		_, err := io.Copy(dst, held.Open(0, size))
		thread.Check(err)
	}
	if failure != nil {
		thread.Tolerate(j.settings.Failures(), failure)
		kept := thread.Keep("_failed", head)
		replay(kept, in)
		kept.Close()
		return
	}
	printed := &output{consume: consume, limit: thread.Budget().Record}
	replay(printed, out)
	thread.Check(printed.deliver(true))
	flush()
}
