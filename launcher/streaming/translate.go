package streaming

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
	"github.com/ringmr/ringmr/core/compression"
	"github.com/ringmr/ringmr/core/hadoop"
	"github.com/ringmr/ringmr/core/input"
	"github.com/ringmr/ringmr/core/lazy"
	"github.com/ringmr/ringmr/core/task"
	"github.com/ringmr/ringmr/launcher/config"
)

// translation turns a command line into the keys of a job, and what those cannot say.
type translation struct {
	*CommandLine
	keys      map[string]any
	spec      command.Spec
	streaming command.Streaming
	files     []config.Shipment
	// packs means that files may share a task, and sniffs that the first shows their format.
	packs, sniffs bool
	err           error
}

func (t *translation) fail(format string, args ...any) {
	t.err = cmp.Or(t.err, fmt.Errorf(format, args...))
}

func (t *translation) number(name string, otherwise int) int {
	text := t.properties.text(name, strconv.Itoa(otherwise))
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < 0 {
		t.fail("%s must be a whole number, not %q", name, text)
	}
	return n
}

func (t *translation) flag(name string, otherwise bool) bool {
	text := t.properties.text(name, strconv.FormatBool(otherwise))
	value, err := strconv.ParseBool(strings.ToLower(strings.TrimSpace(text)))
	if err != nil {
		t.fail("%s must be true or false, not %q", name, text)
	}
	return value
}

// className drops the package of one of Hadoop's own classes.
func className(class string) string {
	if strings.HasPrefix(class, "org.apache.hadoop.") {
		return class[strings.LastIndexByte(class, '.')+1:]
	}
	return class
}

func (t *translation) path(uri string) string {
	if path, isFile := strings.CutPrefix(uri, "file:"); isFile {
		return filepath.Clean(path)
	}
	if scheme, _, found := strings.Cut(uri, "://"); found {
		t.fail("%s: ringmr reads and writes mounted file systems, not %s", uri, scheme)
	}
	return uri
}

// Load returns the job, with the inventory and the settings of --set.
func (c *CommandLine) Load(inventory string, settings []string) (*config.Cluster, *config.Job, error) {
	t := &translation{CommandLine: c, keys: map[string]any{}, err: c.properties.check()}
	t.input()
	t.programs()
	t.shuffle()
	t.output()
	t.resources()
	if t.err != nil {
		return nil, nil, t.err
	}
	cluster, job, err := config.LoadValues(inventory, "streaming", t.keys, settings)
	if err != nil {
		return nil, nil, err
	}
	t.spec.Streaming = &t.streaming
	job.Commands, job.Files = &t.spec, t.files
	job.Named = map[string][]string{}
	for key, program := range map[string]command.Program{"mapper": t.spec.Mapper, "combiner": t.spec.Combiner, "reducer": t.spec.Reducer} {
		for _, word := range program.Arguments {
			if i := slices.IndexFunc(t.files, func(s config.Shipment) bool { return s.Name == filepath.Clean(word) }); i >= 0 {
				word = t.files[i].Path
			}
			if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() && filepath.IsAbs(word) {
				job.Named[key] = append(job.Named[key], word)
			}
		}
	}
	// These are taken as they stand, with no escapes.
	job.Settings.Separator = c.properties.text(outputSeparator, "\t")
	job.Settings.Format.Separator = cmp.Or(c.properties[pairSeparator], "\t")[0]
	if job.Settings.Format.Kind == input.Lines {
		job.Settings.Format.Delimiter = c.properties["textinputformat.record.delimiter"]
	}
	job.Settings.Format.Pairs = true
	job.Adapt = func(files []input.File) error { return t.adapt(job, files) }
	return cluster, job, nil
}

