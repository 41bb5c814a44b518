package launcher

import (
	"errors"
	"fmt"
	"os"
	"os/signal"

	"github.com/ringmr/ringmr/core/proc"
	"github.com/ringmr/ringmr/launcher/pool"
	"github.com/ringmr/ringmr/launcher/ssh"
	"github.com/ringmr/ringmr/net/wire"
	"github.com/ringmr/ringmr/node"
)

func serveLogin(stdout *os.File) error {
	if _, err := fmt.Fprintf(stdout, "\n%s\n", ssh.Ready); err != nil {
		return err
	}
	login := wire.NewLink(os.Stdin, stdout, true)
	err := serveDaemon(login)
	redirected, ok := errors.AsType[node.Redirected](err)
	if !ok {
		return err
	}
	link, err := pool.Call(redirected.Ticket)
	if err != nil {
		login.Send(wire.Spawned{Error: err.Error()})
		login.Flush()
		return err
	}
	login.Send(wire.Spawned{})
	login.Close()
	return serveDaemon(link)
}

func serveAllocation(ticketPath, name string) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, proc.Warnings...)
	ticket, err := pool.ReadTicket(ticketPath)
	if err != nil {
		return err
	}
	ticket.Host = name
	link, err := pool.Call(ticket)
	if err != nil {
		return err
	}
	go func() {
		for s := range signals {
			link.Send(warning(s))
		}
	}()
	return serveDaemon(link)
}

func serveDaemon(link *wire.Link) error {
	err := node.Serve(link, pool.Spawn)
	if _, redirected := errors.AsType[node.Redirected](err); redirected {
		return err
	}
	if link.Flush(); errors.Is(err, wire.ErrSilent) {
		return fmt.Errorf("the daemon gave up on a launcher that was suspended or cut off: %w", err)
	}
	return nil
}
