package testbed

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ringmr/ringmr/core/input"
)

// Run runs a command that must succeed, and returns its stdout and stderr.
func Run(t *testing.T, cmd *exec.Cmd) (stdout, stderr string) {
	t.Helper()
	return Expect(t, 0, cmd)
}

// Expect is Run for any exit status.
func Expect(t *testing.T, status int, cmd *exec.Cmd) (stdout, stderr string) {
	t.Helper()
	var out, errs strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%v: want status %d, got %v\n%s%s", cmd, status, err, &out, &errs)
	}
	return out.String(), errs.String()
}

// Counters runs a launcher that must succeed, and returns the job's counters.
func Counters(t *testing.T, launcher *exec.Cmd) map[string]int64 {
	t.Helper()
	launcher.Args = append(launcher.Args, "--json")
	stdout, _ := Run(t, launcher)
	var result struct{ Counters map[string]int64 }
	Must(t, json.Unmarshal([]byte(stdout), &result))
	return result.Counters
}

// Must ends the test if there is an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Build builds a package of the checkout as users get it, and returns the binary.
func Build(t *testing.T, pkg string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), filepath.Base(pkg))
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./"+pkg)
	cmd.Dir, cmd.Env = Checkout("."), append(os.Environ(), "CGO_ENABLED=0")
	Run(t, cmd)
	return binary
}

// Write writes a file, with its directories, and returns its path.
func Write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// Parts returns the contents of an output's part files, in order.
func Parts(t *testing.T, output string) (parts []string) {
	t.Helper()
	files, err := input.List(".", []string{output})
	Must(t, err)
	for _, f := range files {
		text, err := os.ReadFile(f.Path)
		Must(t, err)
		parts = append(parts, string(text))
	}
	return parts
}
