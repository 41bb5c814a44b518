// Package transport carries streams between the members of a cluster, over QUIC
// or over TCP, always under mutual TLS.
package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ringmr/ringmr/net/identity"
)

// The transports.
const (
	QUIC = "quic"
	TCP  = "tcp"
)

const (
	dialTimeout = 10 * time.Second
	// A peer that answers no keep-alive for this long is gone.
	idleTimeout = 30 * time.Second
	keepAlive   = 5 * time.Second
	// maxHandshakes bounds what peers that have shown no credentials can tie up.
	maxHandshakes = 1024
	// udpPatience is how long QUIC has before TCP is tried too.
	udpPatience = 2 * time.Second
	// addressPatience is how long each address of a peer has before the next is tried too.
	addressPatience = 250 * time.Millisecond
)

// Stream is a reliable, ordered connection. The side that opens it must write
// first. Close abandons whatever is in flight.
type Stream = io.ReadWriteCloser

// Address says how to reach an Endpoint.
type Address struct {
	// Host is the name for messages, and Member the one that TLS verifies.
	Host, Member string
	IPs          []netip.Addr
	UDP          []uint16
	TCP          uint16
}

// Key tells endpoints apart. Those of one host share a member's credentials.
type Key struct {
	member string
	port   uint16
}

// Key returns that of the endpoint at a.
func (a Address) Key() Key { return Key{a.Member, a.TCP} }

// Config describes an Endpoint.
type Config struct {
	Host        string
	Credentials *identity.Credentials
	// Transport is QUIC or TCP.
	Transport string
	// Network, if set, is the interface or CIDR to use.
	Network string
	// Outsider lets a host that lacks Network, as a login node often does, use any.
	Outsider bool
	// Sockets is how many QUIC listens on, if more than one.
	Sockets int
}

// carrier is one transport.
type carrier interface {
	open(ctx context.Context, to Address) (Stream, error)
}

// Endpoint accepts and opens streams.
type Endpoint struct {
	address Address
	quic    *quicCarrier
	tcp     *tcpCarrier
	stop    context.CancelFunc
	serving sync.WaitGroup

	// OnFallback, if set before the first Open, is told when UDP first fails to get through.
	OnFallback func(to Address)
	udpFailed  atomic.Bool
	chosen     sync.Map // by Key: carrier
}

// common is what the carriers of an endpoint share.
type common struct {
	ctx     context.Context
	tls     *tls.Config
	serve   func(Stream)
	serving *sync.WaitGroup
}

func (c common) clientTLS(to Address) *tls.Config {
	config := c.tls.Clone()
	config.ServerName = to.Member
	return config
}

// handle serves a stream until that ends or the endpoint does.
func (c common) handle(s Stream) {
	defer s.Close()
	defer context.AfterFunc(c.ctx, func() { _ = s.Close() })()
	c.serve(s)
}

// Listen starts an endpoint that calls serve for each stream that a member
// opens. Window is how many bytes of a QUIC stream may wait unread.
func Listen(config Config, window int, serve func(Stream)) (_ *Endpoint, err error) {
	bind, ips, err := localIPs(config.Network)
	if err != nil && config.Outsider {
		bind, ips, err = localIPs("")
	}
	if err != nil {
		return nil, err
	}
	e := &Endpoint{address: Address{Host: config.Host, Member: config.Credentials.Name, IPs: ips}}
	c := common{serve: serve, serving: &e.serving}
	if c.tls, err = config.Credentials.TLS(); err != nil {
		return nil, err
	}
	c.ctx, e.stop = context.WithCancel(context.Background())
	if e.tcp, err = listenTCP(c, bind); err != nil {
		e.stop()
		return nil, err
	}
	if e.address.TCP = e.tcp.port(); config.Transport == TCP {
		return e, nil
	}
	if e.quic, err = listenQUIC(c, bind, max(config.Sockets, 1), window); err != nil {
		e.Close()
		return nil, err
	}
	e.address.UDP = e.quic.ports()
	return e, nil
}

// Address is where others reach the endpoint.
func (e *Endpoint) Address() Address { return e.address }

// ExpectPeers lets few of them have several connections each.
func (e *Endpoint) ExpectPeers(n int) {
	if e.quic != nil {
		e.quic.lanes.Store(uint32(max(len(e.quic.sockets)/max(n, 1), 1)))
	}
}

// Open opens a stream to a member.
func (e *Endpoint) Open(ctx context.Context, to Address) (Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	carriers := []carrier{e.quic, e.tcp}
	if chosen, ok := e.chosen.Load(to.Key()); ok {
		carriers = []carrier{chosen.(carrier)}
	} else if e.quic == nil || len(to.UDP) == 0 {
		carriers = carriers[1:]
	}
	patience := udpPatience
	if e.udpFailed.Load() {
		patience = addressPatience
	}
	stream, winner, err := race(ctx, len(carriers), patience,
		func(ctx context.Context, i int) (Stream, error) { return carriers[i].open(ctx, to) },
		func(s Stream) { _ = s.Close() })
	if err != nil {
		return nil, fmt.Errorf("%s cannot reach %s at %v (`network` chooses the addresses): %w", e.address.Host, to.Host, to.IPs, err)
	}
	e.chosen.Store(to.Key(), carriers[winner])
	if winner > 0 && !e.udpFailed.Swap(true) && e.OnFallback != nil {
		e.OnFallback(to)
	}
	return stream, nil
}

// Dial opens a stream over TCP, from a member that does not listen.
func Dial(ctx context.Context, from Config, to Address) (Stream, error) {
	tls, err := from.Credentials.TLS()
	if err != nil {
		return nil, err
	}
	e := &Endpoint{address: Address{Host: from.Host}, tcp: &tcpCarrier{common: common{tls: tls}}}
	return e.Open(ctx, to)
}

// Close ends the endpoint and the streams that it serves.
func (e *Endpoint) Close() {
	e.stop()
	if e.tcp.close(); e.quic != nil {
		e.quic.close()
	}
	e.serving.Wait()
}

// race starts n tries in order, each when the one before has failed or has had
// its patience, and returns the first to succeed. Later successes are discarded.
func race[T any](ctx context.Context, n int, patience time.Duration, try func(context.Context, int) (T, error), discard func(T)) (T, int, error) {
	type outcome struct {
		value T
		index int
		err   error
	}
	ctx, cancel := context.WithCancel(ctx)
	outcomes, started, ended := make(chan outcome, n), 0, 0
	defer func() {
		cancel()
		go func() {
			for range started - ended {
				if o := <-outcomes; o.err == nil {
					discard(o.value)
				}
			}
		}()
	}()
	err := errors.New("it has no address")
	for ended < n {
		var impatient <-chan time.Time
		if i := started; i < n {
			started, impatient = i+1, time.After(patience)
			go func() {
				value, err := try(ctx, i)
				outcomes <- outcome{value, i, err}
			}()
		}
		select {
		case <-impatient:
		case o := <-outcomes:
			if ended++; o.err == nil {
				return o.value, o.index, nil
			}
			err = o.err
		}
	}
	return *new(T), 0, err
}
