package worker

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"sync"

	"github.com/ringmr/ringmr/core/commit"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/net/blocks"
	"github.com/ringmr/ringmr/net/parity"
	"github.com/ringmr/ringmr/net/wire"
)

// copier makes copies of sealed batches, and reads them back.
type copier struct {
	*env
	coding chan struct{}

	// All of a stage's saved batches go to one file, so that files grow with hosts.
	saving sync.Mutex
	stage  int
	end    wire.Copy
}

func (c *copier) protect(ctx context.Context, m wire.Protect) {
	write := c.save
	if len(m.Peers) > 0 {
		write = c.code
	}
	made, err := write(ctx, m)
	answer := wire.Protected{ID: m.ID, Copy: made}
	if err != nil {
		answer.Error = err.Error()
	}
	c.link.Send(answer)
}

// copyTo returns the size of the copy.
func (c *copier) copyTo(ctx context.Context, dst io.Writer, m wire.Protect) (int64, error) {
	counted := &countedWriter{ctx: ctx, dst: dst}
	buffered := bufio.NewWriterSize(counted, 256*mem.KiB)
	err := errors.Join(c.runner.Store.Copy(buffered, m.Stage, m.Batch, m.Digest), buffered.Flush())
	return counted.size, err
}

type countedWriter struct {
	ctx  context.Context
	dst  io.Writer
	size int64
}

func (w *countedWriter) Write(p []byte) (int, error) {
	if w.size += int64(len(p)); w.ctx.Err() != nil {
		return 0, context.Cause(w.ctx)
	}
	return w.dst.Write(p)
}

func (c *copier) save(ctx context.Context, m wire.Protect) (wire.Copy, error) {
	c.saving.Lock()
	defer c.saving.Unlock()
	made := c.end
	if c.stage != m.Stage {
		made = wire.Copy{Name: path.Join(commit.SavedDir, fmt.Sprint(c.start.Job.Settings.Run, ".", m.ID))}
	}
	c.stage = 0 // after a failure, the file's end is unknown
	file, err := c.create(ctx, made.Name)
	if err != nil {
		return made, err
	}
	made.Size, err = c.copyTo(ctx, file, m)
	if err = errors.Join(err, file.Close()); err == nil {
		c.stage, c.end = m.Stage, wire.Copy{Name: made.Name, Offset: made.Offset + made.Size}
	}
	return made, err
}

func (c *copier) code(ctx context.Context, m wire.Protect) (made wire.Copy, err error) {
	c.coding <- struct{}{}
	defer func() { <-c.coding }()
	made.Name = shardName(m.Stage, m.ID)
	var shards []io.Writer
	for _, peer := range m.Peers {
		shard, openErr := c.client.Upload(ctx, peer, made.Name)
		if openErr != nil {
			return made, openErr
		}
		defer func() { err = cmp.Or(err, shard.Close()) }()
		shards = append(shards, shard)
	}
	coder, err := parity.NewWriter(m.Code, shards)
	if err != nil {
		return made, err
	}
	made.Size, err = c.copyTo(ctx, coder, m)
	return made, cmp.Or(err, coder.Flush())
}

func (c *copier) restore(ctx context.Context, m wire.Restore) (task.Batch, error) {
	src, err := c.open(ctx, m)
	if err != nil {
		return task.Batch{}, err
	}
	defer src.Close()
	return c.runner.Restore(m.Slot, src, m.Stage, m.Batch, m.Buckets, m.Digest)
}

func (c *copier) open(ctx context.Context, m wire.Restore) (io.ReadCloser, error) {
	job, from := c.start.Job, m.Copy
	switch {
	case len(m.Peers) > 0:
		return parity.NewReader(m.Code, from.Size, func(shard int, offset int64) (io.ReadCloser, error) {
			if m.Peers[shard].Host == "" {
				return nil, errors.New("its host is lost")
			}
			return c.client.Stretch(ctx, m.Peers[shard], blocks.Stretch{Path: from.Name, Offset: offset, Length: m.Code.ShardSize(from.Size) - offset})
		})
	case c.seesOutput:
		return commit.RunDir(job.Run).OpenSaved(from.Name, from.Offset, from.Size)
	}
	return c.client.Stretch(ctx, job.Server, blocks.Stretch{Path: from.Name, Offset: from.Offset, Length: from.Size})
}
