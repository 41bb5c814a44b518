package worker

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/ringmr/ringmr/net/blocks"
	"github.com/ringmr/ringmr/net/wire"
)

const (
	holdPath = "hold %d %d"
	// holdPatience is how long a container waits for another to pass a Hold on.
	holdPatience = 5 * time.Second
)

// serveHold waits for the Hold that a peer asks for.
func (e *env) serveHold(stage, id int) (io.ReadCloser, error) {
	for impatient := time.After(holdPatience); ; {
		e.mu.Lock()
		hold, changed := e.holds[stage], e.held
		e.mu.Unlock()
		if hold.ID == id {
			var encoded bytes.Buffer
			return io.NopCloser(&encoded), gob.NewEncoder(&encoded).Encode(hold)
		}
		select {
		case <-changed:
		case <-impatient:
			return nil, errors.New("it has not been heard here")
		}
	}
}

func (e *env) serveStretch(s blocks.Stretch) (io.ReadCloser, error) {
	var stage, id int
	if _, err := fmt.Sscanf(s.Path, holdPath, &stage, &id); err == nil {
		return e.serveHold(stage, id)
	}
	return e.shards.open(s)
}

// completeHold fetches a Hold from its peer or else asks the master. It returns the messages that came meanwhile.
func (e *env) completeHold(m wire.Hold) (whole wire.Hold, later []wire.Message) {
	ctx, cancel := context.WithTimeout(e.ctx, holdPatience)
	defer cancel()
	response, err := e.client.Stretch(ctx, *m.From, blocks.Stretch{Path: fmt.Sprintf(holdPath, m.Stage, m.ID)})
	if err == nil {
		defer response.Close()
		if gob.NewDecoder(response).Decode(&whole) == nil {
			return whole, nil
		}
	}
	for e.link.Send(wire.Unheard{Stage: m.Stage}); ; {
		next, err := e.link.Receive()
		if answer, _ := next.(wire.Hold); answer.Answer || err != nil {
			return answer, later
		}
		later = append(later, next)
	}
}
