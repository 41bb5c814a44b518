package input

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/ringmr/ringmr/core/compression"
	"github.com/ringmr/ringmr/core/hadoop"
)

// Kind is a way to cut a file into records, as the `format` key names it.
type Kind string

// The kinds. The zero Kind is Lines.
const (
	Lines     Kind = "lines"
	KeyValue  Kind = "key-value"
	Fixed     Kind = "fixed"
	CSV       Kind = "csv"
	TSV       Kind = "tsv"
	JSONLines Kind = "jsonl"
	FASTQ     Kind = "fastq"
	FASTA     Kind = "fasta"
	Sequence  Kind = "sequence"
	Whole     Kind = "whole"
	// Names makes a record of each file's path.
	Names Kind = "names"
	// Reads is FASTQ or FASTA, as the file's first record shows.
	Reads Kind = "reads"
)

// Kinds lists those that a user can choose.
var Kinds = []Kind{Lines, KeyValue, Fixed, CSV, TSV, JSONLines, FASTQ, FASTA, Sequence, Whole, Names}

var kindBySuffix = map[string]Kind{
	".csv": CSV, ".tsv": TSV, ".jsonl": JSONLines, ".ndjson": JSONLines, ".fastq": FASTQ, ".fq": FASTQ,
	".fasta": FASTA, ".fa": FASTA, ".fna": FASTA, ".faa": FASTA, ".seq": Sequence,
}

// IsTable reports whether the kind has columns.
func (k Kind) IsTable() bool { return k == CSV || k == TSV }

// Unsplit reports whether a file is one record, even if it is empty.
func (k Kind) Unsplit() bool { return k == Whole || k == Names }

func (k Kind) isText() bool { return k != Fixed && k != Sequence && !k.Unsplit() }

// The values of the `header` key. Without it, a table's first row is its header
// unless it looks like data.
const (
	HeaderSend = "send"
	HeaderDrop = "drop"
	HeaderNone = "none"
)

// Format says how files are cut into records.
type Format struct {
	Kind Kind
	// Among, unless empty, lists the kinds that a file's suffix may choose in place of Kind.
	Among string
	// Delimiter, if set, ends a line in place of LF, CRLF and CR.
	Delimiter string
	// Size is that of Fixed records.
	Size int
	// Separator, if set, divides a table's columns.
	Separator byte
	Header    string
	// Pairs keeps the records of a SequenceFile as CutPair takes them, and not as lines.
	Pairs bool
	// Unchecked leaves it to the caller to find malformed records.
	Unchecked bool
}

// BySuffix lets suffixes choose among some kinds or, given none, among all.
func (f Format) BySuffix(kinds ...Kind) Format {
	if len(kinds) == 0 {
		kinds = Kinds
	}
	for _, kind := range kinds {
		f.Among += " " + string(kind) + " "
	}
	return f
}

func (f Format) kindOf(path string) Kind {
	if f.Among != "" {
		if compression.ByPath(path) != nil {
			path = strings.TrimSuffix(path, filepath.Ext(path))
		}
		if kind, ok := kindBySuffix[strings.ToLower(filepath.Ext(path))]; ok && strings.Contains(f.Among, " "+string(kind)+" ") {
			return kind
		}
	}
	return cmp.Or(f.Kind, Lines)
}

// Head is what the start of a file says about all of it.
type Head struct {
	Kind Kind
	// A table has a Separator and a Width, and unless it lacks a header, that row and its Columns.
	Separator byte
	Width     int
	Header    string
	Columns   []string
	// SequenceHeader is set for a SequenceFile.
	hadoop.SequenceHeader

	start int64 // of the first record
	utf16 bool
}

// Flaw returns what is wrong with a record, and how far into it.
func (h *Head) Flaw(record []byte) (int, error) {
	switch h.Kind {
	case CSV, TSV:
		width, err := eachField(record, h.Separator, nil)
		return 0, cmp.Or(err, h.CheckWidth(width))
	case JSONLines:
		if !json.Valid(record) {
			return 0, fmt.Errorf("the line is not one JSON value: %w", json.Unmarshal(record, new(json.RawMessage)))
		}
	case FASTQ:
		_, at, err := cutFASTQ(record)
		return at, err
	case FASTA:
		if record[0] != '>' {
			return 0, fmt.Errorf("a FASTA record starts with >, not with %.40q", record)
		}
	}
	return 0, nil
}

// CanBeFlawed reports whether Flaw ever finds anything.
func (h *Head) CanBeFlawed() bool {
	return h.Kind.IsTable() || h.Kind == JSONLines || h.Kind.IsReads()
}