func (t *translation) input() {
	var inputs []any
	for _, uri := range splitPaths(t.all("input")) {
		inputs = append(inputs, t.path(uri))
	}
	if t.keys["input"], t.keys["output"] = inputs, t.path(t.one("output")); len(inputs) == 0 || t.one("output") == "" {
		t.fail("streaming needs -input and -output")
	}
	for _, system := range t.all("fs", "dfs") {
		t.path(system)
	}
	if reader := t.one("inputreader"); reader != "" {
		t.fail("-inputreader %s is not supported", reader)
	}
	kind, class := input.Lines, className(t.one("inputformat"))
	switch class {
	case "", "TextInputFormat":
	case "KeyValueTextInputFormat":
		kind = input.KeyValue
	case "NLineInputFormat":
		t.spec.LinesPerTask = max(t.number(linesPerMap, 1), 1)
	case "CombineTextInputFormat":
		if t.packs = true; t.number(maxSplit, 0) > 0 {
			t.keys["split_size"] = t.properties[maxSplit]
		}
	case "FixedLengthInputFormat":
		kind, t.keys["record_size"] = input.Fixed, t.number("fixedlengthinputformat.record.length", 0)
	case "SequenceFileInputFormat", "SequenceFileAsTextInputFormat":
		kind, t.streaming.InputAsText = input.Sequence, class != "SequenceFileInputFormat"
	case "AutoInputFormat":
		t.sniffs = true
	default:
		t.fail("-inputformat %s is not supported", t.one("inputformat"))
	}
	t.keys["format"] = string(kind)
	t.streaming.SendKey = !t.flag("stream.map.input.ignoreKey", class == "" || class == "TextInputFormat")
}

func (t *translation) ship(option, uri string, unpack bool) {
	uri, alias, _ := strings.Cut(uri, "#")
	paths, err := input.Expand(".", t.path(uri))
	if err != nil {
		t.fail("-%s: %w", option, err)
	}
	for _, path := range paths {
		path, _ = filepath.Abs(path) // there is a working directory
		t.files = append(t.files, config.Shipment{Path: path, Name: cmp.Or(alias, filepath.Base(path)), Unpack: unpack, Executable: true})
	}
}

var javaClass = lazy.Regexp(`^(org|com|net|edu)(\.[a-z]\w*)+\.[A-Z][\w$]*$`)

func (t *translation) program(option, identity string) command.Program {
	line := t.one(option)
	words := splitCommand(line)
	switch {
	case len(words) == 0 || strings.HasPrefix(line, "org.apache.hadoop.") && className(line) == identity:
		return command.Program{}
	case javaClass().MatchString(line):
		t.fail("-%s %s is a Java class, which ringmr cannot run", option, line)
	case slices.Contains(t.all("file"), words[0]):
		words[0] = filepath.Base(words[0])
	}
	return command.Program{Line: line, Arguments: words}
}

func (t *translation) protocol(side, direction string) command.Protocol {
	name := "stream." + side + "." + direction
	wire := command.Wire(strings.ToLower(cmp.Or(t.one("io"), t.properties[name], string(command.Text))))
	if !slices.Contains([]command.Wire{command.Text, command.KeyOnly, command.RawBytes, command.TypedBytes}, wire) {
		t.fail("-io %s is none of text, keyonlytext, rawbytes and typedbytes", wire)
	}
	return command.Protocol{
		Wire: wire, Separator: cmp.Or(t.properties[name+".field.separator"], "\t"), KeyFields: t.number("stream.num."+side+".output.key.fields", 1),
	}
}

func (t *translation) programs() {
	for option, unpack := range map[string]bool{"file": false, "files": false, "cacheFile": false, "archives": true, "cacheArchive": true} {
		for _, uri := range splitPaths(t.all(option)) {
			t.ship(option, uri, unpack)
		}
	}
	s := &t.spec
	s.Mapper, s.Combiner, s.Reducer = t.program("mapper", "IdentityMapper"), t.program("combiner", "IdentityReducer"), t.program("reducer", "IdentityReducer")
	s.MapIn, s.MapOut, s.ReduceIn, s.ReduceOut = t.protocol("map", "input"), t.protocol("map", "output"), t.protocol("reduce", "input"), t.protocol("reduce", "output")
	s.Env = append(t.properties.environment(), t.all("cmdenv")...)
	t.streaming.IgnoreStatus = !t.flag("stream.non.zero.exit.is.failure", true)
	t.streaming.ReporterPrefix = t.properties.text("stream.stderr.reporter.prefix", "reporter:")
	t.keys["reducers"] = cmp.Or(t.one("numReduceTasks"), strconv.Itoa(t.number(reduces, 1)))
	switch {
	case s.Reducer.Line == "NONE":
		s.Reducer, t.keys["reducers"] = command.Program{}, 0
	case strings.EqualFold(s.Reducer.Line, "aggregate"):
		s.Reducer, s.Combiner, t.streaming.Aggregate = command.Program{}, command.Program{}, true
		t.streaming.MaxUnique = int64(t.number("aggregate.max.num.unique.values", math.MaxInt))
	}
	if s.Mapper.Line == "" {
		s.LinesPerTask = 0
	}
}

