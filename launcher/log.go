package launcher

import (
	"errors"
	"os"

	"github.com/ringmr/ringmr/launcher/console"
)

// logFile exists only once something is logged. What it holds is safe to cat.
type logFile struct {
	path string
	file *os.File
	err  error
}

func (l *logFile) Write(text []byte) (int, error) {
	if l.file == nil && l.err == nil {
		l.file, l.err = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	}
	if l.err == nil {
		_, l.err = console.Escaping{To: l.file}.Write(text)
	}
	return len(text), l.err
}

func (l *logFile) Close() error {
	if l.file == nil {
		return l.err
	}
	return errors.Join(l.err, l.file.Close())
}
