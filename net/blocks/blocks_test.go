package blocks

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/ringmr/ringmr/bench/testbed"
	"github.com/ringmr/ringmr/net/identity"
	"github.com/ringmr/ringmr/net/transport"
)

// slowLink makes LZ4 worth any cost.
const slowLink = 1e6

func TestBodiesAreCompressedOnlyWhereThatPays(t *testing.T) {
	text, noise := bytes.Repeat([]byte("round and round "), 50_000), make([]byte, 800_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, c := range []struct {
		data     []byte
		linkCost float64
		shrinks  bool
	}{{text, slowLink, true}, {text, 0.5, false}, {noise, slowLink, false}, {nil, slowLink, false}} {
		var stream bytes.Buffer
		testbed.Must(t, (&frameWriter{stream: &stream}).body(bytes.NewReader(c.data), c.linkCost))
		whole := bytes.Clone(stream.Bytes())
		if got, err := io.ReadAll(&bodyReader{stream: &stream}); err != nil || !bytes.Equal(got, c.data) || (len(whole) < len(c.data)/2) != c.shrinks {
			t.Errorf("%d bytes took %d at cost %v: %v", len(c.data), len(whole), c.linkCost, err)
		}
		for _, cut := range []int{1, frameHeader, len(whole) / 2} {
			if _, err := io.ReadAll(&bodyReader{stream: bytes.NewReader(whole[:len(whole)-cut])}); err == nil {
				t.Errorf("a body that lacks %d bytes passed for whole", cut)
			}
		}
	}
}

func TestFailuresReachTheClientAndSpareTheStream(t *testing.T) {
	authority, err := identity.NewAuthority()
	testbed.Must(t, err)
	credentials, err := authority.Issue()
	testbed.Must(t, err)
	var streams atomic.Int32
	server := Server{Buckets: func(b Buckets) (io.Reader, error) {
		if b.Stage == 1 {
			return io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errors.New("bad disk"))), nil
		}
		return strings.NewReader("whole"), nil
	}}
	endpoint, err := transport.Listen(transport.Config{Host: "n1", Credentials: credentials, Network: "127.0.0.0/8"}, 1<<20,
		func(s transport.Stream) { streams.Add(1); server.Serve(s) })
	testbed.Must(t, err)
	defer endpoint.Close()
	client := NewClient(endpoint)
	for stage, want := range []string{"whole <nil>", " from n1: bad disk", "whole <nil>"} {
		response, err := client.Buckets(t.Context(), endpoint.Address(), Buckets{Stage: stage})
		testbed.Must(t, err)
		if got, err := io.ReadAll(response); fmt.Sprintf("%s %v", got, err) != want {
			t.Errorf("got %q, %v", got, err)
		}
		testbed.Must(t, response.Close())
	}
	upload, err := client.Upload(t.Context(), endpoint.Address(), "part")
	testbed.Must(t, err)
	if err := upload.Close(); err == nil || streams.Load() != 1 {
		t.Errorf("an upload that is not served gave %v, after %d streams", err, streams.Load())
	}
}

func FuzzFrames(f *testing.F) {
	var stream bytes.Buffer
	_ = (&frameWriter{stream: &stream}).body(strings.NewReader(strings.Repeat("ab", 99)), slowLink)
	f.Add(stream.Bytes())
	f.Add([]byte("\x0200\x00\x0000\x00\x000000")) // an end that has a size
	f.Fuzz(func(t *testing.T, data []byte) {
		body := &bodyReader{stream: bytes.NewReader(data)}
		if n, err := io.Copy(io.Discard, body); err == nil && (n != body.received || body.wire > int64(len(data))) {
			t.Errorf("%d bytes came of %d announced", n, body.received)
		}
	})
}

type endless struct {
	io.Reader
	io.WriteCloser
}

func TestEndlessRequestIsCutOff(t *testing.T) {
	// A gob of a gigabyte.
	stream := &io.LimitedReader{R: io.MultiReader(bytes.NewReader([]byte{0xfc, 0x3f, 0, 0, 0}), rand.NewChaCha8([32]byte{})), N: 1 << 30}
	if (Server{}).Serve(endless{Reader: stream}); 1<<30-stream.N > maxRequest {
		t.Errorf("%d bytes were read", 1<<30-stream.N)
	}
}
