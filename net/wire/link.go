package wire

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// Lease is how long a link between hosts may be silent before each end gives
// the other up. A cut network closes nothing, so only silence tells.
const Lease = 10 * time.Second

// ErrSilent ends a link whose lease has run out.
var ErrSilent = errors.New("nothing heard for " + Lease.String())

// Queue is an unbounded queue with one consumer. What it holds is bounded by the
// protocol, which sends each slot one command at a time.
type Queue[T any] struct {
	mu    sync.Mutex
	items []T
	err   error
	wake  chan struct{}
}

// NewQueue returns an empty queue.
func NewQueue[T any]() *Queue[T] { return &Queue[T]{wake: make(chan struct{}, 1)} }

func (q *Queue[T]) change(do func()) {
	q.mu.Lock()
	if q.err == nil {
		do()
	}
	q.mu.Unlock()
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Put adds an item, unless the queue has ended.
func (q *Queue[T]) Put(item T) { q.change(func() { q.items = append(q.items, item) }) }

// End makes Take return err once the queue is empty.
func (q *Queue[T]) End(err error) { q.change(func() { q.err = err }) }

// Take waits for the next item.
func (q *Queue[T]) Take() (item T, err error) {
	for {
		q.mu.Lock()
		if len(q.items) > 0 {
			item, q.items[0], q.items = q.items[0], item, q.items[1:]
			q.mu.Unlock()
			return item, nil
		}
		err = q.err
		q.mu.Unlock()
		if err != nil {
			return item, err
		}
		<-q.wake
	}
}

// Link carries messages both ways, in order. Send never waits, so one frozen
// host cannot stall the others.
type Link struct {
	in, out *Queue[Message]
	flushed chan struct{}
}

// Pair returns the two ends of a link within one process.
func Pair() (*Link, *Link) {
	a, b := NewQueue[Message](), NewQueue[Message]()
	return &Link{in: a, out: b}, &Link{in: b, out: a}
}

// NewLink returns the link that reads r and writes w. With leased set, it sends
// heartbeats and expects them.
func NewLink(r io.Reader, w io.WriteCloser, leased bool) *Link {
	l := &Link{in: NewQueue[Message](), out: NewQueue[Message](), flushed: make(chan struct{})}
	heard := &listener{Reader: r}
	go l.read(bufio.NewReaderSize(heard, 64<<10))
	go l.write(w)
	if leased {
		go l.keepLease(heard)
	}
	return l
}

type listener struct {
	io.Reader
	heard atomic.Bool
}

func (l *listener) Read(p []byte) (int, error) {
	defer l.heard.Store(true)
	return l.Reader.Read(p)
}

func (l *Link) read(r io.Reader) {
	for decoder := gob.NewDecoder(r); ; {
		var m Message
		if err := decoder.Decode(&m); err != nil {
			l.in.End(err)
			return
		}
		if _, skip := m.(heartbeat); !skip {
			l.in.Put(m)
		}
	}
}

func (l *Link) write(w io.WriteCloser) {
	defer close(l.flushed)
	defer w.Close()
	for encoder := gob.NewEncoder(w); ; {
		m, err := l.out.Take()
		if err != nil {
			return
		}
		if err := encoder.Encode(&m); err != nil {
			l.out.End(err) // closing w tells the other end, and its going tells this one
			return
		}
	}
}

// keepLease counts beats and not time, so that a pause of this process does not
// count against the other.
func (l *Link) keepLease(other *listener) {
	const beats = 10
	ticker := time.NewTicker(Lease / beats)
	defer ticker.Stop()
	for missed := 0; missed < beats; missed++ {
		select {
		case <-l.flushed:
			return
		case <-ticker.C:
		}
		if l.Send(heartbeat{}); other.heard.Swap(false) {
			missed = -1
		}
	}
	l.in.End(ErrSilent)
}

// Send queues a message, which must not be changed afterwards.
func (l *Link) Send(m Message) { l.out.Put(m) }

// Receive waits for the next message. It returns io.EOF once the other end has closed.
func (l *Link) Receive() (Message, error) { return l.in.Take() }

// Cut makes Receive return err, once what has arrived is taken.
func (l *Link) Cut(err error) { l.in.End(err) }

// Close ends this end's sending, after what is queued.
func (l *Link) Close() { l.out.End(io.EOF) }

// Flush closes a link, and waits a little for what is queued to be written.
func (l *Link) Flush() {
	if l.Close(); l.flushed == nil {
		return
	}
	select {
	case <-l.flushed:
	case <-time.After(time.Second):
	}
}
