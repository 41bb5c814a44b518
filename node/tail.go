package node

import (
	"slices"
	"strings"

	"github.com/ringmr/ringmr/core/mem"
)

const (
	tailSize   = 256 * mem.KiB
	crashLines = 30
)

// Tail keeps the end of what a process prints, to explain why it ended.
type Tail struct{ latest []byte }

func (t *Tail) Write(text []byte) (int, error) {
	if t.latest = append(t.latest, text...); len(t.latest) > 2*tailSize {
		t.latest = append(t.latest[:0], t.latest[len(t.latest)-tailSize:]...)
	}
	return len(text), nil
}

// LastWords is the start of the Go runtime's report of a crash, or else the last n lines.
func (t *Tail) LastWords(n int) string {
	lines := strings.FieldsFunc(string(t.latest), func(r rune) bool { return r == '\n' || r == '\r' })
	crash := slices.IndexFunc(lines, func(line string) bool {
		return strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
	})
	if crash >= 0 {
		return strings.Join(lines[crash:min(crash+crashLines, len(lines))], "\n")
	}
	return strings.Join(lines[max(len(lines)-n, 0):], "\n")
}
