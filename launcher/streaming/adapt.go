package streaming

import (
	"fmt"
	"os"

	"github.com/ringmr/ringmr/core/hadoop"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/launcher/config"
)

// hadoopBlock is the default on HDFS.
const hadoopBlock = 128 * mem.MiB

// adapt settles what depends on the input files.
func (t *translation) adapt(job *config.Job, files []input.File) error {
	settings := &job.Settings
	header, isSequence := firstHeader(files)
	if t.sniffs && isSequence {
		settings.Format.Kind = input.Sequence
	}
	s := &t.streaming
	switch kind := settings.Format.Kind; {
	case kind == input.KeyValue || s.InputAsText || kind == input.Sequence && !isSequence:
		s.InputKey, s.InputValue = hadoop.Text, hadoop.Text
	case kind == input.Sequence:
		s.InputKey, s.InputValue = header.Key, header.Value
	case kind == input.Fixed:
		s.InputKey, s.InputValue = hadoop.Long, hadoop.Bytes
	default:
		s.InputKey, s.InputValue = hadoop.Long, hadoop.Text
	}
	if t.spec.Mapper.Line == "" && settings.Reducers > 0 && !s.InputKey.Shufflable() {
		return fmt.Errorf("keys of the class %s cannot be sorted without a mapper", s.InputKey)
	}
	// Programs may ask which file they read, so a task has only one.
	if settings.Cutting.Apart = !t.packs; t.packs || settings.Reducers > 0 || job.SplitSize > 0 {
		return nil
	}
	// Each split of a map-only job makes a part, so they must be Hadoop's.
	var total int64
	for _, f := range files {
		total += f.Size
	}
	least := int64(max(t.number(minSplit, 1), 1))
	if settings.Format.Kind == input.Sequence {
		least = max(least, 100*mem.KiB)
	}
	job.SplitSize = max(least, min(total/int64(max(t.number(mapCount, 2), 1)), hadoopBlock))
	settings.Cutting.LikeHadoop = true
	settings.Cutting.OwnsEnd = settings.Format.Kind == input.Lines || settings.Format.Kind == input.KeyValue
	return t.err
}

// firstHeader reports false for any file that is not a SequenceFile; the task that reads it says why.
func firstHeader(files []input.File) (hadoop.SequenceHeader, bool) {
	if len(files) == 0 {
		return hadoop.SequenceHeader{}, false
	}
	file, err := os.Open(files[0].Path)
	if err != nil {
		return hadoop.SequenceHeader{}, false
	}
	defer file.Close()
	r := hadoop.NewSequenceReader(file, 0, files[0].Size, mem.MiB)
	err = r.ReadHeader()
	return r.SequenceHeader, err == nil
}
