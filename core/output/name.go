package output

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Staged is a file that an attempt wrote.
type Staged struct {
	// Temporary is its name in the run's directory of attempts.
	Temporary string
	// Dir and Name are where it belongs in the output. Name lacks the job's prefix.
	Dir, Name string
	Size      int64
	// Stamp tells a committed file from another of the same name.
	Stamp string
}

// maxName is the longest file name that Linux file systems take.
const maxName = 255

// EscapeDir turns any text into the name of a visible directory, and different
// texts into different names. It writes as %XX a leading dot or underscore, a
// slash, a percent sign and whatever is not printable. The empty text becomes "%".
func EscapeDir(text string) (string, error) {
	if text == "" {
		return "%", nil
	}
	var name strings.Builder
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == '/' || r == '%' || r == utf8.RuneError || !unicode.IsPrint(r) || i == 0 && (r == '.' || r == '_') {
			for _, c := range []byte(text[i : i+size]) {
				fmt.Fprintf(&name, "%%%02X", c)
			}
		} else {
			name.WriteRune(r)
		}
		i += size
	}
	if name.Len() > maxName {
		return "", fmt.Errorf("the directory name %.40q… is longer than %d bytes once escaped", text, maxName)
	}
	return name.String(), nil
}