func (t *translation) keyFields(name, options string) hadoop.KeyFields {
	fields := hadoop.KeyFields{Separator: cmp.Or(t.properties[keySeparator], "\t")}
	var err error
	if fields.Ranges, err = hadoop.ParseKeyOptions(options); err != nil {
		t.fail("%s: %w", name, err)
	} else if len(fields.Separator) > 1 {
		t.fail("%s must be one byte: Hadoop misplaces fields after a longer one", keySeparator)
	}
	return fields
}

func (t *translation) shuffle() {
	switch class := cmp.Or(t.one("partitioner"), t.properties[partitionerClass]); className(class) {
	case "", "HashPartitioner":
	case "KeyFieldBasedPartitioner":
		options := t.properties[partitionOptions]
		if fields := t.number("num.key.fields.for.partition", 0); fields > 0 {
			options = fmt.Sprint("-k1,", fields)
		}
		t.spec.Partition, t.streaming.PartitionByFields = t.keyFields(partitionOptions, options), true
	default:
		t.fail("-partitioner %s is not supported", class)
	}
	switch class := t.properties[comparator]; className(class) {
	case "":
	case "KeyFieldBasedComparator":
		t.spec.Order = t.keyFields(sortOptions, t.properties[sortOptions])
	default:
		t.fail("%s=%s is not supported", comparator, class)
	}
}

func (t *translation) output() {
	t.streaming.LazyOutput = t.all("lazyOutput") != nil
	granularity := strings.ToUpper(t.properties.text(compressType, "RECORD"))
	sequence := false
	switch class := t.one("outputformat"); className(class) {
	case "", "TextOutputFormat":
	case "SequenceFileOutputFormat":
		formats := map[string]string{"NONE": task.SequenceOfRecords, "RECORD": task.SequenceOfRecords, "BLOCK": task.SequenceOfBlocks}
		if t.keys["output_format"], sequence = formats[granularity]; !sequence {
			t.fail("%s must be NONE, RECORD or BLOCK", compressType)
		}
	default:
		t.fail("-outputformat %s is not supported", class)
	}
	if !t.flag(compress, false) || sequence && granularity == "NONE" {
		return
	}
	class := t.properties.text(compressCodec, compression.ClassPackage+"DefaultCodec")
	if codec := compression.ByClass(class); codec != nil {
		t.keys["compress"] = codec.Name
	} else {
		t.fail("%s=%s is not supported", compressCodec, class)
	}
}

func (t *translation) resources() {
	if t.properties[taskTimeout] != "" {
		const never = math.MaxInt32 * 100
		t.keys["timeout"] = fmt.Sprint(cmp.Or(t.number(taskTimeout, 0), never), "ms")
	}
	if attempts, set := t.properties[mapAttempts]; set {
		t.keys["attempts"] = attempts
	}
	for _, side := range []string{"map", "reduce"} {
		if cpus := t.number("mapreduce."+side+".cpu.vcores", 0); cpus > 0 {
			t.keys[side+"_cpus"] = cpus
		}
		// Hadoop takes -1 for unset.
		if name := "mapreduce." + side + ".memory.mb"; t.properties[name] != "-1" && t.number(name, 0) > 0 {
			t.keys[side+"_memory"] = fmt.Sprint(t.number(name, 0), "MiB")
		}
	}
}
