package sorter

import (
	"bytes"
	"encoding/binary"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/merge"
	"github.com/ringmr/ringmr/core/radix"
	"github.com/ringmr/ringmr/core/record"
	"github.com/ringmr/ringmr/core/spill"
)

const (
	// mergeBuffer is the least room for a run's records during a merge.
	mergeBuffer = 32 * mem.KiB
	// windowSize is how much of a merge is handed over at a time.
	windowSize = 32 * mem.KiB
)

// runWriter writes sorted records, combining those with the same key.
type runWriter struct {
	sorter *Sorter
	start  int64
	err    error

	pending              bool
	key, value, combined []byte
	header               [record.MaxHeader]byte
}

func (s *Sorter) newRun() *runWriter { return &runWriter{sorter: s, start: s.file.Offset()} }

func (w *runWriter) add(key, order, sequence, value []byte) {
	// Combining holds copies, which giant records are too large for.
	if w.sorter.combine == nil || len(key)+len(value) > windowSize {
		w.flush()
		w.write(key, order, sequence, value)
		return
	}
	if w.pending && len(w.value) <= windowSize && bytes.Equal(key, w.key) {
		w.combined = w.sorter.combine(w.combined[:0], w.value, value)
		w.value, w.combined = w.combined, w.value
		return
	}
	w.flush()
	w.key, w.value, w.pending = append(w.key[:0], key...), append(w.value[:0], value...), true
}

func (w *runWriter) flush() {
	if w.pending {
		w.pending = false
		w.write(w.key, nil, nil, w.value)
	}
}

func (w *runWriter) write(key, order, sequence, value []byte) {
	header := w.header[:record.PutHeader(w.header[:], len(key), len(order)+len(sequence), len(value))]
	size := 0
	for _, field := range [...][]byte{header, key, order, sequence, value} {
		if size += len(field); len(field) > 0 && w.err == nil {
			_, w.err = w.sorter.file.Write(field)
		}
	}
	w.sorter.largestRecord = max(w.sorter.largestRecord, size)
}

func (w *runWriter) close() (merge.Run, error) {
	if w.flush(); w.err != nil {
		return merge.Run{}, w.err
	}
	run := merge.Run{Start: w.start, End: w.sorter.file.Offset()}
	return run, w.sorter.file.Flush()
}

// writeRun empties the area into a sorted run. Huffman order merges runs that
// are not neighbours, so each record's order gains its place and the run's
// number, which settle every tie in favour of input order.
func (s *Sorter) writeRun() error {
	s.orderBlocks()
	w := s.newRun()
	var sequence []byte
	if s.combine == nil {
		sequence = binary.BigEndian.AppendUint32(make([]byte, 4), uint32(len(s.runs)))
	}
	for window := s.sortBucket(); len(window.Entries) > 0; window = s.sortBucket() {
		for _, e := range window.Entries {
			if sequence != nil {
				binary.BigEndian.PutUint32(sequence, e.Place())
			}
			key, order, value := record.Fields(window.Data, int(e.At))
			w.add(key, order, sequence, value)
		}
	}
	run, err := w.close()
	s.runs = append(s.runs, run)
	s.counters.Add(counter.SortedRuns, 1)
	s.emptyArea()
	return err
}

func (s *Sorter) startMerge() error {
	fanIn := min(max(s.area.Share()/(max(s.largestRecord, mergeBuffer)+4*spill.ReaderMemory), 2), s.maxFanIn)
	runs, err := merge.Shorten(s.runs, fanIn, s.mergeToRun)
	if err != nil {
		return err
	}
	tree, err := s.openTree(runs)
	s.merger = &merger{tree: tree}
	return err
}

func (s *Sorter) openTree(runs []merge.Run) (*merge.Tree, error) {
	size := max(s.largestRecord, mergeBuffer)
	if err := s.area.Grow(len(runs) * size); err != nil {
		return nil, err
	}
	sources := make([]*merge.Source, len(runs))
	for i, run := range runs {
		sources[i] = merge.NewSource(s.file.Open(run.Start, run.End), s.area.Bytes[i*size:][:size])
	}
	return merge.NewTree(sources)
}

func (s *Sorter) mergeToRun(runs []merge.Run) (merge.Run, error) {
	tree, err := s.openTree(runs)
	w := s.newRun()
	for ; err == nil && w.err == nil && tree.Head() != nil; err = tree.Advance() {
		head := tree.Head()
		w.add(head.Key, head.Order, nil, head.Value)
	}
	if err != nil {
		return merge.Run{}, err
	}
	for _, run := range runs {
		s.file.Forget(run.Start, run.End)
	}
	s.counters.Add(counter.InterimMerges, 1)
	return w.close()
}

// merger cuts the last merge into windows.
type merger struct {
	tree    *merge.Tree
	data    []byte
	entries []radix.Entry
	lastKey []byte
	started bool
	lent    bool // the tree's head is out as a window of its own
}

func (m *merger) next() (Window, error) {
	if m.lent {
		m.lent = false
		if err := m.tree.Advance(); err != nil {
			return Window{}, err
		}
	}
	m.data, m.entries = m.data[:0], m.entries[:0]
	for head := m.tree.Head(); head != nil; head = m.tree.Head() {
		fits := len(m.data)+len(head.Record) <= windowSize
		if !fits && len(m.entries) > 0 {
			break
		}
		same := m.started && bytes.Equal(head.Key, m.lastKey)
		if !same {
			m.lastKey, m.started = append(m.lastKey[:0], head.Key...), true
		}
		m.entries = append(m.entries, radix.NewEntry(len(m.data), same))
		if !fits {
			m.lent = true
			return Window{Data: head.Record, Entries: m.entries, Open: true}, nil
		}
		m.data = append(m.data, head.Record...)
		if err := m.tree.Advance(); err != nil {
			return Window{}, err
		}
	}
	return Window{Data: m.data, Entries: m.entries, Open: true}, nil
}
