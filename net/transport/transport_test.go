package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/net/identity"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type cluster struct {
	*testing.T
	authority *identity.Authority
	transport string
	sockets   int
}

func newCluster(t *testing.T, transport string) cluster {
	t.Helper()
	authority, err := identity.NewAuthority()
	testbed.Must(t, err)
	return cluster{T: t, authority: authority, transport: transport}
}

func (c cluster) credentials() *identity.Credentials {
	credentials, err := c.authority.Issue()
	testbed.Must(c.T, err)
	return credentials
}

func (c cluster) listen(credentials *identity.Credentials, serve func(Stream)) *Endpoint {
	e, err := Listen(Config{Host: "h", Credentials: credentials, Transport: c.transport, Network: "127.0.0.0/8", Sockets: c.sockets}, 64<<10, serve)
	testbed.Must(c.T, err)
	c.Cleanup(e.Close)
	return e
}

func echo(s Stream) { _, _ = io.Copy(s, s) }

// ask sends text and reads as much back.
func ask(from *Endpoint, to Address, text string) (string, error) {
	s, err := from.Open(context.Background(), to)
	if err != nil {
		return "", err
	}
	defer s.Close()
	go func() { _, _ = io.WriteString(s, text) }()
	answer := make([]byte, len(text))
	_, err = io.ReadFull(s, answer)
	return string(answer), err
}

func TestConformance(t *testing.T) {
	for name, check := range map[string]func(cluster){
		"garbage and idlers": garbageAndIdlers,
		"all to all":         allToAll, "shared credentials": sharedCredentials, "stalled stream": stalledStream,
		"strangers": strangers, "closed peer": closedPeer,
	} {
		for _, transport := range []string{QUIC, TCP} {
			t.Run(name+" over "+transport, func(t *testing.T) { check(newCluster(t, transport)) })
		}
	}
}

func TestOnePeerIsReachedOverEverySocket(t *testing.T) {
	const sockets = 3
	c := newCluster(t, QUIC)
	c.sockets = sockets
	client, server := c.listen(c.credentials(), echo), c.listen(c.credentials(), echo)
	client.ExpectPeers(1)
	for range 2 * sockets {
		if got, err := ask(client, server.Address(), "?"); got != "?" {
			t.Fatalf("got %q, %v", got, err)
		}
	}
	ends := map[string]bool{}
	for _, peer := range client.quic.peers.Range {
		conn := peer.(*quicPeer).conn
		ends[conn.LocalAddr().String()], ends[conn.RemoteAddr().String()] = true, true
	}
	if len(ends) != 2*sockets {
		t.Errorf("the connections end at %v", ends)
	}
	allToAll(c)
}

func allToAll(c cluster) {
	var endpoints []*Endpoint
	for range 4 {
		endpoints = append(endpoints, c.listen(c.credentials(), echo))
	}
	var asking sync.WaitGroup
	for i := range 48 {
		asking.Go(func() {
			text := strings.Repeat(strconv.Itoa(i), 100_000)
			if got, err := ask(endpoints[i%4], endpoints[i/4%4].Address(), text); err != nil || got != text {
				c.Errorf("exchange %d: %v", i, err)
			}
		})
	}
	asking.Wait()
}

// A daemon and its container have the same credentials.
func sharedCredentials(c cluster) {
	client, shared := c.listen(c.credentials(), echo), c.credentials()
	for _, name := range []string{"a", "b"} {
		server := c.listen(shared, func(s Stream) { _, _ = io.Copy(s, io.MultiReader(strings.NewReader(name), s)) })
		if got, err := ask(client, server.Address(), "?"); got != name {
			c.Errorf("%s answered %q, %v", name, got, err)
		}
	}
}

func stalledStream(c cluster) {
	const flood = 256 << 20
	var sent atomic.Int64
	client, server := c.listen(c.credentials(), echo), c.listen(c.credentials(), func(s Stream) {
		for block, err := make([]byte, 4096), error(nil); err == nil && sent.Add(4096) < flood; {
			_, err = s.Write(block)
		}
	})
	stalled, err := client.Open(context.Background(), server.Address())
	testbed.Must(c.T, err)
	defer stalled.Close()
	_, err = stalled.Write([]byte{0})
	testbed.Must(c.T, err)
	if _, err := ask(client, server.Address(), strings.Repeat("?", 1000)); err != nil {
		c.Error(err)
	}
	if time.Sleep(200 * time.Millisecond); sent.Load() > flood/4 {
		c.Errorf("%d bytes were taken with nobody reading", sent.Load())
	}
}

func strangers(c cluster) {
	var served atomic.Bool
	server := c.listen(c.credentials(), func(s Stream) { served.Store(true); echo(s) })
	// This one trusts the server, so only the server's own check can stop it.
	foreign := newCluster(c.T, c.transport).credentials()
	foreign.Authority = c.credentials().Authority
	if _, err := ask(c.listen(foreign, echo), server.Address(), "?"); err == nil {
		c.Error("another cluster's member was answered")
	}
	impostor := server.Address()
	impostor.Member = c.credentials().Name
	if _, err := ask(c.listen(c.credentials(), echo), impostor, "?"); err == nil || served.Load() {
		c.Error("a member passed for another, or a stranger was served")
	}
}

func closedPeer(c cluster) {
	client, server := c.listen(c.credentials(), echo), c.listen(c.credentials(), func(Stream) {})
	if _, err := ask(client, server.Address(), "?"); err == nil {
		c.Error("a stream that was dropped gave an answer")
	}
}

func garbageAndIdlers(c cluster) {
	server := c.listen(c.credentials(), echo)
	address := func(port uint16) string { return netip.AddrPortFrom(server.Address().IPs[0], port).String() }
	// The first claims to be the largest handshake message there can be.
	garbage := [][]byte{{22, 3, 3, 0, 4, 1, 255, 255, 255}, bytes.Repeat([]byte{0xc3, 0, 0, 0, 1, 8}, 220), nil, nil}
	var oldest net.Conn
	for i := range maxHandshakes + 200 {
		conn, err := net.Dial("tcp", address(server.Address().TCP))
		testbed.Must(c.T, err)
		defer conn.Close()
		if _, _ = conn.Write(garbage[(i+2)%len(garbage)]); i == 0 {
			oldest = conn
		}
	}
	if c.transport == QUIC {
		conn, err := net.Dial("udp", address(server.Address().UDP[0]))
		testbed.Must(c.T, err)
		defer conn.Close()
		for range 2000 {
			_, _ = conn.Write(garbage[1])
		}
	}
	if _, err := ask(c.listen(c.credentials(), echo), server.Address(), "?"); err != nil {
		c.Errorf("a member was kept out: %v", err)
	}
	testbed.Must(c.T, oldest.SetDeadline(time.Now().Add(dialTimeout/2)))
	if n, err := oldest.Read(make([]byte, 1)); n > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		c.Errorf("the oldest idler got %d bytes and %v", n, err)
	}
}
