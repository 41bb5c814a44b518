// Package sorter turns a stream of unsorted blocks into sorted records, in
// memory where they fit and through merged runs on disk where they do not.
package sorter

import (
	"cmp"
	"io"
	"slices"

	"github.com/ringmr/ringmr/core/bucket"
	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/merge"
	"github.com/ringmr/ringmr/core/radix"
	"github.com/ringmr/ringmr/core/record"
	"github.com/ringmr/ringmr/core/scratch"
	"github.com/ringmr/ringmr/core/spill"
	"github.com/ringmr/ringmr/core/tuning"
)

// CombineFunc appends to dst the value that stands for the values a and b.
type CombineFunc func(dst, a, b []byte) []byte

// Window is a stretch of sorted records. It goes stale when the next is asked for.
type Window struct {
	Data    []byte
	Entries []radix.Entry
	// Open means that the last key may continue in the next window.
	Open bool
}

// Footprint is the memory needed to sort so many bytes and records in one go.
func Footprint(bytes, records int64) int64 { return bytes + 2*radix.EntrySize*records + 2*record.Slack }

// EntryRoom is the rest of such memory, after the bytes used by records.
func EntryRoom(area []byte, used int) []radix.Entry {
	return mem.Slice[radix.Entry](area[(used+record.Slack+radix.EntrySize-1)&^(radix.EntrySize-1):])
}

// loaded is a block whose records lie in the area at offset at.
type loaded struct {
	record.Block
	at int
}

// Sorter belongs to one thread.
type Sorter struct {
	area     *mem.Buffer
	counters *counter.Shared
	radix    radix.Sorter
	cuts     bucket.Cuts
	combine  CombineFunc

	blocks        []loaded // not yet sorted
	allBlocks     []loaded // keeps their memory
	used, records int

	file          *spill.File
	maxFanIn      int
	runs          []merge.Run
	largestRecord int
	merger        *merger
}

// New returns a sorter that works in area and overflows to space.
func New(area *mem.Buffer, tuned tuning.Tuning, space *scratch.Space, counters *counter.Shared) *Sorter {
	return &Sorter{area: area, radix: radix.Sorter{Digit: tuned.RadixBits}, maxFanIn: tuned.MergeFanIn, counters: counters, file: spill.NewFile(space)}
}

// Load reads all the blocks of r, in place of what was loaded before. Blocks
// with the same bucket and place must come in the order of writing. A combine
// function, if given, is used on what has to go to disk.
func (s *Sorter) Load(r io.Reader, cuts bucket.Cuts, combine CombineFunc) error {
	s.Reset()
	s.cuts, s.combine = cuts, combine
	blocks := record.BlockReader{Reader: r}
	for {
		b, err := blocks.Next()
		if err == io.EOF {
			return s.endLoad()
		} else if err != nil {
			return err
		}
		if err := s.makeRoom(b); err != nil {
			return err
		}
		if err := blocks.Records(s.area.Bytes[s.used:][:b.Size]); err != nil {
			return err
		}
		if last := len(s.blocks) - 1; last >= 0 && s.blocks[last].Bucket == b.Bucket && s.blocks[last].Place == b.Place {
			s.blocks[last].Size += b.Size
		} else {
			s.blocks = append(s.blocks, loaded{b, s.used})
		}
		s.used, s.records = s.used+int(b.Size), s.records+int(b.Records)
	}
}

func (s *Sorter) makeRoom(b record.Block) error {
	need := func() int { return int(Footprint(int64(s.used)+int64(b.Size), int64(s.records)+int64(b.Records))) }
	// The list of blocks is on the heap, so tiny blocks must not fill the area.
	crowded := len(s.blocks) > s.area.Share()/256
	if s.used > 0 && (crowded || need() > max(s.area.Share(), len(s.area.Bytes))) {
		if err := s.writeRun(); err != nil {
			return err
		}
	}
	if size := need(); size > len(s.area.Bytes) {
		// Growing in steps spares a small job the cost of huge pages.
		if size <= mem.MiB {
			return s.area.Grow(max(size, min(mem.MiB, s.area.Share())))
		}
		return s.area.Grow(max(size, s.area.Share()))
	}
	return nil
}

func (s *Sorter) endLoad() error {
	if len(s.runs) == 0 {
		s.orderBlocks()
		return nil
	}
	if err := s.writeRun(); err != nil {
		return err
	}
	return s.startMerge()
}

// orderBlocks puts the blocks in input order, which a stable sort then keeps.
func (s *Sorter) orderBlocks() {
	slices.SortFunc(s.blocks, func(a, b loaded) int {
		if x, y := uint64(a.Bucket)<<32|uint64(a.Place), uint64(b.Bucket)<<32|uint64(b.Place); x != y {
			return cmp.Compare(x, y)
		}
		return a.at - b.at
	})
	s.allBlocks = s.blocks
}

// Next returns the next window, which has no entries at the end.
func (s *Sorter) Next() (Window, error) {
	if s.merger != nil {
		return s.merger.next()
	}
	return s.sortBucket(), nil
}

// sortBucket sorts the first bucket that is left in memory.
func (s *Sorter) sortBucket() Window {
	if len(s.blocks) == 0 {
		return Window{}
	}
	data := s.area.Bytes
	room := EntryRoom(data, s.used)
	entries, current := room[:0], s.blocks[0].Bucket
	skip := s.cuts.SharedPrefix(int(current))
	for len(s.blocks) > 0 && s.blocks[0].Bucket == current {
		b := s.blocks[0]
		entries = radix.Scan(entries, data, b.at, b.at+int(b.Size), skip, b.Place)
		s.blocks = s.blocks[1:]
	}
	s.radix.Sort(entries, room[len(entries):], data, skip)
	return Window{Data: data, Entries: entries}
}

// Reset drops what was loaded, with any disk space and borrowed memory.
func (s *Sorter) Reset() {
	s.file.Close()
	s.area.Repay()
	s.emptyArea()
	s.runs, s.merger, s.largestRecord = nil, nil, 0
}

func (s *Sorter) emptyArea() { s.blocks, s.used, s.records = s.allBlocks[:0], 0, 0 }
