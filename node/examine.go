package node

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/scratch"
	"github.com/ringmr/ringmr/net/blocks"
	"github.com/ringmr/ringmr/net/transport"
	"github.com/ringmr/ringmr/net/wire"
)

const (
	// probePath names noise that any daemon serves.
	probePath = "probe"
	probeSize = 32 * mem.MiB
	// probeTime is when a slow link has shown enough.
	probeTime = time.Second
)

func (d *daemon) examine(neighbour *transport.Address) (h wire.Health) {
	for _, dir := range d.scratch {
		h.Scratch = append(h.Scratch, dir.Path)
	}
	if h.Disk = probe(d.writeScratch); neighbour != nil {
		h.TCP = probe(func() (int64, time.Time, error) { return d.fetchNoise(transport.TCP, *neighbour) })
		h.UDP = probe(func() (int64, time.Time, error) { return d.fetchNoise(transport.QUIC, *neighbour) })
		h.Interface = transport.InterfaceTo(*neighbour)
	}
	var files, processes unix.Rlimit
	_, _ = unix.Getrlimit(unix.RLIMIT_NOFILE, &files), unix.Getrlimit(unix.RLIMIT_NPROC, &processes) // they fail only for a bad argument
	h.OpenFiles, h.Processes, h.Clock = files.Max, processes.Cur, time.Duration(time.Now().UnixNano())
	return h
}

func probe(move func() (bytes int64, since time.Time, err error)) wire.Probe {
	bytes, since, err := move()
	if err != nil {
		return wire.Probe{Problem: err.Error()}
	}
	return wire.Probe{Rate: float64(bytes) / time.Since(since).Seconds()}
}

func (d *daemon) writeScratch() (int64, time.Time, error) {
	file, err := scratch.Create(d.scratch[0].Path)
	if err != nil {
		return 0, time.Time{}, err
	}
	data, started := bytes.Repeat([]byte("ringmr"), probeSize/24), time.Now()
	n, err := file.Write(data)
	return int64(n), started, errors.Join(err, file.Sync(), file.Close())
}

func (d *daemon) fetchNoise(over string, from transport.Address) (n int64, started time.Time, err error) {
	net := d.config.Net
	net.Transport = over
	endpoint, err := transport.Listen(net, 4*mem.MiB, func(transport.Stream) {})
	if err != nil {
		return 0, started, err
	}
	defer endpoint.Close()
	if over == transport.QUIC {
		from.TCP = 0 // so that it has nothing to fall back on
	}
	ctx, cancel := context.WithTimeout(context.Background(), 4*probeTime)
	defer cancel()
	response, err := blocks.NewClient(endpoint).Stretch(ctx, from, blocks.Stretch{Path: probePath})
	if err != nil {
		return 0, started, err
	}
	defer response.Close()
	for started = time.Now(); n < probeSize && err == nil && time.Since(started) < probeTime; n += 64 * mem.KiB {
		_, err = io.CopyN(io.Discard, response, 64*mem.KiB)
	}
	return n, started, err
}
