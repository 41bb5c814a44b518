package master

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/net/parity"
	"github.com/ringmr/ringmr/net/ring"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/rm/journal"
)

// Protection is a value of the `protect` key.
type Protection string

// The protections.
const (
	ProtectAuto   Protection = "auto"
	ProtectAlways Protection = "always"
	ProtectNever  Protection = "never"
)

// price is what a kind of copy costs, and how many times that the output must have cost.
type price struct {
	perCopy, perByte time.Duration
	margin           time.Duration
}

var (
	coding = price{2 * time.Millisecond, 5, 10}
	saving = price{5 * time.Millisecond, 10, 50}
	// When a job halts, it is no longer a matter of chance whether a copy is needed.
	rescuing = price{5 * time.Millisecond, 10, 2}
)

// pays sets the fixed cost against the stage's time, so that its last, small batches are not left out.
func (p price) pays(stageTook, took time.Duration, bytes int64) bool {
	return stageTook >= p.margin*p.perCopy && took >= p.margin*p.perByte*time.Duration(bytes)
}

// maxUnprotected is how many copies a container may fail to make before it is asked for no more.
const maxUnprotected = 3

// shards is a Reed-Solomon copy of a result's output.
type shards struct {
	wire.Copy
	code    parity.Code
	holders []*container // nil where lost
}

// protection is a copy in the making.
type protection struct {
	stage  *stage
	result *result
	maker  *container
	shards *shards // nil if it is being saved
}

func (s *shards) addresses() []transport.Address {
	addresses := make([]transport.Address, len(s.holders))
	for i, c := range s.holders {
		if c != nil {
			addresses[i] = c.address
		}
	}
	return addresses
}

func (r *result) restorable() bool { return r.saved != nil || r.shards != nil }

// risk is the time that it would take to make a stage's output again from what is saved.
func (s *stage) risk() time.Duration {
	for _, r := range s.results {
		if r.saved == nil && !r.saving {
			return s.took + s.upstream
		}
	}
	return 0
}

func (s *stage) upstreamRisk() (most time.Duration) {
	for _, from := range s.reads {
		most = max(most, from.risk())
	}
	return most
}

// worthSaving counts the work upstream too, so that a long loop is saved every so often.
func (s *stage) worthSaving(r *result, p price) bool {
	return r.holder != nil && r.settled && r.saved == nil && !r.saving &&
		p.pays(s.took+s.upstream, r.took+time.Duration(float64(s.upstream)*r.weight), r.bytes)
}

// protect has copies made of a result's output, if they are worth it.
func (m *Master) protect(s *stage, r *result) {
	mode := m.config.Protect
	if mode == ProtectNever || m.halting != nil {
		return
	}
	if s.worthSaving(r, saving) {
		m.copy(s, r, nil)
	}
	if mode == ProtectAlways || r.saved == nil && !r.saving && coding.pays(s.took, r.took, r.bytes) {
		if peers := m.peers(r.holder); len(peers) > 0 {
			code := parity.Fit(len(peers))
			m.copy(s, r, &shards{code: code, holders: peers[:code.Shards()]})
		}
	}
}

// peers returns enough of the next ranks for any code, taking racks by turns and c's own last.
func (m *Master) peers(c *container) (peers []*container) {
	const lookAhead = 256
	rank, turn, inRack := c.rank, map[*container]int{}, map[string]int{c.Rack: 1}
	for step := 1; step < min(len(m.ring), lookAhead); step++ {
		if peer := m.ring[ring.Source(rank, step, len(m.ring))]; peer.slots != nil && peer.Node != c.Node && m.memory.strikes[peer.Node] < maxStrikes {
			peers, turn[peer] = append(peers, peer), inRack[peer.Rack]
			inRack[peer.Rack]++
		}
	}
	slices.SortStableFunc(peers, func(a, b *container) int { return turn[a] - turn[b] })
	return peers
}

func (m *Master) copy(s *stage, r *result, coded *shards) {
	if r.holder.unprotected >= maxUnprotected {
		return
	}
	message := wire.Protect{ID: m.newID(), Stage: s.ID, Batch: r.id, Digest: r.digest}
	if coded != nil {
		coded.holders = slices.Clone(coded.holders)
		message.Code, message.Peers = coded.code, coded.addresses()
	} else {
		r.saving = true
	}
	m.protections[message.ID], s.protecting = &protection{s, r, r.holder, coded}, s.protecting+1
	m.do(Send{r.holder.ID, message})
}

func (m *Master) endProtection(id int) {
	p := m.protections[id]
	p.stage.protecting, p.result.saving = p.stage.protecting-1, p.result.saving && p.shards != nil
	delete(m.protections, id)
}

