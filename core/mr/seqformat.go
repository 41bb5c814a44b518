package mr

import (
	"cmp"
	"reflect"
	"slices"
	"unsafe"

	"github.com/ringmr/ringmr/core/codec"
	"github.com/ringmr/ringmr/core/compression"
	"github.com/ringmr/ringmr/core/hadoop"
	"github.com/ringmr/ringmr/core/task"
)

// SequenceFormat writes Hadoop SequenceFiles. The job's `compress` applies to blocks of
// records or, with `output_format = "sequence-record"`, to each value.
//
// A []byte becomes a BytesWritable and [None] a NullWritable; bool, int32, int, int64,
// float32 and float64 become their own Writables. All else is Text, as [TextFormat] prints it.
type SequenceFormat[K, V any] struct {
	// KeyClass and ValueClass, if set, name the Writable that a [View] or string is the content of.
	KeyClass, ValueClass string
}

// Check implements [Checker].
func (SequenceFormat[K, V]) Check() error { return TextFormat[K, V]{}.Check() }

// Open implements [OutputFormat].
func (f SequenceFormat[K, V]) Open(t *Task, part *Part) (Writer[K, V], error) {
	settings := t.plan.settings
	header := hadoop.SequenceHeader{Codec: compression.ByName(settings.Compress), Blocks: settings.OutputFormat != task.SequenceOfRecords}
	if header.Codec != nil && header.Codec.Class == "" {
		header.Codec = compression.ByName("hadoop-lz4")
	}
	w := &sequenceWriter[K, V]{}
	header.Key, w.key = writable[K](f.KeyClass, settings.Separator)
	header.Value, w.value = writable[V](f.ValueClass, settings.Separator)
	w.SequenceWriter = hadoop.NewSequenceWriter(part.create("", nil), part.name, header)
	return w, nil
}

type sequenceWriter[K, V any] struct {
	*hadoop.SequenceWriter
	key   func(K) []byte
	value func(V) []byte
}

func (w *sequenceWriter[K, V]) Write(key K, value V) error {
	return w.SequenceWriter.Write(w.key(key), w.value(value))
}

var writables = map[reflect.Type]hadoop.Type{
	reflect.TypeFor[bool](): hadoop.Boolean, reflect.TypeFor[int32](): hadoop.Int,
	reflect.TypeFor[int](): hadoop.Long, reflect.TypeFor[int64](): hadoop.Long,
	reflect.TypeFor[float32](): hadoop.Float, reflect.TypeFor[float64](): hadoop.Double,
	reflect.TypeFor[None](): hadoop.Null,
}

// writable returns the class for T, and what gives a value's content.
func writable[T any](class, separator string) (hadoop.Type, func(T) []byte) {
	var content []byte
	if fixed, ok := writables[reflect.TypeFor[T]()]; ok {
		return fixed, func(v T) []byte {
			// Writables are big-endian.
			content = append(content[:0], unsafe.Slice((*byte)(unsafe.Pointer(&v)), unsafe.Sizeof(v))...)
			slices.Reverse(content)
			return content
		}
	}
	if reflect.TypeFor[T]() == reflect.TypeFor[[]byte]() {
		class = cmp.Or(class, string(hadoop.Bytes))
	}
	formatter, _ := codec.NewFormatter[T]() // Check has passed
	return cmp.Or(hadoop.Type(class), hadoop.Text), func(v T) []byte {
		content = formatter.Append(content[:0], v, separator)
		return content[:max(len(content)-len(separator), 0)]
	}
}
