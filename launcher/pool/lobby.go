package pool

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ringmr/ringmr/launcher/starter"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
)

// lobby is where daemons call that were not started over a link of the pool's own.
type lobby struct {
	mu       sync.Mutex
	endpoint *transport.Endpoint
	waiting  map[string]chan *wire.Link // by host
	latest   time.Time                  // of a call
}

// ticket opens the lobby, if need be, and returns what a daemon needs to call there.
func (p *Pool) ticket(host string) (t wire.Ticket, err error) {
	l := &p.lobby
	l.mu.Lock()
	defer l.mu.Unlock()
	if t.Net, err = p.net(OwnName, true); err != nil {
		return t, err
	}
	if t.Net.Transport = transport.TCP; l.endpoint == nil {
		if l.endpoint, err = transport.Listen(t.Net, 0, l.serve); err != nil {
			return t, err
		}
	}
	t.Host, t.Net.Host, t.Pool = host, cmp.Or(host, "a daemon"), l.endpoint.Address()
	return t, nil
}

// expect returns where a host's link will come, and what ends the wait.
func (l *lobby) expect(host string) (arrives <-chan *wire.Link, giveUp func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	arrival := make(chan *wire.Link, 1)
	l.waiting[host] = arrival
	return arrival, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if delete(l.waiting, host); len(arrival) > 0 {
			(<-arrival).Close()
		}
	}
}

type closeWatch struct {
	io.WriteCloser
	closed chan struct{}
}

func (w closeWatch) Close() error {
	defer close(w.closed)
	return w.WriteCloser.Close()
}

func (l *lobby) serve(stream transport.Stream) {
	watch := closeWatch{stream, make(chan struct{})}
	link := wire.NewLink(stream, watch, true)
	m, _ := link.Receive()
	if join, ok := m.(wire.Join); !ok || !l.seat(join, link) {
		link.Close()
	}
	<-watch.closed
}

// match finds the host that a daemon runs on. An allocation's names need not be the hosts' own,
// so a daemon that was told none may stand for any.
func (l *lobby) match(join wire.Join) string {
	for _, name := range join.Names {
		if l.waiting[name] != nil {
			return name
		}
	}
	if join.Told || len(l.waiting) == 0 {
		return ""
	}
	awaited := slices.Sorted(maps.Keys(l.waiting))
	return awaited[max(slices.IndexFunc(awaited, func(host string) bool {
		return slices.ContainsFunc(join.Names, func(name string) bool { return starter.Short(name) == starter.Short(host) })
	}), 0)]
}

func (l *lobby) seat(join wire.Join, link *wire.Link) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	host := l.match(join)
	if host != "" {
		l.waiting[host] <- link
		delete(l.waiting, host)
		l.latest = time.Now()
	}
	return host != ""
}

func (l *lobby) close() {
	l.mu.Lock()
	endpoint := l.endpoint
	l.endpoint = nil
	if l.mu.Unlock(); endpoint != nil {
		endpoint.Close()
	}
}

// Call is the daemon's side: it returns a link to the pool.
func Call(t wire.Ticket) (*wire.Link, error) {
	stream, err := transport.Dial(context.Background(), t.Net, t.Pool)
	if err != nil {
		return nil, err
	}
	link := wire.NewLink(stream, stream, true)
	if t.Host != "" {
		link.Send(wire.Join{Names: []string{t.Host}, Told: true})
	} else {
		link.Send(wire.Join{Names: starter.OwnNames()})
	}
	return link, nil
}
