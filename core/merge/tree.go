package merge

import (
	"bytes"
	"io"

	"github.com/ringmr/ringmr/core/record"
)

// Source reads the records of one run through a buffer that holds the largest.
type Source struct {
	// Record is the current record, and Key, Order and Value are its fields.
	Record, Key, Order, Value []byte

	reader io.Reader
	buffer []byte
	unread []byte
	ended  bool
}

// NewSource returns a source that stands before the first record of r.
func NewSource(r io.Reader, buffer []byte) *Source { return &Source{reader: r, buffer: buffer} }

func (s *Source) advance() error {
	for {
		if n := len(s.unread); n >= record.MaxHeader || n >= record.ShortHeader && s.unread[0] != record.Long {
			if key, order, value, end := record.Bounds(s.unread, 0); end <= n {
				b := s.unread
				s.Record, s.Key, s.Order, s.Value, s.unread = b[:end], b[key:order], b[order:value], b[value:end], b[end:]
				return nil
			}
		}
		kept := copy(s.buffer, s.unread)
		n, err := io.ReadFull(s.reader, s.buffer[kept:])
		s.unread = s.buffer[:kept+n]
		switch {
		case err != nil && err != io.EOF && err != io.ErrUnexpectedEOF:
			return err
		case n == 0 && kept > 0:
			return io.ErrUnexpectedEOF
		case n == 0:
			s.ended = true
			return nil
		}
	}
}

func (s *Source) before(other *Source) bool {
	if s.ended || other.ended {
		return other.ended
	}
	if c := bytes.Compare(s.Key, other.Key); c != 0 {
		return c < 0
	}
	return bytes.Compare(s.Order, other.Order) < 0
}

// Tree is a tournament tree of losers: each record costs one comparison per level.
type Tree struct {
	sources []*Source
	// losers[0] is the winner; node n has the children 2n and 2n+1, and source
	// i is leaf len(sources)+i.
	losers []int
}

// NewTree starts merging sources, of which there must be at least one.
func NewTree(sources []*Source) (*Tree, error) {
	for _, s := range sources {
		if err := s.advance(); err != nil {
			return nil, err
		}
	}
	t := &Tree{sources: sources, losers: make([]int, len(sources))}
	t.losers[0] = t.play(1)
	return t, nil
}

// play returns the winner of the subtree at node.
func (t *Tree) play(node int) int {
	if node >= len(t.sources) {
		return node - len(t.sources)
	}
	winner, loser := t.play(2*node), t.play(2*node+1)
	if t.sources[loser].before(t.sources[winner]) {
		winner, loser = loser, winner
	}
	t.losers[node] = loser
	return winner
}

// Head returns the source that has the least record, or nil at the end.
func (t *Tree) Head() *Source {
	if s := t.sources[t.losers[0]]; !s.ended {
		return s
	}
	return nil
}

// Advance drops the least record, whose bytes go stale.
func (t *Tree) Advance() error {
	winner := t.losers[0]
	if err := t.sources[winner].advance(); err != nil {
		return err
	}
	for node := (len(t.sources) + winner) / 2; node > 0; node /= 2 {
		if t.sources[t.losers[node]].before(t.sources[winner]) {
			winner, t.losers[node] = t.losers[node], winner
		}
	}
	t.losers[0] = winner
	return nil
}
