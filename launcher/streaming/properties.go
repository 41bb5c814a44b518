package streaming

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ringmr/ringmr/core/lazy"
)

// properties has each under its new name.
type properties map[string]string

// The properties that decide a result, by their new names.
const (
	reduces          = "mapreduce.job.reduces"
	mapCount         = "mapreduce.job.maps"
	partitionOptions = "mapreduce.partition.keypartitioner.options"
	comparator       = "mapreduce.job.output.key.comparator.class"
	sortOptions      = "mapreduce.partition.keycomparator.options"
	keySeparator     = "mapreduce.map.output.key.field.separator"
	outputSeparator  = "mapreduce.output.textoutputformat.separator"
	compress         = "mapreduce.output.fileoutputformat.compress"
	compressCodec    = compress + ".codec"
	compressType     = compress + ".type"
	minSplit         = "mapreduce.input.fileinputformat.split.minsize"
	maxSplit         = "mapreduce.input.fileinputformat.split.maxsize"
	pairSeparator    = "mapreduce.input.keyvaluelinerecordreader.key.value.separator"
	linesPerMap      = "mapreduce.input.lineinputformat.linespermap"
	mapAttempts      = "mapreduce.map.maxattempts"
	taskTimeout      = "mapreduce.task.timeout"
	partitionerClass = "mapred.partitioner.class"
)

var newNames = map[string]string{
	"mapred.reduce.tasks": reduces, "mapred.map.tasks": mapCount, "mapred.text.key.partitioner.options": partitionOptions,
	"mapred.output.key.comparator.class": comparator, "mapred.text.key.comparator.options": sortOptions,
	"map.output.key.field.separator": keySeparator, "mapred.textoutputformat.separator": outputSeparator,
	"mapred.output.compress": compress, "mapred.output.compression.codec": compressCodec, "mapred.output.compression.type": compressType,
	"mapred.min.split.size": minSplit, "mapred.max.split.size": maxSplit, "key.value.separator.in.input.line": pairSeparator,
	"mapred.line.input.format.linespermap": linesPerMap, "mapred.job.name": "mapreduce.job.name",
	"mapred.map.max.attempts": mapAttempts, "mapred.task.timeout": taskTimeout,
	"mapred.job.map.memory.mb": "mapreduce.map.memory.mb", "mapred.job.reduce.memory.mb": "mapreduce.reduce.memory.mb",
}

func (p properties) set(name, value string) { p[cmp.Or(newNames[name], name)] = value }

func (p properties) text(name, otherwise string) string {
	if value, set := p[name]; set {
		return value
	}
	return otherwise
}

var (
	// unsupported matches what would change the result, unless it is also supported.
	unsupported = lazy.Regexp(`^stream\.|^mapred(uce)?\..*(\.class$|pathFilter|linerecordreader.*maxlength|failures|\.skip\.|fieldsel|ignore\.subdirs|\.cache\.(files|archives))`)
	supported   = lazy.Regexp(`^stream\.((map|reduce)\.(in|out)put(\.field\.separator)?|num\.(map|reduce)\.output\.key\.fields|map\.input\.ignoreKey|` +
		`non\.zero\.exit\.is\.failure|stderr\.reporter\.prefix|memory\.limit|tmpdir)$|output\.key\.comparator\.class$|^mapred\.partitioner\.class$`)
	notInVariable = lazy.Regexp(`[^A-Za-z0-9]`)
)

func (p properties) check() error {
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if unsupported().MatchString(name) && !supported().MatchString(name) {
			return fmt.Errorf("the property %s would change the result, and is not supported", name)
		}
	}
	return nil
}

// environment has each property under both its names.
func (p properties) environment() (entries []string) {
	add := func(name, value string) {
		entries = append(entries, notInVariable().ReplaceAllString(name, "_")+"="+value)
	}
	for old, current := range newNames {
		if value, set := p[current]; set {
			add(old, value)
		}
	}
	for name, value := range p {
		add(name, value)
	}
	return entries
}
