// Package scaffold writes a new module with a job in it.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"text/template"

	"github.com/ringmr/ringmr/core/lazy"
)

// Module is the path of ringmr's own.
const Module = "github.com/ringmr/ringmr"

//go:embed files
var files embed.FS

var (
	notInName = lazy.Regexp(`[^a-z0-9]+`)
	// The program must not clash with the output, or mean something to the go command.
	unfitName = lazy.Regexp(`^(|out|vendor|v\d+|con|prn|aux|nul|com\d|lpt\d)$`)
)

// Write makes the module in dir, which must be empty or not exist, and returns the
// name of its program. Source is a checkout, or "" for the one that this was built from.
func Write(dir, source string) (name string, err error) {
	if source == "" {
		_, file, _, _ := runtime.Caller(0)
		source = filepath.Join(file, "../../..")
	}
	requirements, modErr := os.ReadFile(filepath.Join(source, "go.mod"))
	sums, sumErr := os.ReadFile(filepath.Join(source, "go.sum"))
	requirements, isRingmr := bytes.CutPrefix(requirements, []byte("module "+Module+"\n"))
	if modErr != nil || sumErr != nil || !isRingmr {
		return "", fmt.Errorf("%s is not a checkout of ringmr: name one with --source", source)
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return "", fmt.Errorf("%s is not empty", dir)
	}
	name = strings.Trim(notInName().ReplaceAllString(strings.ToLower(filepath.Base(dir)), "-"), "-")
	if unfitName().MatchString(name) {
		name = "job"
	}
	values := map[string]string{"Name": name, "Module": Module, "Source": source, "Requirements": string(requirements)}
	contents := map[string][]byte{"go.sum": sums}
	for _, t := range template.Must(template.ParseFS(files, "files/*")).Templates() {
		var text bytes.Buffer
		err = errors.Join(err, t.Execute(&text, values))
		contents[strings.TrimSuffix(t.Name(), ".tmpl")] = text.Bytes()
	}
	err = errors.Join(err, os.MkdirAll(dir, 0o777))
	for file, text := range contents {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, file), text, 0o666)
		}
	}
	return name, err
}
