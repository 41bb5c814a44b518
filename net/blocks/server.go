package blocks

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"math"

	"github.com/ringmr/ringmr/net/transport"
)

// Buckets names some buckets of map output.
type Buckets struct {
	Stage    int
	Batches  []int
	From, To int
}

// Stretch names bytes of an input file.
type Stretch struct {
	Path           string
	Offset, Length int64
}

// request has one of its first three fields set.
type request struct {
	Buckets *Buckets
	Stretch *Stretch
	Upload  string
	// LinkCost is the client's gauge.
	LinkCost float64
}

// Server answers the requests for which it has a function.
type Server struct {
	Buckets func(Buckets) (io.Reader, error)
	Stretch func(Stretch) (io.ReadCloser, error)
	// Upload creates the named output file, which is safe once it is closed.
	Upload func(name string) (io.WriteCloser, error)
}

// maxRequest has room for millions of batches.
const maxRequest = 16 << 20

var errNotServed = errors.New("that is not served here")

// Serve answers requests until the stream ends.
func (s Server) Serve(stream transport.Stream) {
	limited := &io.LimitedReader{R: stream}
	in := bufio.NewReader(limited)
	requests, out := gob.NewDecoder(in), &frameWriter{stream: stream}
	for {
		var r request
		limited.N = maxRequest
		if requests.Decode(&r) != nil {
			return // the client finds the stream closed
		}
		limited.N = math.MaxInt64
		leave := transport.InLine(stream)
		err := s.answer(r, in, out)
		if leave(); err != nil {
			return
		}
	}
}

func (s Server) answer(r request, in io.Reader, out *frameWriter) error {
	switch {
	case r.Buckets != nil && s.Buckets != nil:
		data, err := s.Buckets(*r.Buckets)
		if err != nil {
			return out.end(err)
		}
		return out.body(data, r.LinkCost)
	case r.Stretch != nil && s.Stretch != nil:
		data, err := s.Stretch(*r.Stretch)
		if err != nil {
			return out.end(err)
		}
		defer data.Close()
		return out.body(data, r.LinkCost)
	case r.Upload != "":
		body := &bodyReader{stream: in}
		failure := s.store(r.Upload, body)
		if _, err := io.Copy(io.Discard, body); !body.complete() {
			return err
		}
		return out.end(failure)
	}
	return out.end(errNotServed)
}

func (s Server) store(name string, body io.Reader) error {
	if s.Upload == nil {
		return errNotServed
	}
	file, err := s.Upload(name)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 4*maxFrame)
	if _, err = io.Copy(buffered, body); err == nil {
		err = buffered.Flush()
	}
	return errors.Join(err, file.Close())
}
