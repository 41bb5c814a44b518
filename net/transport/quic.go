package transport

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"

	"github.com/quic-go/quic-go"
)

// maxStreams is far above what the threads of one container open at once.
const maxStreams = 1 << 16

// quicCarrier has several sockets, and about as many connections to all peers together, but one to each at least.
type quicCarrier struct {
	common
	sockets    []*quic.Transport
	config     *quic.Config
	handshakes atomic.Int32
	peers      sync.Map // by lane: *quicPeer
	// lanes is the number of connections to a peer, which streams take by turns.
	lanes, opened atomic.Uint32
}

type lane struct {
	Key
	number uint32
}

type quicPeer struct {
	dialling chan struct{} // held while conn is looked at or dialled
	conn     *quic.Conn
}

type quicStream struct {
	*quic.Stream
	line *line // of one that was accepted
}

func (s quicStream) Close() error {
	s.CancelRead(0)
	s.CancelWrite(0)
	return nil
}

func listenQUIC(c common, bind netip.Addr, sockets, window int) (*quicCarrier, error) {
	// The warning is about a limit that only root can raise.
	if err := os.Setenv("QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING", "true"); err != nil {
		return nil, err
	}
	q := &quicCarrier{common: c, config: &quic.Config{
		HandshakeIdleTimeout: dialTimeout, MaxIdleTimeout: idleTimeout, KeepAlivePeriod: keepAlive,
		MaxIncomingStreams: maxStreams, MaxIncomingUniStreams: -1,
		InitialStreamReceiveWindow: uint64(window), MaxStreamReceiveWindow: uint64(window),
		// Streams fetched ahead sit unread, and must never hold up the one being read.
		InitialConnectionReceiveWindow: uint64(window) * maxStreams, MaxConnectionReceiveWindow: uint64(window) * maxStreams,
	}}
	q.lanes.Store(1)
	for range sockets {
		if err := q.listen(bind); err != nil {
			q.close()
			return nil, err
		}
	}
	return q, nil
}

func (q *quicCarrier) listen(bind netip.Addr) error {
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(bind, 0)))
	if err != nil {
		return err
	}
	socket := &quic.Transport{Conn: newGROSocket(conn), ConnContext: q.admit}
	q.sockets = append(q.sockets, socket)
	listener, err := socket.Listen(q.tls, q.config)
	if err != nil {
		return err
	}
	q.serving.Go(func() {
		for {
			conn, err := listener.Accept(q.ctx)
			if err != nil {
				return
			}
			conn.Context().Value(handshakeKey{}).(func())()
			q.serving.Go(func() { q.acceptStreams(conn) })
		}
	})
	return nil
}

type handshakeKey struct{}

// admit refuses a handshake while too many are under way. A member then turns to TCP.
func (q *quicCarrier) admit(ctx context.Context, _ *quic.ClientInfo) (context.Context, error) {
	ended := sync.OnceFunc(func() { q.handshakes.Add(-1) })
	if q.handshakes.Add(1) > maxHandshakes/8 { // each takes more memory than one over TCP
		ended()
		return nil, errors.New("too many handshakes")
	}
	context.AfterFunc(ctx, ended)
	return context.WithValue(ctx, handshakeKey{}, ended), nil
}

func hangUp(conn *quic.Conn) { _ = conn.CloseWithError(0, "") }

func (q *quicCarrier) acceptStreams(conn *quic.Conn) {
	defer hangUp(conn)
	for answers := new(line); ; {
		stream, err := conn.AcceptStream(q.ctx)
		if err != nil {
			return
		}
		q.serving.Go(func() { q.handle(quicStream{stream, answers}) })
	}
}

func (q *quicCarrier) open(ctx context.Context, to Address) (Stream, error) {
	conn, err := q.connect(ctx, to)
	if err != nil {
		return nil, err
	}
	stream, err := conn.OpenStreamSync(ctx)
	if err != nil {
		return nil, err
	}
	return quicStream{Stream: stream}, nil
}

func (q *quicCarrier) connect(ctx context.Context, to Address) (_ *quic.Conn, err error) {
	number := q.opened.Add(1) % q.lanes.Load()
	entry, _ := q.peers.LoadOrStore(lane{to.Key(), number}, &quicPeer{dialling: make(chan struct{}, 1)})
	peer := entry.(*quicPeer)
	select {
	case peer.dialling <- struct{}{}:
		defer func() { <-peer.dialling }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if peer.conn == nil || peer.conn.Context().Err() != nil {
		// Ports are as good as random, so they spread a large cluster's connections over the sockets at both ends.
		at := int(to.TCP) + int(q.ports()[0]) + int(number)
		socket, port := q.sockets[at%len(q.sockets)], to.UDP[at%len(to.UDP)]
		peer.conn, _, err = race(ctx, len(to.IPs), addressPatience, func(ctx context.Context, i int) (*quic.Conn, error) {
			return socket.Dial(ctx, net.UDPAddrFromAddrPort(netip.AddrPortFrom(to.IPs[i], port)), q.clientTLS(to), q.config)
		}, hangUp)
	}
	return peer.conn, err
}

func (q *quicCarrier) ports() (ports []uint16) {
	for _, socket := range q.sockets {
		ports = append(ports, uint16(socket.Conn.LocalAddr().(*net.UDPAddr).Port))
	}
	return ports
}

func (q *quicCarrier) close() {
	for _, socket := range q.sockets {
		_ = socket.Close()
		_ = socket.Conn.Close()
	}
}
