package config

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ringmr/ringmr/core/command"
	"github.com/ringmr/ringmr/core/hadoop"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/lazy"
)

var commandKeys = []string{
	"mapper", "reducer", "combiner", "files", "env", "lines_per_task", "one_file_per_task", "max_failed_tasks",
	"field_separator", "key_fields", "partition_fields", "numeric", "reverse",
}

const maxKeyFields = 1000

// Shipment is a file or a directory that tasks get.
type Shipment struct {
	// Path is absolute, and Name is what tasks call it.
	Path, Name string
	// Unpack makes a directory of an archive. Executable sets that bit whatever the file has.
	Unpack, Executable bool
}

// maxNamed is the size up to which a file is shipped just because a command names it.
const maxNamed = 64 << 20

const wordPattern = `[^\s|&;<>()'"=]+`

var (
	commandWord = lazy.Regexp(wordPattern)
	redirection = lazy.Regexp(`>[\s'"]*(` + wordPattern + `)`)
)

func (j *Job) readCommands(t table) {
	if !slices.ContainsFunc(commandKeys, t.has) {
		return
	}
	if _, err := strconv.Atoi(fmt.Sprint(t.value("reducer"))); err == nil {
		t.fail("reducer", `this key takes a command; did you mean "reducers"?`)
	}
	for _, key := range []string{"job", "program", "args", "inputs", "separator"} {
		if t.has(key) {
			first := commandKeys[slices.IndexFunc(commandKeys, t.has)]
			t.fail(key, "this key is for jobs in Go, and `%s` for commands: a job is one or the other", first)
		}
	}
	lines := command.Protocol{Separator: cmp.Or(t.escaped("field_separator"), "\t"), KeyFields: max(t.count("key_fields", 1, maxKeyFields), 1)}
	spec := &command.Spec{
		Mapper: command.Program{Line: t.text("mapper")}, Combiner: command.Program{Line: t.text("combiner")}, Reducer: command.Program{Line: t.text("reducer")},
		MapOut: lines, ReduceOut: lines, DropHeader: j.Settings.Format.Header == input.HeaderDrop,
		LinesPerTask: t.count("lines_per_task", 1, math.MaxInt32), Order: readOrder(t, lines),
	}
	if fields := t.count("partition_fields", 1, lines.KeyFields); fields > 0 {
		spec.Partition = hadoop.KeyFields{Separator: lines.Separator, Ranges: []hadoop.Range{{StartField: 1, StartByte: 1, EndField: fields}}}
	}
	env := t.table("env")
	for _, name := range env.names() {
		if spec.Env = append(spec.Env, name+"="+env.scalar(name)); name == "" || strings.ContainsAny(name, "=\x00") {
			env.fail(name, "this cannot be a variable's name")
		}
	}
	kind := j.Settings.Format.Kind
	if kind == input.Names {
		spec.LinesPerTask = max(spec.LinesPerTask, 1)
	}
	j.Commands, j.Settings.MaxFailed = spec, int64(t.count("max_failed_tasks", 0, math.MaxInt32))
	j.Settings.Cutting.Apart = t.flag("one_file_per_task") || kind == input.Whole
	if j.Settings.ReducersSet && j.Settings.Reducers == 0 && t.has("reducer") {
		t.fail("reducers", "with 0, the reducer would not run")
	}
	j.readFiles(t)
}

// readOrder gives no ranges for plain byte order.
func readOrder(t table, lines command.Protocol) hadoop.KeyFields {
	order := hadoop.KeyFields{Separator: lines.Separator, StrictNumbers: true}
	numeric, reverse := t.fieldSet("numeric", lines.KeyFields), t.fieldSet("reverse", lines.KeyFields)
	for field := 1; field <= lines.KeyFields && len(numeric)+len(reverse) > 0; field++ {
		order.Ranges = append(order.Ranges, hadoop.Range{StartField: field, StartByte: 1, EndField: field, Numeric: numeric[field], Reverse: reverse[field]})
	}
	return order
}

// fieldSet reads true, for all of the key's fields, or the numbers of some.
func (t table) fieldSet(key string, fields int) map[int]bool {
	set := map[int]bool{}
	items, isList := t.value(key).([]any)
	switch text := fmt.Sprint(t.value(key)); {
	case text == "true":
		for field := range fields {
			set[field+1] = true
		}
	case !isList && t.has(key) && text != "false":
		items = []any{text}
	}
	for _, item := range items {
		field, _ := strconv.Atoi(fmt.Sprint(item))
		if set[field] = true; field < 1 || field > fields {
			t.wrong(key, fmt.Sprintf("true, or a list of fields from 1 to `key_fields` (%d)", fields))
		}
	}
	return set
}

func (j *Job) readFiles(t table) {
	files := t.paths("files", os.Getenv("HOME"))
	for _, entry := range files.Entries {
		pattern, alias := entry, ""
		if _, err := os.Stat(resolve(files.Dir, entry)); err != nil {
			pattern, alias, _ = strings.Cut(entry, "#")
		}
		paths, err := input.Expand(files.Dir, pattern)
		if err != nil {
			t.fail("files", "%v", err)
		}
		for _, path := range paths {
			// A path below the job's directory keeps its place.
			name, _ := filepath.Rel(files.Dir, path)
			if !filepath.IsLocal(name) {
				name = filepath.Base(path)
			}
			stem, isArchive := command.ArchiveStem(name)
			if j.Files = append(j.Files, Shipment{Path: path, Name: cmp.Or(alias, stem), Unpack: isArchive}); isArchive {
				j.Files = append(j.Files, Shipment{Path: path, Name: name})
			}
		}
	}
	j.Named = map[string][]string{}
	for _, key := range []string{"mapper", "combiner", "reducer"} {
		for _, word := range commandWord().FindAllString(t.text(key), -1) {
			path, name := resolve(t.dir(key), word), filepath.Clean(word)
			for _, known := range [][2]string{{"~/", os.Getenv("HOME")}, {"$HOME/", os.Getenv("HOME")}, {"$RINGMR_JOB_DIR/", t.file.Dir}} {
				if rest, ok := strings.CutPrefix(word, known[0]); ok {
					path, name = filepath.Join(known[1], rest), "/"
				}
			}
			info, err := os.Stat(path)
			written := slices.ContainsFunc(redirection().FindAllStringSubmatch(t.text(key), -1), func(target []string) bool { return target[1] == word || filepath.Clean(target[1]) == name })
			if err != nil || !info.Mode().IsRegular() || written || strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/dev/std") {
				continue
			}
			j.Named[key] = append(j.Named[key], path)
			taken := slices.ContainsFunc(j.Files, func(s Shipment) bool { return strings.HasPrefix(name+"/", s.Name+"/") })
			if info.Size() <= maxNamed && filepath.IsLocal(name) && !taken {
				j.Files = append(j.Files, Shipment{Path: path, Name: name})
			}
		}
	}
}
