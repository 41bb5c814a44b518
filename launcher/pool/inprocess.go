package pool

import (
	"path/filepath"

	"github.com/ringmr/ringmr/core/scratch"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/launcher/config"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
	nodehost "github.com/ringmr/ringmr/node/host"
	"github.com/ringmr/ringmr/node/worker"
)

// InProcess stands in for a pool with one container of one thread, which runs in this process. Dir is its scratch.
func InProcess(jobs []task.Job, dir string) (*wire.Link, error) {
	memory, err := nodehost.Memory()
	if err != nil {
		return nil, err
	}
	const id = 1
	ours, theirs := wire.Pair()
	container, inside := wire.Pair()
	here := wire.Host{Name: config.Localhost, Registered: wire.Registered{CPUs: 1, Memory: memory}}
	net := transport.Config{Host: here.Name}
	ours.Send(wire.Welcome{Net: net, Hosts: []wire.Host{here}})
	go func() {
		_ = worker.Serve(inside, jobs) // it has all that it needs
		ours.Send(wire.Close{Done: true})
	}()
	go func() {
		for m, err := container.Receive(); err == nil; m, err = container.Receive() {
			ours.Send(wire.Relay{Container: id, Message: m})
		}
	}()
	go func() {
		for m, err := ours.Receive(); err == nil; m, err = ours.Receive() {
			switch m := m.(type) {
			case wire.Open:
				container.Send(wire.Start{Container: id, CPUs: 1, Memory: memory, Job: m.Job, Net: net, Scratch: []scratch.Dir{{Path: dir}}, WorkDir: filepath.Join(dir, "work")})
				ours.Send(wire.Granted{Container: id, Version: 1, Host: here, CPUs: 1, Memory: memory})
			case wire.Relay:
				container.Send(m.Message)
			case wire.Close:
				container.Close()
			}
		}
	}()
	return theirs, nil
}
