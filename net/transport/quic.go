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

// quicCarrier keeps one connection to each peer.
type quicCarrier struct {
	common
	socket     *net.UDPConn
	transport  *quic.Transport
	config     *quic.Config
	handshakes atomic.Int32
	peers      sync.Map // by Key: *quicPeer
}

type quicPeer struct {
	dialling chan struct{} // held while conn is looked at or dialled
	conn     *quic.Conn
}

type quicStream struct{ *quic.Stream }

func (s quicStream) Close() error {
	s.CancelRead(0)
	s.CancelWrite(0)
	return nil
}

func listenQUIC(c common, bind netip.Addr, window int) (carrier, error) {
	// The warning is about a limit that only root can raise.
	if err := os.Setenv("QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING", "true"); err != nil {
		return nil, err
	}
	socket, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(bind, 0)))
	if err != nil {
		return nil, err
	}
	q := &quicCarrier{common: c, socket: socket, transport: &quic.Transport{Conn: socket}, config: &quic.Config{
		HandshakeIdleTimeout: dialTimeout, MaxIdleTimeout: idleTimeout, KeepAlivePeriod: keepAlive,
		MaxIncomingStreams: maxStreams, MaxIncomingUniStreams: -1,
		InitialStreamReceiveWindow: uint64(window), MaxStreamReceiveWindow: uint64(window),
		// Streams fetched ahead sit unread, and must never hold up the one being read.
		InitialConnectionReceiveWindow: uint64(window) * maxStreams, MaxConnectionReceiveWindow: uint64(window) * maxStreams,
	}}
	q.transport.ConnContext = q.admit
	listener, err := q.transport.Listen(c.tls, q.config)
	if err != nil {
		_ = socket.Close()
		return nil, err
	}
	c.serving.Go(func() {
		for {
			conn, err := listener.Accept(c.ctx)
			if err != nil {
				return
			}
			conn.Context().Value(handshakeKey{}).(func())()
			c.serving.Go(func() { q.acceptStreams(conn) })
		}
	})
	return q, nil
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
	for {
		stream, err := conn.AcceptStream(q.ctx)
		if err != nil {
			return
		}
		q.serving.Go(func() { q.handle(quicStream{stream}) })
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
	return quicStream{stream}, nil
}

func (q *quicCarrier) connect(ctx context.Context, to Address) (_ *quic.Conn, err error) {
	entry, _ := q.peers.LoadOrStore(to.Key(), &quicPeer{dialling: make(chan struct{}, 1)})
	peer := entry.(*quicPeer)
	select {
	case peer.dialling <- struct{}{}:
		defer func() { <-peer.dialling }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if peer.conn == nil || peer.conn.Context().Err() != nil {
		peer.conn, _, err = race(ctx, len(to.IPs), addressPatience, func(ctx context.Context, i int) (*quic.Conn, error) {
			return q.transport.Dial(ctx, net.UDPAddrFromAddrPort(netip.AddrPortFrom(to.IPs[i], to.UDP)), q.clientTLS(to), q.config)
		}, hangUp)
	}
	return peer.conn, err
}

func (q *quicCarrier) port() uint16 { return uint16(q.socket.LocalAddr().(*net.UDPAddr).Port) }

func (q *quicCarrier) close() {
	_ = q.transport.Close()
	_ = q.socket.Close()
}
