package worker

import (
	"context"
	"io"
	"slices"

	"github.com/ringmr/ringmr/core/counter"
	"github.com/ringmr/ringmr/net/blocks"
	"github.com/ringmr/ringmr/net/ring"
	"github.com/ringmr/ringmr/net/wire"
)

func (e *env) Fetch(ctx context.Context, stage, from, to int, hosts []string) io.ReadCloser {
	e.mu.Lock()
	holders := e.holds[stage].Ring
	e.mu.Unlock()
	// A container that came after the stage has no rank of its own.
	rank := max(slices.IndexFunc(holders, func(h wire.Holder) bool { return h.Container == e.start.Container }), 0)
	return ring.Fetch(ctx, rank, len(holders), func(source int) ring.Request {
		h := holders[source]
		if len(h.Batches) == 0 || len(hosts) > 0 && !slices.Contains(hosts, h.Host) {
			return ring.Request{}
		}
		return ring.Request{Local: h.Container == e.start.Container, Open: func(ctx context.Context) (_ io.ReadCloser, err error) {
			f := &fetched{source: h.Container, counters: &e.runner.Counters, host: h.Host}
			if len(holders) <= wire.MaxMatrix {
				f.byHost = &e.fetchedFrom
			}
			if h.Container == e.start.Container {
				f.data, err = e.runner.Store.Open(stage, h.Batches, from, to)
			} else {
				f.response, err = e.client.Buckets(ctx, h.Address, blocks.Buckets{Stage: stage, Batches: h.Batches, From: from, To: to})
				f.data = f.response
			}
			return f, f.blame(err)
		}}
	})
}

// fetchError is not the fault of the task that meets it.
type fetchError struct {
	error
	source int
}

// fetched is output from one container.
type fetched struct {
	source   int
	data     io.Reader
	response *blocks.Response // nil for this container's own
	counters *counter.Shared

	host   string
	read   int64
	byHost *counter.Shared // nil in a large cluster
}

func (f *fetched) blame(err error) error {
	if err == nil || err == io.EOF {
		return err
	}
	return fetchError{err, f.source}
}

func (f *fetched) Read(p []byte) (int, error) {
	n, err := f.data.Read(p)
	f.read += int64(n)
	return n, f.blame(err)
}

func (f *fetched) Close() error {
	if f.byHost != nil {
		f.byHost.Add(f.host, f.read)
	}
	if f.response == nil {
		return nil
	}
	plain, wire := f.response.Received()
	f.counters.Add(counter.FetchedBytes, plain)
	f.counters.Add(counter.WireBytes, wire)
	f.counters.Add(counter.NetworkWait, f.response.Waited().Microseconds())
	return f.response.Close()
}
