package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFile is far above any inventory, and below most data files given by mistake.
const maxFile = 16 << 20

// setSource is how messages call the command line.
const setSource = "--set"

// File is a configuration file, with what --set laid over it.
type File struct {
	name string
	// Text is the file's content.
	Text string
	// Dir is what the file's paths are relative to.
	Dir        string
	workingDir string
	values     map[string]any
	err        error
}

// setting is the text of a value from --set, whose type the key decides.
type setting string

// Load reads both files, of which the first may be "" for this machine alone,
// and applies settings of the form key=value.
func Load(clusterPath, jobPath string, settings []string) (*Cluster, *Job, error) {
	job, err := readFile(jobPath)
	if err != nil {
		return nil, nil, err
	}
	return load(clusterPath, job, settings)
}

// LoadJob reads a job's file from its text.
func LoadJob(path, text string, settings []string) (*Job, error) {
	file, err := parseFile(path, func(string) (string, error) { return text, nil })
	if err != nil {
		return nil, err
	}
	_, job, err := load("", file, settings)
	return job, err
}

// LoadCluster reads an inventory alone.
func LoadCluster(path string, settings []string) (*Cluster, error) {
	cluster, _, err := LoadValues(path, setSource, map[string]any{"output": "none"}, settings)
	if err == nil && len(ClusterSettings(settings)) < len(settings) {
		err = &Error{Source: setSource, Problem: "only keys of the cluster's file can be set here"}
	}
	return cluster, err
}

// ClusterSettings picks those that belong to the cluster's file.
func ClusterSettings(settings []string) []string {
	return slices.DeleteFunc(slices.Clone(settings), func(s string) bool {
		key, _, _ := strings.Cut(s, "=")
		first, _, _ := strings.Cut(strings.TrimSpace(key), ".")
		return !slices.Contains(clusterKeys, first) || slices.Contains(jobKeys, first)
	})
}

// LoadValues is Load for a job's keys that come from somewhere else than a file.
func LoadValues(clusterPath, source string, values map[string]any, settings []string) (*Cluster, *Job, error) {
	job, err := readFile("")
	if err != nil {
		return nil, nil, err
	}
	job.name, job.values = source, values
	return load(clusterPath, job, settings)
}

func load(clusterPath string, job *File, settings []string) (*Cluster, *Job, error) {
	cluster, err := readFile(clusterPath)
	if err != nil {
		return nil, nil, err
	}
	for _, s := range settings {
		key, value, ok := strings.Cut(s, "=")
		if !ok {
			return nil, nil, &Error{Source: setSource, Problem: fmt.Sprintf("%q is not of the form key=value", s)}
		}
		key = strings.TrimSpace(key)
		if len(ClusterSettings([]string{s})) > 0 {
			cluster.set(key, setting(value))
		} else {
			job.set(key, setting(value))
		}
	}
	c, j := readCluster(cluster), readJob(job)
	if cluster.err != nil {
		return nil, nil, cluster.err
	}
	return c, j, job.err
}

func readFile(path string) (*File, error) { return parseFile(path, readText) }

func parseFile(path string, read func(path string) (string, error)) (f *File, err error) {
	f = &File{name: path, values: map[string]any{}}
	if f.workingDir, err = os.Getwd(); err != nil {
		return nil, err
	}
	if f.Dir = resolve(f.workingDir, filepath.Dir(path)); path == "" {
		f.name = "this machine"
		return f, nil
	}
	if f.Text, err = read(path); err == nil {
		_, err = toml.Decode(f.Text, &f.values)
	}
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return nil, &Error{Source: fmt.Sprintf("%s, line %d", path, syntax.Position.Line), Key: syntax.LastKey, Problem: syntax.Message}
	} else if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if err != nil {
		return nil, &Error{Source: path, Problem: err.Error()}
	}
	return f, nil
}

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(encoding.Nop.NewDecoder())), maxFile+1))
	if len(text) > maxFile {
		return "", fmt.Errorf("a configuration file may take %d MiB at most", maxFile>>20)
	}
	return string(text), err
}

func resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func (f *File) set(key string, value setting) {
	name, rest, nested := strings.Cut(key, ".")
	if !nested {
		f.values[name] = value
		return
	}
	inner, ok := f.values[name].(map[string]any)
	if !ok {
		inner = map[string]any{}
		f.values[name] = inner
	}
	inner[rest] = value
}

// Blame returns the error for a key, such as "args.gap", whose value turns out not to work.
func (f *File) Blame(key, problem string) error {
	name, rest, nested := strings.Cut(key, ".")
	value := f.values[name]
	if inner, ok := value.(map[string]any); ok && nested {
		value = inner[rest]
	}
	return &Error{f.sourceOf(value), key, problem}
}

func (f *File) sourceOf(value any) string {
	if _, set := value.(setting); set {
		return setSource
	}
	return f.name
}
