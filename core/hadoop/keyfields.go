package hadoop

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/ringmr/ringmr/core/codec"
	"github.com/ringmr/ringmr/core/lazy"
	"github.com/ringmr/ringmr/core/mem"
)

// KeyFields is some ranges of a key, as the -k options of sort give them.
type KeyFields struct {
	Separator string
	Ranges    []Range
	// StrictNumbers refuses what is not a number, and knows exponents. Hadoop reads
	// digits as far as they go, and takes the rest for zero.
	StrictNumbers bool
}

// Range counts fields and bytes from 1. A zero at the end means all the rest.
type Range struct {
	StartField, StartByte, EndField, EndByte int
	Numeric, Reverse                         bool
}

var keyOption = lazy.Regexp(`^(\d{1,9})(?:\.(\d{1,9}))?([nr]*)(?:,(\d{1,9})(?:\.(\d{1,9}))?([nr]*))?$`)

// ParseKeyOptions reads the options of KeyFieldBasedComparator and KeyFieldBasedPartitioner.
func ParseKeyOptions(options string) (ranges []Range, err error) {
	words, global := strings.Fields(options), ""
	for i := 0; i < len(words); i++ {
		spec, isKey := strings.CutPrefix(words[i], "-k")
		if words[i] == "-n" || words[i] == "-r" || words[i] == "-nr" {
			global += words[i]
		} else if isKey && spec == "" && i+1 < len(words) {
			spec, i = words[i+1], i+1
		}
		if !isKey || spec == "" {
			continue
		}
		parts := keyOption().FindStringSubmatch(spec)
		if parts == nil {
			return nil, fmt.Errorf("-k%s is not of the form -kF[.C][nr][,F[.C][nr]]", spec)
		}
		number := func(i int, otherwise string) int { n, _ := strconv.Atoi(cmp.Or(parts[i], otherwise)); return n }
		flags := parts[3] + parts[6]
		r := Range{number(1, ""), number(2, "1"), number(4, ""), number(5, ""), strings.Contains(flags, "n"), strings.Contains(flags, "r")}
		if ranges = append(ranges, r); r.StartField == 0 || r.StartByte == 0 {
			return nil, fmt.Errorf("-k%s counts from 0, not from 1", spec)
		}
	}
	if len(ranges) == 0 && len(words) > 0 {
		ranges = []Range{{StartField: 1, StartByte: 1}}
	}
	for i := range ranges {
		if r := &ranges[i]; !r.Numeric && !r.Reverse {
			r.Numeric, r.Reverse = strings.Contains(global, "n"), strings.Contains(global, "r")
		}
	}
	return ranges, nil
}

// field returns where a field starts and ends, or -1 if the key has too few.
func (k KeyFields) field(key []byte, number int) (start, end int) {
	for separator := mem.Bytes(k.Separator); ; number-- {
		n := bytes.Index(key[start:], separator)
		switch {
		case n >= 0 && number == 1:
			return start, start + n
		case n >= 0:
			start += n + len(separator)
		case number == 1:
			return start, len(key)
		default:
			return -1, -1
		}
	}
}

// Cut returns a range of a key, unless it starts beyond the key's end.
func (k KeyFields) Cut(key []byte, r Range) ([]byte, bool) {
	start, _ := k.field(key, r.StartField)
	if start < 0 || start+r.StartByte > len(key) {
		return nil, false
	}
	start += r.StartByte - 1
	end := len(key)
	if r.EndField > 0 {
		if from, to := k.field(key, r.EndField); from >= 0 && r.EndByte == 0 {
			end = to
		} else if from >= 0 {
			end = min(from+r.EndByte, end)
		}
	}
	return key[start:max(start, end)], true
}

// AppendOrder appends bytes that sort as the key should.
func (k KeyFields) AppendOrder(dst, key []byte) (_ []byte, err error) {
	for _, r := range k.Ranges {
		start := len(dst)
		switch text, present := k.Cut(key, r); {
		case !present || k.StrictNumbers && len(text) == 0:
			dst = append(dst, 0)
		case r.Numeric:
			if dst, err = appendNumber(dst, text, k.StrictNumbers); err != nil {
				return nil, err
			}
		default:
			dst = codec.AppendOrderedText(append(dst, 1), mem.String(text))
		}
		if r.Reverse {
			codec.Flip(dst[start:])
		}
	}
	return dst, nil
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' < 10 {
		n++
	}
	return text[:n], text[n:]
}

// appendNumber keeps the order of decimals of any length: a sign, where the point is, and the digits.
func appendNumber(dst, text []byte, strict bool) ([]byte, error) {
	const negative, zero, positive = 1, 2, 3
	rest := text
	if strict {
		rest = bytes.TrimPrefix(bytes.TrimSpace(rest), []byte("+"))
	}
	rest, minus := bytes.CutPrefix(rest, []byte("-"))
	whole, rest := cutDigits(rest)
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
	}
	var exponent int64
	if strict {
		err := error(nil)
		if len(rest) > 1 && rest[0]|0x20 == 'e' {
			exponent, err = strconv.ParseInt(string(rest[1:]), 10, 24)
			rest = nil
		} else if len(whole)+len(fraction) == 0 && bytes.EqualFold(rest, []byte("inf")) {
			whole, exponent, rest = []byte("1"), 1<<30, nil
		}
		if err != nil || len(rest) > 0 || len(whole)+len(fraction) == 0 {
			return nil, fmt.Errorf("the key field %.100q is not a number", text)
		}
	}
	whole = bytes.TrimLeft(whole, "0")
	if exponent += int64(len(whole)); len(whole) == 0 {
		significant := bytes.TrimLeft(fraction, "0")
		fraction, exponent = significant, exponent-int64(len(fraction)-len(significant))
	}
	if fraction = bytes.TrimRight(fraction, "0"); len(fraction) == 0 {
		whole = bytes.TrimRight(whole, "0")
	}
	if len(whole)+len(fraction) == 0 {
		return append(dst, zero), nil
	}
	start := len(dst)
	dst = be.AppendUint32(append(dst, positive), uint32(exponent)^1<<31)
	if dst = append(append(append(dst, whole...), fraction...), 0); minus {
		codec.Flip(dst[start:])
		dst[start] = negative
	}
	return dst, nil
}
