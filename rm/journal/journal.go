// Package journal records what a job has done, so that a later run can go on from there.
//
// The file is the line "ringmr journal 1" and then frames. Integers are little-endian.
//
//	+--------+-----------+--------------------------------+
//	| size 8 | CRC-32C 4 | size bytes: a gob of []Entry   |
//	+--------+-----------+--------------------------------+
//
// The checksum covers the gob. Any prefix of the entries describes a state that is safe to
// go on from, so reading stops at the first frame that is torn or corrupt.
package journal

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"sync"
	"time"
)

const (
	versionLine = "ringmr journal %d\n"
	// version is that of the format above, which every later release must read.
	version     = 1
	frameHeader = 12
	// flushPeriod is the most work that kill -9 loses beyond what is unsaved.
	flushPeriod = 200 * time.Millisecond
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Read returns the past that the file at path holds. If there is none, it is empty.
func Read(path string) (*Past, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	past, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return past, nil
}

func parse(data []byte) (*Past, error) {
	past, found := &Past{Stages: map[int]*Stage{}}, 0
	line, data, _ := bytes.Cut(data, []byte("\n"))
	if _, err := fmt.Sscanf(string(line)+"\n", versionLine, &found); err == nil && found > version {
		return nil, fmt.Errorf("a later release of ringmr wrote this journal, in version %d", found)
	}
	for found == version && len(data) >= frameHeader {
		size, sum, rest := binary.LittleEndian.Uint64(data), binary.LittleEndian.Uint32(data[8:]), data[frameHeader:]
		var entries []Entry
		if size > uint64(len(rest)) || crc32.Checksum(rest[:size], castagnoli) != sum || gob.NewDecoder(bytes.NewReader(rest[:size])).Decode(&entries) != nil {
			break
		}
		for _, e := range entries {
			past.Apply(e)
		}
		data = rest[size:]
	}
	return past, nil
}

func frame(entries []Entry) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, frameHeader))
	err := gob.NewEncoder(buffer).Encode(entries)
	data := buffer.Bytes()
	binary.LittleEndian.PutUint64(data, uint64(len(data)-frameHeader))
	binary.LittleEndian.PutUint32(data[8:], crc32.Checksum(data[frameHeader:], castagnoli))
	return data, err
}

// Writer adds to a journal in the background. It writes nothing until there is work to keep,
// so a short job never waits for it.
type Writer struct {
	writing sync.Mutex
	file    *os.File

	mu      sync.Mutex
	pending []Entry
	timer   *time.Timer
	err     error
}

// Create starts a journal that holds past, in place of the one at path. A process that
// still has the old one open cannot add to it.
func Create(path string, past *Past) (_ *Writer, err error) {
	w := &Writer{pending: past.entries()}
	if w.file, err = os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
		return nil, err
	}
	if _, err = fmt.Fprintf(w.file, versionLine, version); err == nil {
		err = w.flush(len(past.Stages) > 0)
	}
	if err == nil {
		err = os.Rename(w.file.Name(), path)
	}
	if err != nil {
		return nil, errors.Join(err, w.file.Close())
	}
	return w, nil
}

// Add queues an entry, which must not be changed afterwards. It returns the first error so far.
func (w *Writer) Add(e Entry, worthKeeping bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pending = append(w.pending, e); worthKeeping && w.timer == nil {
		w.timer = time.AfterFunc(flushPeriod, func() { _ = w.Flush() }) // the error stays
	}
	return w.err
}

// Flush puts all entries on disk.
func (w *Writer) Flush() error { return w.flush(true) }

func (w *Writer) flush(sync bool) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	w.mu.Lock()
	entries, err := w.pending, w.err
	w.pending, w.timer = nil, nil
	w.mu.Unlock()
	if len(entries) == 0 || err != nil {
		return err
	}
	data, err := frame(entries)
	if err == nil {
		_, err = w.file.Write(data)
	}
	if err == nil && sync {
		err = w.file.Sync()
	}
	if err != nil {
		err = fmt.Errorf("writing the journal: %w", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.err = cmp.Or(w.err, err)
	return err
}

// Close drops what has not been flushed.
func (w *Writer) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.err = os.ErrClosed
	_ = w.file.Close() // all that counts has been synced
}
