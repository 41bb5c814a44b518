// Package ring schedules all-to-all fetches. At step s, rank r reads from rank
// r+s, so while all ranks keep pace each is the source of only a few others.
package ring

import (
	"context"
	"io"
)

// Ahead is how many steps are requested at a time. The transport's windows hold
// their data until it is read, and push back on the senders when full.
const Ahead = 3

// Source is the rank that rank reads from at the given step, among size ranks.
func Source(rank, step, size int) int { return (rank + step) % size }

// Request says how to get a source's data.
type Request struct {
	// Open is nil if the source has none. Reading the data ends when ctx does.
	Open func(ctx context.Context) (io.ReadCloser, error)
	// Local means that Open never waits.
	Local bool
}

type opened struct {
	data io.ReadCloser
	err  error
}

type reader struct {
	ctx        context.Context
	cancel     context.CancelFunc
	request    func(source int) Request
	rank, size int
	started    int
	waiting    []chan opened
	current    io.ReadCloser
}

// Fetch returns the data of all size ranks, one after another, starting with rank's own.
func Fetch(ctx context.Context, rank, size int, request func(source int) Request) io.ReadCloser {
	r := &reader{request: request, rank: rank, size: size}
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.startSteps()
	return r
}

func (r *reader) startSteps() {
	for ; r.started < r.size && len(r.waiting) < Ahead; r.started++ {
		request := r.request(Source(r.rank, r.started, r.size))
		if request.Open == nil {
			continue
		}
		result := make(chan opened, 1)
		r.waiting = append(r.waiting, result)
		open := func() {
			data, err := request.Open(r.ctx)
			result <- opened{data, err}
		}
		if request.Local {
			open()
		} else {
			go open()
		}
	}
}

func (r *reader) Read(p []byte) (int, error) {
	for {
		if r.current == nil {
			if len(r.waiting) == 0 {
				return 0, io.EOF
			}
			next := <-r.waiting[0]
			if r.waiting = r.waiting[1:]; next.err != nil {
				return 0, next.err
			}
			r.current = next.data
		}
		n, err := r.current.Read(p)
		if err != io.EOF {
			return n, err
		}
		err = r.current.Close()
		r.current = nil
		if r.startSteps(); n > 0 || err != nil {
			return n, err
		}
	}
}

// Close abandons what has not been read.
func (r *reader) Close() error {
	r.cancel()
	if r.current != nil {
		_ = r.current.Close()
	}
	for _, result := range r.waiting {
		if next := <-result; next.err == nil {
			_ = next.data.Close()
		}
	}
	r.current, r.waiting = nil, nil
	return nil
}
