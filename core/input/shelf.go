package input

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ringmr/ringmr/core/mem"
)

// rowWindow is how far before a span of a table a certain row is sought.
const rowWindow = 32 * mem.KiB

// Shelf is what the threads of a container know about the files that they read in pieces.
type Shelf struct {
	open      func(Span) (Source, error)
	maxRecord int
	makeRoom  func() error
	maxParked int

	mu       sync.Mutex
	changed  sync.Cond
	volumes  map[volumeKey]*volume
	expected map[File][]uint32
	parked   []*cursor // least recently used first
}

type volumeKey struct {
	file   File
	format Format
}

type volume struct {
	head *Head
	rows []int64 // places where a table's rows start, in order
}

// NewShelf returns a shelf for so many threads. It calls makeRoom before it holds a giant record.
func NewShelf(threads, maxRecord int, open func(Span) (Source, error), makeRoom func() error) *Shelf {
	s := &Shelf{
		open: open, maxRecord: maxRecord, makeRoom: makeRoom, maxParked: 2 * threads,
		volumes: map[volumeKey]*volume{}, expected: map[File][]uint32{},
	}
	s.changed.L = &s.mu
	return s
}

func (s *Shelf) with(key volumeKey, do func(*volume)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.volumes[key] == nil {
		s.volumes[key] = &volume{}
	}
	do(s.volumes[key])
}

// Read calls do, which may panic, with each batch of the records in a span. Place is
// the span's rank in its stage.
func (s *Shelf) Read(r *Reader, span Span, place uint32, format Format, do func(*Batch)) (err error) {
	defer s.Forget(span, place)
	defer r.Close()
	switch {
	case format.Kind == Names:
		path := span.File.Path
		do(&Batch{Block: []byte(path), Records: []Bounds{{0, uint32(len(path))}}, File: span.File, Head: &Head{Kind: Names}})
		return nil
	case span.File.Compressed() && span.File.Size > 0:
		return s.readStream(r, span, place, format, do)
	}
	source, err := s.open(span)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, source.Close()) }()
	if err := s.seek(r, source, span, format); err != nil {
		return err
	} else if r.Head.utf16 {
		r.Close()
		return s.readStream(r, span, place, format, do)
	}
	if err := r.each(do); err != nil || !r.Head.Kind.IsTable() || span.End == span.File.Size {
		return err
	}
	s.with(volumeKey{span.File, format}, func(v *volume) {
		if at, known := slices.BinarySearch(v.rows, r.lastRow); !known {
			v.rows = slices.Insert(v.rows, at, r.lastRow)
		}
	})
	return nil
}

func (r *Reader) each(do func(*Batch)) error {
	for {
		if more, err := r.Next(); !more {
			return err
		}
		r.lastRow = r.base + int64(r.Records[len(r.Records)-1].Start)
		do(&r.Batch)
	}
}

// seek turns r to a span of a file that is not compressed.
func (s *Shelf) seek(r *Reader, source Source, span Span, format Format) error {
	if span.Start == 0 {
		return r.openStart(source, span, format)
	}
	key := volumeKey{span.File, format}
	var head *Head
	var from int64
	s.with(key, func(v *volume) {
		if at, _ := slices.BinarySearch(v.rows, span.Start+1); at > 0 {
			from = v.rows[at-1]
		}
		head = v.head
	})
	if head == nil {
		if err := r.openStart(source, Span{File: span.File}, format); err != nil {
			return err
		}
		head = r.Head
		s.with(key, func(v *volume) { v.head = head })
	}
	if from = max(from, head.start); head.Kind.IsTable() && !head.utf16 && span.Start-from > int64(s.window()) {
		window := make([]byte, s.window())
		start := span.Start - int64(len(window))
		if _, err := source.ReadAt(window, start); err != nil {
			return err
		}
		if at, found := certainRow(window, head.Separator); found {
			from = start + int64(at)
		}
	}
	return r.openWithin(source, span, format, head, from)
}

func (s *Shelf) window() int { return min(rowWindow, s.maxRecord/8) }

// ReadAll reads a whole file that this host listed, apart from any job.
func ReadAll(file File, format Format, maxRecord int, do func(*Batch)) error {
	noRoom := func() error { return nil }
	buffer := mem.NewBuffer(2*readSize, mem.NewOverdraft(noRoom))
	defer buffer.Free()
	shelf := NewShelf(1, maxRecord, func(s Span) (Source, error) { return Open(s.File) }, noRoom)
	return shelf.Read(NewReader(buffer, maxRecord), Span{File: file, End: file.Size}, 0, format, do)
}