func (m *Master) protected(message wire.Protected) {
	p := m.protections[message.ID]
	if p == nil {
		return
	}
	m.endProtection(message.ID)
	switch s, r, made := p.stage, p.result, message.Copy; {
	case r.holder != p.maker: // it is no longer wanted
	case message.Error != "":
		if p.maker.unprotected++; p.maker.unprotected == 1 {
			m.do(Warn{fmt.Sprintf("%s could not make a copy of its map output, so a failure may cost more work: %s", p.maker.Node, message.Error)})
		}
	case p.shards != nil:
		p.shards.Copy, r.shards = made, p.shards
		m.count(counter.ParityBytes, r.shards.code.ShardSize(made.Size)*int64(r.shards.code.Shards()))
	default:
		r.saved = &journal.Saved{Result: r.id, Name: made.Name, Offset: made.Offset, Size: made.Size}
		m.record(s, Record{Entry: journal.Entry{Saved: r.saved}, WorthKeeping: true})
		m.count(counter.SavedBytes, made.Size)
		m.noteSaved(s)
		m.sweepSaved(s)
	}
}

func (m *Master) noteSaved(s *stage) {
	if !slices.Contains(m.saved, s) {
		m.saved = append(m.saved, s)
	}
}

func (s *stage) whollySaved() bool { return s.finished && s.protecting == 0 && s.risk() == 0 }

// sweepSaved removes the saved output that nothing leads back to, now that latest may be saved.
func (m *Master) sweepSaved(latest *stage) {
	if len(m.saved) < 2 || !latest.whollySaved() {
		return
	}
	reached, queue := map[*stage]bool{}, slices.Concat(m.goals, m.live)
	for _, s := range m.stages {
		if s.HoldsOutput() && !s.released {
			queue = append(queue, s)
		}
	}
	// Output that is about to be freed is needed only if a reader leads to it.
	queue = slices.DeleteFunc(queue, func(s *stage) bool { return s.released && s.finished })
	for ; len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; !reached[s] {
			if reached[s] = true; !s.whollySaved() {
				queue = append(queue, s.reads...)
			}
		}
	}
	m.saved = slices.DeleteFunc(m.saved, func(s *stage) bool {
		if reached[s] {
			return false
		}
		names := map[string]bool{}
		for _, r := range s.results {
			if r.saved != nil {
				names[r.saved.Name], r.saved = true, nil
			}
		}
		m.do(Unsave{slices.Sorted(maps.Keys(names))})
		return true
	})
}

// restore has an idle slot bring back some absent output.
func (m *Master) restore(slot *slot) {
	s := m.current
	r := s.absent[0]
	s.absent, s.running, r.restoring, slot.batch, slot.sealing = s.absent[1:], s.running+1, true, r, m.newID()
	message := wire.Restore{ID: slot.sealing, Slot: slot.index, Stage: s.ID, Batch: r.id, Buckets: s.buckets(), Digest: r.digest}
	if r.shards != nil {
		message.Copy, message.Code, message.Peers = r.shards.Copy, r.shards.code, r.shards.addresses()
	} else {
		message.Copy = wire.Copy{Name: r.saved.Name, Offset: r.saved.Offset, Size: r.saved.Size}
	}
	m.do(Send{slot.container.ID, message})
}

func (m *Master) restored(s *stage, r *result, holder *container) {
	if r.shards != nil {
		m.count(counter.RebuiltTasks, int64(len(r.tasks)))
	} else {
		m.count(counter.RestoredTasks, int64(len(r.tasks)))
	}
	r.restoring, r.holder, s.running = false, holder, s.running-1
	m.protect(s, r)
}

// loseCopies forgets what a lost container held or was making. A copy that
// was on its way there is made again.
func (m *Master) loseCopies(c *container) {
	for _, s := range m.live {
		for _, r := range s.results {
			if r.shards == nil {
				continue
			}
			left := 0
			for i, holder := range r.shards.holders {
				if holder == c {
					r.shards.holders[i] = nil
				} else if holder != nil {
					left++
				}
			}
			if left < r.shards.code.Data {
				r.shards = nil
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(m.protections)) {
		if p := m.protections[id]; p.maker == c {
			m.endProtection(id)
		} else if p.shards != nil && slices.Contains(p.shards.holders, c) {
			m.endProtection(id)
			if m.do(Send{p.maker.ID, wire.Abort{ID: id}}); p.result.holder == p.maker {
				m.protect(p.stage, p.result)
			}
		}
	}
}
