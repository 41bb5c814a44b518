package output

import (
	"sync"

	"github.com/ringmr/ringmr/core/mem"
)

// Buffers lends page-aligned memory to a container's streams. Many may be queued, so that
// threads go on while a disk does nothing but sync, and the disk while they sort.
type Buffers struct {
	size int
	// queued has a token for each buffer that waits to be written.
	queued chan struct{}

	mu   sync.Mutex
	free [][]byte // the last is the warmest
	used bool
}

// NewBuffers makes those of about the given size, of which so many may be queued.
func NewBuffers(size, queued int) *Buffers {
	return &Buffers{size: max(size&^(alignment-1), alignment), queued: make(chan struct{}, max(queued, 1))}
}

func (b *Buffers) take() ([]byte, error) {
	b.mu.Lock()
	if last := len(b.free) - 1; last >= 0 {
		defer b.mu.Unlock()
		buffer := b.free[last]
		b.free = b.free[:last]
		return buffer, nil
	}
	create := mem.Map
	if !b.used {
		create, b.used = mem.MapModestly, true
	}
	b.mu.Unlock()
	buffer, err := create(b.size)
	return buffer[:0], err
}

func (b *Buffers) give(buffer []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.free = append(b.free, buffer[:0])
}

// Trim frees those that are not in use.
func (b *Buffers) Trim() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, buffer := range b.free {
		mem.Unmap(buffer)
	}
	b.free = nil
}
