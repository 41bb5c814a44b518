package config

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/dustin/go-humanize"

	"github.com/ringmr/ringmr/core/lazy"
)

// table reads typed values. The first mistake stays in its file's err.
type table struct {
	file   *File
	prefix string
	values map[string]any
}

func (t table) fail(key, format string, args ...any) {
	if t.file.err == nil {
		t.file.err = &Error{t.file.sourceOf(t.values[key]), t.prefix + key, fmt.Sprintf(format, args...)}
	}
}

func (t table) names() []string { return slices.Sorted(maps.Keys(t.values)) }

func (t table) has(key string) bool { return t.values[key] != nil }

func (t table) isSet(key string) bool { return t.file.sourceOf(t.values[key]) == setSource }

// allow refuses all other keys.
func (t table) allow(keys ...string) {
	for _, key := range t.names() {
		switch {
		case slices.Contains(keys, key):
		case t.prefix == "" && key != "compression" && slices.Contains(tuningKeys, key): // that one is likelier to mean compress
			t.fail(key, "this key belongs in the cluster's [tuning], as in tuning.%s", key)
		case t.isSet(key) && t.prefix == "":
			t.fail(key, "%s", Suggest("unknown key", key, slices.Concat(jobKeys, clusterKeys)))
		case slices.Contains(jobKeys, key):
			t.fail(key, "this key belongs at the top of the job's file, as in `mrlaunch cluster.toml job.toml`")
		case slices.Contains(clusterKeys, key):
			t.fail(key, "this key belongs at the top of the cluster's file, as in `mrlaunch cluster.toml job.toml`")
		default:
			t.fail(key, "%s", Suggest("unknown key", key, keys))
		}
	}
}

// value returns a key's value. A setting is read as TOML if it is quoted or a
// list, and else stays text.
func (t table) value(key string) any {
	text, set := t.values[key].(setting)
	if !set {
		return t.values[key]
	}
	var parsed struct{ Value any }
	if strings.IndexAny(string(text), `"'[`) == 0 {
		if _, err := toml.Decode("Value = "+string(text), &parsed); err == nil {
			return parsed.Value
		}
	}
	return string(text)
}

func (t table) wrong(key, want string) {
	got := fmt.Sprintf("%.80s", fmt.Sprint(t.value(key)))
	switch value := t.value(key).(type) {
	case string:
		got = fmt.Sprintf("%.80q", value)
	case map[string]any, []map[string]any:
		got = "a table"
	}
	t.fail(key, "want %s, not %s", want, got)
}

func (t table) table(key string) table {
	inner, ok := t.values[key].(map[string]any)
	if !ok && t.has(key) {
		t.wrong(key, "a table, written ["+key+"]")
	}
	return table{t.file, t.prefix + key + ".", inner}
}

func (t table) tables(key string) (tables []table) {
	list, ok := t.values[key].([]map[string]any)
	if inline, isList := t.values[key].([]any); isList {
		for _, item := range inline {
			if inner, isTable := item.(map[string]any); isTable {
				list = append(list, inner)
			}
		}
		ok = len(list) == len(inline)
	}
	if !ok && t.has(key) {
		t.wrong(key, "a list of tables, each written [["+key+"]]")
	}
	for i, inner := range list {
		tables = append(tables, table{t.file, fmt.Sprintf("%s%s[%d].", t.prefix, key, i+1), inner})
	}
	return tables
}

// text returns "" for a key that is not there.
func (t table) text(key string) string {
	text, ok := t.value(key).(string)
	if t.has(key) && !ok {
		t.wrong(key, "some text in quotes")
	} else if ok && text == "" {
		t.fail(key, "it is empty")
	}
	return text
}

// escaped is text in which \t and the like mean the same however they were quoted.
func (t table) escaped(key string) string {
	if text, err := strconv.Unquote(`"` + t.text(key) + `"`); err == nil {
		return text
	}
	return t.text(key)
}

// scalar returns a value of any plain type as text.
func (t table) scalar(key string) string {
	switch value := t.value(key).(type) {
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case string, int64, bool:
		return fmt.Sprint(value)
	}
	if text, set := t.values[key].(setting); set {
		return string(text)
	}
	t.wrong(key, "text in quotes, a number, true or false")
	return ""
}

// list reads one text or a list of them.
func (t table) list(key string) (texts []string) {
	items, isList := t.value(key).([]any)
	if !isList && t.has(key) {
		items = []any{t.value(key)}
	}
	for _, item := range items {
		text, _ := item.(string)
		if texts = append(texts, text); text == "" {
			t.wrong(key, "some text in quotes, or a list of such")
		}
	}
	return texts
}

// Paths are as the user wrote them.
type Paths struct {
	// Dir is what Entries are relative to.
	Dir     string
	Entries []string
}

// paths puts home in place of a leading ~.
func (t table) paths(key, home string) Paths {
	paths := Paths{t.dir(key), t.list(key)}
	for i, entry := range paths.Entries {
		if rest, ok := strings.CutPrefix(entry+"/", "~/"); ok {
			paths.Entries[i] = filepath.Join(home, rest)
		}
	}
	if t.has(key) && len(paths.Entries) == 0 {
		t.wrong(key, "at least one path")
	}
	return paths
}

func (t table) path(key string) string {
	if path := t.text(key); path != "" {
		return resolve(t.dir(key), t.paths(key, os.Getenv("HOME")).Entries[0])
	}
	return ""
}

func (t table) dir(key string) string {
	if t.isSet(key) {
		return t.file.workingDir
	}
	return t.file.Dir
}

// choice returns the first choice for a key that is not there.
func (t table) choice(key string, choices ...string) string {
	if !t.has(key) {
		return choices[0]
	}
	text := t.text(key)
	if !slices.Contains(choices, text) {
		t.fail(key, "%s", Suggest(fmt.Sprintf("unknown value %q", text), text, choices))
	}
	return text
}

func (t table) flag(key string) bool {
	text := fmt.Sprint(t.value(key))
	if t.has(key) && text != "true" && text != "false" {
		t.wrong(key, "true or false")
	}
	return text == "true"
}

// count returns 0 for a key that is not there, as do size and duration.
func (t table) count(key string, least, most int) int {
	n, err := strconv.Atoi(fmt.Sprint(t.value(key)))
	if t.has(key) && (err != nil || n < least || n > most) {
		t.wrong(key, fmt.Sprintf("a whole number from %d to %d", least, most))
	}
	return n
}

// plainSize has no comma, which is a decimal point to some and not to others.
var plainSize = lazy.Regexp(`^\d+(\.\d+)? ?[a-zA-Z]*$`)

func (t table) size(key string, least int64) int64 {
	if !t.has(key) {
		return 0
	}
	text := fmt.Sprint(t.value(key))
	size, err := humanize.ParseBytes(text)
	if err != nil || !plainSize().MatchString(text) || size > math.MaxInt64/(1<<10) {
		t.wrong(key, `a size such as "256MiB" or "2GB", or a number of bytes`)
	} else if int64(size) < least {
		t.wrong(key, "at least "+humanize.IBytes(uint64(least)))
	}
	return int64(size)
}

func (t table) duration(key string) time.Duration {
	d, err := time.ParseDuration(fmt.Sprint(t.value(key)))
	if t.has(key) && (err != nil || d <= 0) {
		t.wrong(key, `a time such as "90s"`)
	}
	return d
}
