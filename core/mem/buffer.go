package mem

import (
	"fmt"
	"sync"

	"golang.org/x/sys/unix"
)

// Overdraft lets one thread of a container at a time go beyond its share of
// memory, to hold giant records.
type Overdraft struct {
	holder   sync.Mutex
	makeRoom func() error
}

// NewOverdraft returns an Overdraft that calls makeRoom before a loan.
func NewOverdraft(makeRoom func() error) *Overdraft {
	return &Overdraft{makeRoom: makeRoom}
}

// Buffer is mapped memory that can outgrow its share under an Overdraft.
type Buffer struct {
	// Bytes moves when the buffer grows.
	Bytes []byte
	// BeforeLoan, if set, runs before waiting for the Overdraft. The caller
	// waits there for whatever it must not wait for while holding it.
	BeforeLoan func()

	share     int
	overdraft *Overdraft
}

// NewBuffer returns an empty buffer that may freely grow to share bytes.
func NewBuffer(share int, overdraft *Overdraft) *Buffer {
	return &Buffer{share: share, overdraft: overdraft}
}

// Share is the size up to which Grow never waits.
func (b *Buffer) Share() int { return b.share }

// Grow makes Bytes at least size long and keeps its contents.
func (b *Buffer) Grow(size int) (err error) {
	if size <= len(b.Bytes) {
		return nil
	}
	borrow := size > b.share && len(b.Bytes) <= b.share
	if borrow {
		if b.BeforeLoan != nil {
			b.BeforeLoan()
		}
		if err := b.overdraft.makeRoom(); err != nil {
			return err
		}
		b.overdraft.holder.Lock()
	}
	var grown []byte
	if b.Bytes == nil {
		grown, err = Map(size)
	} else {
		grown, err = unix.Mremap(b.Bytes, size, unix.MREMAP_MAYMOVE)
	}
	if err != nil {
		if borrow {
			b.overdraft.holder.Unlock()
		}
		return fmt.Errorf("growing a buffer to %d bytes: %w", size, err)
	}
	b.Bytes = grown
	return nil
}

// Repay frees the buffer if it has outgrown its share.
func (b *Buffer) Repay() {
	if len(b.Bytes) > b.share {
		b.Free()
	}
}

// Free empties the buffer, which can grow again afterwards.
func (b *Buffer) Free() {
	borrowed := len(b.Bytes) > b.share
	Unmap(b.Bytes)
	b.Bytes = nil
	if borrowed {
		b.overdraft.holder.Unlock()
	}
}
