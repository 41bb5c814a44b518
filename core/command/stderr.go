package command

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/mr"
)

const (
	maxStderrLine = 4 * mem.KiB
	shownLines    = 10
)

// reporter takes a program's stderr: Hadoop's reporter lines, and the rest for the log.
type reporter struct {
	task   *mr.Task
	prefix string
	counts map[string]int64
	last   []string
}

func (r *reporter) consume(data []byte, atEnd bool) (used int, _ error) {
	for used < len(data) {
		line, _, ended := bytes.Cut(data[used:min(used+maxStderrLine, len(data))], []byte("\n"))
		if !ended && !atEnd && len(line) < maxStderrLine {
			break
		}
		if used += len(line); ended {
			used++
		}
		if text := strings.TrimSuffix(string(line), "\r"); !r.report(text) {
			r.task.Logf("%s", text)
			r.last = append(r.last[max(len(r.last)+1-shownLines, 0):], text)
		}
	}
	return used, nil
}

func (r *reporter) report(line string) bool {
	line, meant := strings.CutPrefix(line, r.prefix)
	if status, ok := strings.CutPrefix(line, "status:"); meant && ok {
		r.task.Status(strings.TrimSpace(status))
		return true
	}
	line, ok := strings.CutPrefix(line, "counter:")
	if !meant || !ok || strings.Count(line, ",") != 2 {
		return false
	}
	parts := strings.Split(strings.TrimSpace(line), ",")
	n, err := strconv.ParseInt(parts[2], 10, 64)
	if name := parts[0] + "." + parts[1]; err == nil {
		r.task.Counter(name) // which bounds their number
		r.counts[name] += n
	}
	return err == nil
}

func (r *reporter) lastLines() string {
	if len(r.last) == 0 {
		return ""
	}
	text := "; its stderr ends:\n" + strings.Join(r.last, "\n")
	if strings.Contains(text, "No such file") || strings.Contains(text, "No module named") {
		text += "\n(a program runs in a directory of its own, with only the `files` that are shipped)"
	}
	return text
}
