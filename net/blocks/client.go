package blocks

import (
	"bufio"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/ringmr/ringmr/core/tuning"
	"github.com/ringmr/ringmr/net/transport"
)

// At least so many streams to one peer are kept for the next request.
const fewIdle = 8

// Client makes requests. It is safe for concurrent use.
type Client struct {
	// Streams, if set before the first request, is how many may be open at once. Compression is that of tuning.Tuning.
	Streams     int
	Compression string

	endpoint *transport.Endpoint
	// Each direction has a gauge for all peers, since the bottleneck is usually this host's link.
	down, up gauge

	mu    sync.Mutex
	idle  map[transport.Key][]*session
	peers int
}

// NewClient returns a client that works through endpoint.
func NewClient(endpoint *transport.Endpoint) *Client {
	return &Client{endpoint: endpoint, idle: map[transport.Key][]*session{}}
}

// ExpectPeers says among how many the requests will be shared.
func (c *Client) ExpectPeers(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.peers = n
	c.endpoint.ExpectPeers(n)
}

func (c *Client) linkCost(g *gauge) float64 {
	switch c.Compression {
	case tuning.Always:
		return slowestLink
	case tuning.Never:
		return 0
	}
	return g.read()
}

// session is a stream that outlives its exchanges.
type session struct {
	transport.Stream
	in       *bufio.Reader
	requests *gob.Encoder
	out      frameWriter
	waited   time.Duration
}

// Read times the wait for the stream.
func (s *session) Read(p []byte) (int, error) {
	start := time.Now()
	n, err := s.Stream.Read(p)
	s.waited += time.Since(start)
	return n, err
}

func (c *Client) session(ctx context.Context, to transport.Address) (*session, error) {
	key := to.Key()
	c.mu.Lock()
	if idle := c.idle[key]; len(idle) > 0 {
		s := idle[len(idle)-1]
		c.idle[key] = idle[:len(idle)-1]
		c.mu.Unlock()
		return s, nil
	}
	c.mu.Unlock()
	stream, err := c.endpoint.Open(ctx, to)
	if err != nil {
		return nil, err
	}
	s := &session{Stream: stream, requests: gob.NewEncoder(stream), out: frameWriter{stream: stream}}
	s.in = bufio.NewReaderSize(s, maxFrame/4)
	return s, nil
}

// Response is the server's body of an exchange.
type Response struct {
	client  *Client
	peer    transport.Address
	session *session
	body    bodyReader
	unwatch func() bool
}

func (c *Client) exchange(ctx context.Context, to transport.Address, r request) (*Response, error) {
	s, err := c.session(ctx, to)
	if err != nil {
		return nil, err
	}
	s.waited, r.LinkCost = 0, c.linkCost(&c.down)
	response := &Response{client: c, peer: to, session: s, body: bodyReader{stream: s.in}}
	response.unwatch = context.AfterFunc(ctx, func() { _ = s.Close() })
	if err := s.requests.Encode(r); err != nil {
		_ = response.Close()
		return nil, response.blame(err)
	}
	return response, nil
}

// Buckets requests map output.
func (c *Client) Buckets(ctx context.Context, from transport.Address, b Buckets) (*Response, error) {
	return c.exchange(ctx, from, request{Buckets: &b})
}

// Stretch requests bytes of an input file.
func (c *Client) Stretch(ctx context.Context, from transport.Address, s Stretch) (*Response, error) {
	return c.exchange(ctx, from, request{Stretch: &s})
}

func (r *Response) blame(err error) error {
	if err == nil || err == io.EOF {
		return err
	}
	return fmt.Errorf("from %s: %w", r.peer.Host, err)
}

func (r *Response) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	return n, r.blame(err)
}

// Received is the size of what has been read, and what it took on the wire.
func (r *Response) Received() (plain, wire int64) { return r.body.received, r.body.wire }

// Waited is how long reading has had to wait. It is known until Close.
func (r *Response) Waited() time.Duration {
	if r.session == nil {
		return 0
	}
	return r.session.waited
}

// Close ends the exchange.
func (r *Response) Close() error {
	c, s, key := r.client, r.session, r.peer.Key()
	if r.session = nil; s == nil {
		return nil
	}
	c.down.add(s.waited-r.body.packing, r.body.wire)
	c.mu.Lock()
	defer c.mu.Unlock()
	if r.unwatch() && r.body.complete() && len(c.idle[key]) < max(c.Streams/max(c.peers, 1), fewIdle) {
		c.idle[key] = append(c.idle[key], s)
	} else {
		_ = s.Close() // abandons the rest
	}
	return nil
}

// Upload creates an output file on another host. Close waits until it is safe there.
func (c *Client) Upload(ctx context.Context, to transport.Address, name string) (io.WriteCloser, error) {
	response, err := c.exchange(ctx, to, request{Upload: name})
	return upload{response}, err
}

type upload struct{ response *Response }

func (u upload) Write(p []byte) (int, error) {
	r := u.response
	f := frameBuffers.Get().(*frameBuffer)
	defer frameBuffers.Put(f)
	for rest := p; len(rest) > 0; {
		n := copy(f[frameHeader:], rest)
		sent, took, err := r.session.out.data(f, n, r.client.linkCost(&r.client.up))
		if err != nil {
			return 0, r.blame(err)
		}
		r.client.up.add(took, int64(sent))
		rest = rest[n:]
	}
	return len(p), nil
}

func (u upload) Close() error {
	r := u.response
	defer r.Close()
	if err := r.session.out.end(nil); err != nil {
		return r.blame(err)
	}
	_, err := io.Copy(io.Discard, r)
	return err
}
