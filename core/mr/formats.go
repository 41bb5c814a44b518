package mr

import (
	"errors"

	"github.com/ringmr/ringmr/core/codec"
	"github.com/ringmr/ringmr/core/task"
)

// TextFormat writes a line for each pair: the fields of its key and then of its
// value, with the job's `separator` between them, a tab by default. Strings and
// bytes are written as they are, times as in RFC 3339, and the elements of a
// slice with commas between them.
type TextFormat[K, V any] struct{}

// Check implements [Checker].
func (TextFormat[K, V]) Check() error {
	_, err := codec.NewFormatter[Pair[K, V]]()
	return err
}

// Open implements [OutputFormat].
func (TextFormat[K, V]) Open(t *Task, part *Part) (Writer[K, V], error) {
	formatter, err := codec.NewFormatter[Pair[K, V]]()
	return &textWriter[K, V]{part.compressed(""), formatter, t.plan.settings.Separator}, err
}

type textWriter[K, V any] struct {
	file      *task.File
	formatter codec.Formatter[Pair[K, V]]
	separator string
}

func (w *textWriter[K, V]) Write(key K, value V) error {
	line := w.formatter.Append(w.file.Spare(), Pair[K, V]{key, value}, w.separator)
	w.file.Keep(append(line[:max(len(line)-len(w.separator), 0)], '\n'))
	return nil
}

func (*textWriter[K, V]) Close() error { return nil }

// RawFormat writes the bytes of each key and value with nothing between or after
// them. Strings and bytes are written as they are, unsigned integers big-endian,
// and other types in the encoding of keys.
type RawFormat[K, V any] struct{}

// Check implements [Checker].
func (RawFormat[K, V]) Check() error {
	_, err := codec.Compile[Pair[K, V]](codec.Key)
	return err
}

// Open implements [OutputFormat].
func (RawFormat[K, V]) Open(_ *Task, part *Part) (Writer[K, V], error) {
	keys, keyErr := codec.Compile[K](codec.Key)
	values, valueErr := codec.Compile[V](codec.Key)
	if err := errors.Join(keyErr, valueErr); err != nil {
		return nil, err
	}
	return &rawWriter[K, V]{part.compressed(""), codec.NewEncoder[K](keys), codec.NewEncoder[V](values)}, nil
}

type rawWriter[K, V any] struct {
	file   *task.File
	keys   *codec.Encoder[K]
	values *codec.Encoder[V]
}

func (w *rawWriter[K, V]) Write(key K, value V) error {
	w.file.Put(w.keys.Encode(key))
	w.file.Put(w.values.Encode(value))
	return nil
}

func (*rawWriter[K, V]) Close() error { return nil }
