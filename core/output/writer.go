package output

import (
	"unsafe"

	"github.com/ringmr/ringmr/core/mem"
)

// Writer appends to buffers that someone else provides.
type Writer struct {
	// Buffer is being filled.
	Buffer []byte
	// Swap takes a full buffer and returns one with room. It does not return on failure.
	Swap func(full []byte) []byte
}

// Put appends s.
func (w *Writer) Put(s string) {
	for len(s) > cap(w.Buffer)-len(w.Buffer) {
		n := copy(w.Buffer[len(w.Buffer):cap(w.Buffer)], s)
		w.Buffer, s = w.Swap(w.Buffer[:cap(w.Buffer)]), s[n:]
	}
	w.Buffer = append(w.Buffer, s...)
}

// Write appends p, and never returns an error.
func (w *Writer) Write(p []byte) (int, error) {
	w.Put(mem.String(p))
	return len(p), nil
}

// Spare returns an empty slice to append a record to, and then pass to Keep.
func (w *Writer) Spare() []byte { return w.Buffer[len(w.Buffer):] }

// Keep appends what was built on Spare, without a copy if it fitted there.
func (w *Writer) Keep(built []byte) {
	if spare := w.Spare(); cap(spare) > 0 && unsafe.SliceData(built) == unsafe.SliceData(spare) {
		w.Buffer = w.Buffer[:len(w.Buffer)+len(built)]
	} else {
		w.Put(mem.String(built))
	}
}
