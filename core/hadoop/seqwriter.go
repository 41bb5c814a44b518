package hadoop

import (
	"bytes"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/ringmr/ringmr/core/compression"
)

// These are Hadoop's defaults.
const (
	syncInterval = 100 << 10
	blockSize    = 1_000_000
)

// SequenceWriter writes a SequenceFile of version 6.
type SequenceWriter struct {
	header    SequenceHeader
	dst       io.Writer
	name      string
	packer    compression.Writer
	packed    bytes.Buffer
	out       []byte
	sinceMark int
	count     int64
	sections  [4][]byte
}

// NewSequenceWriter needs the header's types, Codec and Blocks. The sync mark is a
// hash of name and the first record, so that the same job writes the same bytes.
func NewSequenceWriter(dst io.Writer, name string, header SequenceHeader) *SequenceWriter {
	w := &SequenceWriter{header: header, dst: dst, name: name}
	if header.Codec == nil {
		w.header.Blocks = false
	} else {
		w.packer = header.Codec.NewWriter()
	}
	return w
}

func (w *SequenceWriter) start(key, value []byte) {
	h := &w.header
	sync := xxh3.Hash128(slices.Concat([]byte(w.name), key, value)).Bytes()
	h.Mark = syncEscape + string(sync[:])
	w.out = Text.AppendSerialized(Text.AppendSerialized([]byte(sequenceMagic+"\x06"), []byte(h.Key)), []byte(h.Value))
	switch {
	case h.Codec == nil:
		w.out = append(w.out, 0, 0)
	case h.Blocks:
		w.out = Text.AppendSerialized(append(w.out, 1, 1), []byte(compression.ClassPackage+h.Codec.Class))
	default:
		w.out = Text.AppendSerialized(append(w.out, 1, 0), []byte(compression.ClassPackage+h.Codec.Class))
	}
	w.out = append(be.AppendUint32(w.out, 0), sync[:]...)
}

// Write takes the content of a key and of its value.
func (w *SequenceWriter) Write(key, value []byte) error {
	h, s := &w.header, &w.sections
	if h.Mark == "" {
		w.start(key, value)
	}
	keys, values := len(s[1]), len(s[3])
	s[1], s[3] = h.Key.AppendSerialized(s[1], key), h.Value.AppendSerialized(s[3], value)
	if h.Blocks {
		s[0], s[2] = AppendVInt(s[0], int64(len(s[1])-keys)), AppendVInt(s[2], int64(len(s[3])-values))
		if w.count++; len(s[0])+len(s[1])+len(s[3]) < blockSize {
			return nil
		}
		return w.Close()
	}
	if w.sinceMark >= syncInterval {
		w.out, w.sinceMark = append(w.out, h.Mark...), 0
	}
	key, value = s[1], w.pack(s[3])
	w.out = be.AppendUint32(be.AppendUint32(w.out, uint32(len(key)+len(value))), uint32(len(key)))
	w.out = append(append(w.out, key...), value...)
	s[1], s[3], w.sinceMark = s[1][:0], s[3][:0], w.sinceMark+len(w.out)
	return w.flush()
}

func (w *SequenceWriter) pack(plain []byte) []byte {
	if w.packer == nil {
		return plain
	}
	w.packed.Reset()
	w.packer.Reset(&w.packed)
	_, _ = w.packer.Write(plain) // to memory
	_ = w.packer.Close()
	return w.packed.Bytes()
}

// Close writes what is held back.
func (w *SequenceWriter) Close() error {
	if w.header.Mark == "" {
		w.start(nil, nil)
	}
	if w.count > 0 {
		w.out, w.count = AppendVInt(append(w.out, w.header.Mark...), w.count), 0
		for i, section := range w.sections {
			w.out, w.sections[i] = Text.AppendSerialized(w.out, w.pack(section)), section[:0]
		}
	}
	return w.flush()
}

func (w *SequenceWriter) flush() error {
	_, err := w.dst.Write(w.out)
	w.out = w.out[:0]
	return err
}
