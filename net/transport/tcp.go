package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"
)

var tcpKeepAlive = net.KeepAliveConfig{Enable: true, Idle: keepAlive, Interval: keepAlive, Count: int(idleTimeout / keepAlive)}

// tcpCarrier makes a connection of each stream.
type tcpCarrier struct {
	common
	listener *net.TCPListener
	reached  sync.Map // by Key: the address that worked
}

// tcpStream closes without TLS's farewell, which could block.
type tcpStream struct{ *tls.Conn }

func (s tcpStream) Close() error { return s.NetConn().Close() }

func listenTCP(c common, bind netip.Addr) (*tcpCarrier, error) {
	listener, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(netip.AddrPortFrom(bind, 0)))
	if err != nil {
		return nil, err
	}
	t := &tcpCarrier{common: c, listener: listener}
	c.serving.Go(t.accept)
	return t, nil
}

func (t *tcpCarrier) accept() {
	// The oldest gives way, so that idle connections cannot keep a member out.
	var handshakes [maxHandshakes]context.CancelFunc
	for n := 0; ; n = (n + 1) % maxHandshakes {
		conn, err := t.listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of descriptors, for now
			time.Sleep(addressPatience)
			continue
		}
		ctx, cancel := context.WithTimeout(t.ctx, dialTimeout)
		if handshakes[n] != nil {
			handshakes[n]()
		}
		handshakes[n] = cancel
		t.serving.Go(func() {
			defer cancel()
			stream := tcpStream{tls.Server(conn, t.tls)}
			err := errors.Join(conn.SetKeepAliveConfig(tcpKeepAlive), stream.HandshakeContext(ctx))
			if err != nil {
				_ = stream.Close()
				return
			}
			t.handle(stream)
		})
	}
}

func (t *tcpCarrier) open(ctx context.Context, to Address) (Stream, error) {
	if ip, ok := t.reached.Load(to.Key()); ok {
		to.IPs = []netip.Addr{ip.(netip.Addr)}
	}
	dialer := tls.Dialer{NetDialer: &net.Dialer{KeepAliveConfig: tcpKeepAlive}, Config: t.clientTLS(to)}
	conn, winner, err := race(ctx, len(to.IPs), addressPatience,
		func(ctx context.Context, i int) (net.Conn, error) {
			return dialer.DialContext(ctx, "tcp", netip.AddrPortFrom(to.IPs[i], to.TCP).String())
		},
		func(conn net.Conn) { _ = conn.Close() })
	if err != nil {
		return nil, err
	}
	t.reached.Store(to.Key(), to.IPs[winner])
	return tcpStream{conn.(*tls.Conn)}, nil
}

func (t *tcpCarrier) port() uint16 { return uint16(t.listener.Addr().(*net.TCPAddr).Port) }

func (t *tcpCarrier) close() { _ = t.listener.Close() }
