package command

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/ringmr/ringmr/core/hadoop"
	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/core/simd"
)

// Wire is a way to put pairs on a pipe.
type Wire string

// All but Lines are Hadoop's, by its names.
const (
	// Lines changes no byte: a value is all of its line after the key, with the LF.
	Lines      Wire = ""
	Text       Wire = "text"
	KeyOnly    Wire = "keyonlytext"
	RawBytes   Wire = "rawbytes"
	TypedBytes Wire = "typedbytes"
)

// Protocol is a Wire with, for text, where a key ends.
type Protocol struct {
	Wire      Wire
	Separator string
	KeyFields int
}

// types is those of a key and its value.
type types struct{ key, value hadoop.Type }

// yields returns the types of the pairs that a program prints.
func (p Protocol) yields() types {
	switch p.Wire {
	case KeyOnly:
		return types{hadoop.Text, hadoop.Null}
	case RawBytes:
		return types{hadoop.Bytes, hadoop.Bytes}
	case TypedBytes:
		return types{hadoop.TypedBytes, hadoop.TypedBytes}
	}
	return types{hadoop.Text, hadoop.Text}
}

// appendText leaves bytes as they are, where TextOutputFormat would print hex.
func appendText(dst []byte, t hadoop.Type, content []byte) ([]byte, error) {
	if t == hadoop.Bytes {
		return append(dst, content...), nil
	}
	return t.AppendText(dst, content)
}

func appendRaw(dst []byte, t hadoop.Type, content []byte) []byte {
	if t == hadoop.Bytes || t == hadoop.TypedBytes {
		return t.AppendSerialized(dst, content)
	}
	start := len(dst)
	dst = t.AppendSerialized(append(dst, 0, 0, 0, 0), content)
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

// append appends a pair for a program to read.
func (p Protocol) append(dst []byte, t types, key, value []byte) (_ []byte, err error) {
	switch p.Wire {
	case Lines:
		return append(append(dst, key...), value...), nil
	case RawBytes:
		return appendRaw(appendRaw(dst, t.key, key), t.value, value), nil
	case TypedBytes:
		return t.value.AppendTyped(t.key.AppendTyped(dst, key), value), nil
	}
	if dst, err = appendText(dst, t.key, key); p.Wire == Text && err == nil {
		dst, err = appendText(append(dst, p.Separator...), t.value, value)
	}
	return append(dst, '\n'), err
}

// parser returns a function that emits the whole pairs in what a program has printed,
// and says how many bytes those took.
func (p Protocol) parser(emit func(key, value mr.View)) consumer {
	if p.Wire == RawBytes || p.Wire == TypedBytes {
		return func(data []byte, atEnd bool) (int, error) { return p.parseBinary(data, atEnd, emit) }
	}
	separator, positions := []byte(p.Separator), make([]uint32, scanSize+simd.PositionSlack)
	return func(data []byte, atEnd bool) (int, error) {
		used := 0
		if atEnd && len(data) > 0 && data[len(data)-1] != '\n' {
			data = append(data, '\n')
		}
		for scanned := 0; scanned < len(data); scanned += scanSize {
			for _, at := range positions[:newline.Positions(positions, data[scanned:min(scanned+scanSize, len(data))], 0)] {
				line := data[used : scanned+int(at)+1]
				if used += len(line); p.Wire == Lines {
					end := keyEnd(line[:len(line)-1], separator, p.KeyFields)
					emit(line[:end], line[end:])
				} else {
					p.parseText(line[:len(line)-1], separator, emit)
				}
			}
		}
		return used, nil
	}
}

const scanSize = 4 * mem.KiB

var newline = simd.NewSet("\n")

func (p Protocol) parseText(text, separator []byte, emit func(key, value mr.View)) {
	for line := range bytes.SplitSeq(bytes.TrimSuffix(text, []byte("\r")), []byte("\r")) {
		if end := keyEnd(line, separator, p.KeyFields); p.Wire == KeyOnly || end == len(line) {
			emit(line, nil)
		} else {
			emit(line[:end], line[end+len(separator):])
		}
	}
}

// keyEnd is where the last separator of the key is, or the line's end if it has too few.
func keyEnd(line, separator []byte, fields int) int {
	if len(separator) == 1 && fields <= 1 {
		return int(min(uint(bytes.IndexByte(line, separator[0])), uint(len(line))))
	}
	for at := 0; ; at += len(separator) {
		n := bytes.Index(line[at:], separator)
		if n < 0 {
			return len(line)
		}
		if at, fields = at+n, fields-1; fields <= 0 {
			return at
		}
	}
}

func (p Protocol) parseBinary(data []byte, atEnd bool, emit func(key, value mr.View)) (used int, err error) {
	cut := func(data []byte) (content, rest []byte) {
		start, end := 4, 4
		switch {
		case err != nil:
		case p.Wire == TypedBytes:
			start = 0
			end, err = hadoop.TypedSize(data)
		case len(data) >= 4:
			end += int(binary.BigEndian.Uint32(data))
		}
		if err == nil && end > len(data) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return nil, nil
		}
		return data[start:end], data[end:]
	}
	for used < len(data) && err == nil {
		key, rest := cut(data[used:])
		if value, rest := cut(rest); err == nil {
			emit(key, value)
			used = len(data) - len(rest)
		}
	}
	if err == io.ErrUnexpectedEOF && atEnd {
		return used, fmt.Errorf("its output ends in the middle of a pair of %s", p.Wire)
	} else if err == io.ErrUnexpectedEOF {
		return used, nil
	}
	return used, err
}
