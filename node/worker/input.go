package worker

import (
	"cmp"
	"io"
	"sync"
	"time"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/net/blocks"
	"github.com/ringmr/ringmr/net/transport"
)

func (e *env) OpenInput(span input.Span) (input.Source, error) {
	f, open := span.File, input.OpenIfSame
	own := cmp.Or(f.Host, e.start.Job.Launcher) == e.start.Net.Host
	if own {
		open = input.Open
	}
	if own || f.Host == "" {
		if source, err := open(f); err == nil || own {
			return timedSource{source, &e.runner.Counters, counter.DiskWait}, err
		}
	}
	return timedSource{&remoteFile{env: e, span: span}, &e.runner.Counters, counter.NetworkWait}, nil
}

type timedSource struct {
	input.Source
	counters *counter.Shared
	name     string
}

func (s timedSource) ReadAt(p []byte, off int64) (int, error) {
	defer s.counters.Since(s.name, time.Now())
	return s.Source.ReadAt(p, off)
}

// remoteFile reads a file through the daemon that listed it. While reads follow
// each other within the span, they come from one request that runs ahead of them.
type remoteFile struct {
	env  *env
	span input.Span

	mu       sync.Mutex
	response *blocks.Response
	at, end  int64
	jumps    int
}

func (r *remoteFile) ReadAt(p []byte, off int64) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for n < len(p) && err == nil {
		if r.response == nil || r.at != off+int64(n) {
			if err = r.request(off+int64(n), int64(len(p)-n)); err != nil {
				break
			}
		}
		var more int
		more, err = io.ReadFull(r.response, p[n:n+int(min(int64(len(p)-n), r.end-r.at))])
		if n, r.at = n+more, r.at+int64(more); err == nil && r.at == r.end {
			_, err = io.Copy(io.Discard, r.response) // the end of the body may be an error
			r.hangUp()
		}
	}
	r.env.runner.Counters.Add(counter.RemoteInputBytes, int64(n))
	return n, err
}

func (r *remoteFile) request(off, length int64) (err error) {
	if r.response != nil {
		r.jumps++
		r.hangUp()
	}
	// Reading ahead is wasted on a reader that keeps jumping.
	if r.at, r.end = off, off+length; r.jumps < 2 {
		r.end = max(r.end, r.span.End)
	}
	f := r.span.File
	server := r.env.start.Job.Server
	if known, ok := r.env.servers.Load(f.Host); ok {
		server = known.(transport.Address)
	}
	r.response, err = r.env.client.Stretch(r.env.ctx, server, blocks.Stretch{Path: f.Path, Offset: off, Length: r.end - off})
	return err
}

func (r *remoteFile) hangUp() {
	if r.response != nil {
		_ = r.response.Close() // only read
		r.response = nil
	}
}

func (r *remoteFile) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hangUp()
	return nil
}
