package pool

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/launcher/ssh"
	"github.com/ringmr/ringmr/net/wire"
)

// way gets daemons running on other hosts.
type way interface {
	// reach sets a host's link.
	reach(ctx context.Context, h *host, settings config.Host) error
	// reached follows each reach, with nil if no daemon came of it.
	reached(h *host)
}

func (p *Pool) wayTo(ctx context.Context, hosts []string) (_ way, finish func()) {
	if p.Starter != nil && len(hosts) > 0 {
		w := p.launch(ctx, hosts)
		return w, w.finish
	}
	t := &tree{pool: p, direct: map[string]bool{}, parents: make(chan *host, loginsPerParent*len(hosts)), barren: make(chan struct{})}
	for _, name := range hosts[:min(len(hosts), p.FanOut)] {
		t.direct[name] = true
	}
	return t, func() {}
}

const (
	loginsPerParent = 8
	// maxRefusals is how many logins from host to host may fail, with none that has worked, before no more are tried.
	maxRefusals = 3
)

// tree logs in to the first hosts, and has every daemon log in to more. So the copying of the program fans out
// too. Those daemons call the pool, and do not depend on their parents. Where hosts cannot log in to one another, all is done from here.
type tree struct {
	pool    *Pool
	direct  map[string]bool
	parents chan *host
	// barren is closed once no parent is to be waited for.
	barren chan struct{}

	mu                        sync.Mutex
	failed, refusals, spawned int
}

func (t *tree) reach(ctx context.Context, h *host, settings config.Host) (err error) {
	if !t.direct[h.Name] {
		select {
		case parent := <-t.parents:
			h.link = t.spawn(ctx, parent, settings)
			t.note(func() bool {
				if h.link != nil {
					t.spawned++
				} else {
					t.refusals++
				}
				return t.refusals >= maxRefusals && t.spawned == 0
			})
			if t.parents <- parent; h.link != nil {
				return nil
			}
		case <-t.barren:
		case <-ctx.Done():
		}
	}
	if h.session, err = ssh.Start(ctx, h.Name, settings.SSH); err == nil {
		h.link = h.session.Link
	}
	return err
}

func (t *tree) note(isBarren func() bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	select {
	case <-t.barren:
	default:
		if isBarren() {
			close(t.barren)
		}
	}
}

func (t *tree) reached(h *host) {
	if h == nil {
		t.note(func() bool { t.failed++; return t.failed >= len(t.direct) && len(t.parents) == 0 })
		return
	}
	for range loginsPerParent {
		t.parents <- h
	}
}

// spawn returns nil if the parent cannot start the host's daemon.
func (t *tree) spawn(ctx context.Context, parent *host, h config.Host) *wire.Link {
	ticket, err := t.pool.ticket(h.Name)
	select {
	case <-t.barren:
		return nil
	default:
	}
	if err != nil {
		return nil
	}
	arrives, giveUp := t.pool.lobby.expect(h.Name)
	defer giveUp()
	answer := make(chan wire.Spawned, 1)
	parent.spawns.Store(h.Name, answer)
	parent.link.Send(wire.Spawn{Host: h.Name, User: h.SSH.User, Port: h.SSH.Port, Options: h.SSH.Options, Timeout: h.SSH.Timeout, Ticket: ticket})
	for impatient := time.After(h.SSH.Patience() + wire.Lease); ; {
		select {
		case link := <-arrives:
			return link
		case spawned := <-answer:
			if spawned.Error != "" {
				return nil
			}
		case <-impatient:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// Spawn is the parent's side.
func Spawn(m wire.Spawn) error {
	session, err := ssh.Start(context.Background(), m.Host, ssh.Settings{User: m.User, Port: m.Port, Options: m.Options, Timeout: m.Timeout})
	if err != nil {
		return err
	}
	session.Link.Send(m.Ticket)
	answer, err := session.Link.Receive()
	session.Link.Close()
	go session.Outlast()
	if spawned, _ := answer.(wire.Spawned); spawned.Error != "" {
		return errors.New(spawned.Error)
	}
	return err
}
