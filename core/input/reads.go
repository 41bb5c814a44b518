package input

import (
	"bytes"
	"fmt"
)

// scanReads cuts before each line that starts a FASTA or FASTQ record.
//
// In FASTQ that is a line that starts with @ when the second after it starts with +.
// A quality line may start with @ too, but the second after it holds bases.
func (r *Reader) scanReads(limit int) {
	block, first := r.Block, byte('>')
	if r.Head.Kind == FASTQ {
		first = '@'
	}
	if limit == len(block) && !r.atEnd() {
		limit = max(limit-1, r.scanned) // the byte after a line's end decides
	}
	for _, at := range r.positions[:lineEnds.Positions(r.positions, block[r.scanned:limit], uint32(r.scanned))] {
		next := int(at) + 1
		if next == len(block) || block[next] != first {
			continue
		}
		if first == '@' {
			_, rest := cutLine(block[next:])
			if _, rest = cutLine(rest); len(rest) == 0 && !r.atEnd() {
				r.scanned = int(at)
				return
			} else if len(rest) == 0 || rest[0] != '+' {
				continue
			}
		}
		r.Records, r.start = append(r.Records, Bounds{uint32(r.start), uint32(next)}), next
	}
	r.scanned = limit
}

func cutLine(text []byte) (line, rest []byte) {
	// Searching a little at a time keeps a file with one kind of line end from being searched to its end for the other.
	const step = 256
	for from := 0; from < len(text); from += step {
		window := text[from:min(from+step, len(text))]
		if lf := bytes.IndexByte(window, '\n'); lf >= 0 {
			window = window[:lf+1]
		}
		end := bytes.IndexByte(window, '\r')
		if end < 0 && window[len(window)-1] == '\n' {
			end = len(window) - 1
		}
		if end >= 0 {
			return text[:from+end], text[afterLineEnd(text, from+end):]
		}
	}
	return text, nil
}

// cutFASTQ returns a record's four lines, or what is wrong with it and where.
func cutFASTQ(record []byte) (lines [4][]byte, at int, err error) {
	rest := record
	for i := range lines {
		lines[i], rest = cutLine(rest)
	}
	switch {
	case !bytes.HasPrefix(lines[0], []byte("@")) || !bytes.HasPrefix(lines[2], []byte("+")):
		err = fmt.Errorf("want a FASTQ record of four lines (@name, bases, +, qualities), not %.60q", record)
	case len(lines[1]) != len(lines[3]):
		err = fmt.Errorf("a FASTQ record has %d bases but %d qualities", len(lines[1]), len(lines[3]))
	case !isBlank(rest, 0):
		at, err = len(record)-len(rest), fmt.Errorf("want a FASTQ record of four lines (@name, bases, +, qualities), not %.60q", rest)
	}
	return lines, at, err
}

// CutRead takes apart a FASTQ or FASTA record that has no Flaw. It joins the lines
// of a FASTA sequence within the record, which is not whole afterwards.
func CutRead(record []byte) (name, bases, qualities []byte) {
	if record[0] == '@' {
		lines, _, _ := cutFASTQ(record)
		return lines[0][1:], lines[1], lines[3]
	}
	name, rest := cutLine(record)
	for bases = rest[:0]; len(rest) > 0; {
		var line []byte
		line, rest = cutLine(rest)
		bases = append(bases, bytes.TrimSpace(line)...)
	}
	return name[1:], bases, nil
}

// EachLine calls do with the lines of a FASTQ or FASTA record that has no Flaw, but
// for blank ones after or within its sequence.
func EachLine(record []byte, do func(line []byte)) {
	for i, rest := 0, record; len(rest) > 0 || record[0] == '@' && i < 4; i++ {
		var line []byte
		if line, rest = cutLine(rest); record[0] == '@' && i < 4 || !isBlank(line, 0) {
			do(line)
		}
	}
}

// IsReads reports whether it is FASTQ or FASTA.
func (k Kind) IsReads() bool { return k == FASTQ || k == FASTA }
