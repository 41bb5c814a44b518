// Package streaming translates Hadoop Streaming's command line into a job.
package streaming

import (
	"encoding/xml"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/ringmr/ringmr/core/lazy"
	"github.com/ringmr/ringmr/launcher/config"
)

// Help describes the options.
const Help = `Runs a job given by Hadoop Streaming's options, and writes the part files that Hadoop would.

  mrlaunch streaming -files map.py,reduce.py -input logs -output out -mapper map.py -reducer reduce.py

Options: -input, -output, -mapper, -reducer, -combiner, -numReduceTasks, -file, -files, -archives, -cmdenv,
-D, -conf, -io, -inputformat, -outputformat, -partitioner, -lazyOutput.`

// CommandLine is the options, not yet interpreted.
type CommandLine struct {
	options    map[string][]string
	properties properties
}

// How many words each option takes; many is up to the next option.
const many = -1

var arity = map[string]int{
	"input": many, "file": many, "output": 1, "mapper": 1, "reducer": 1, "combiner": 1, "numReduceTasks": 1, "io": 1,
	"inputformat": 1, "outputformat": 1, "partitioner": 1, "inputreader": 1, "cmdenv": 1, "lazyOutput": 0,
	"D": 1, "jobconf": 1, "conf": 1, "additionalconfspec": 1, "files": 1, "archives": 1, "cacheFile": 1, "cacheArchive": 1, "fs": 1, "dfs": 1,
	// These change no result.
	"libjars": 1, "jt": 1, "mapdebug": 1, "reducedebug": 1, "background": 0, "verbose": 0, "debug": 0,
}

// Parse takes Hadoop's options, and returns the rest for mrlaunch.
func Parse(arguments []string) (line *CommandLine, own []string, err error) {
	line = &CommandLine{options: map[string][]string{}, properties: properties{}}
	for len(arguments) > 0 {
		word, rest := arguments[0], arguments[1:]
		name := strings.TrimLeft(word, "-")
		count, known := arity[name]
		switch {
		case name == "help" || name == "info" || word == "-h":
			own, count = append(own, "--help"), 0
		case word == "--set" && len(rest) > 0:
			own, count = append(own, word, rest[0]), 1
		case !known && strings.HasPrefix(word, "--"):
			own = append(own, word)
		case !known && strings.HasPrefix(word, "-D"):
			line.options["D"] = append(line.options["D"], word[2:])
		case !known || name == word:
			return nil, nil, errors.New(config.Suggest(fmt.Sprintf("streaming has no option %q", word), name, slices.Sorted(maps.Keys(arity))))
		case len(rest) < max(count, -count):
			return nil, nil, fmt.Errorf("%s needs a value", word)
		case count == 0:
			line.options[name] = []string{""}
		default:
			if count == many {
				count = 1 + slices.IndexFunc(append(slices.Clone(rest[1:]), "-"), func(w string) bool { return strings.HasPrefix(w, "-") })
			}
			line.options[name] = append(line.options[name], rest[:count]...)
		}
		arguments = rest[count:]
	}
	for _, path := range line.all("conf", "additionalconfspec") {
		if err := line.properties.readXML(path); err != nil {
			return nil, nil, err
		}
	}
	for _, definition := range line.all("D", "jobconf") {
		name, value, ok := strings.Cut(definition, "=")
		if !ok {
			return nil, nil, fmt.Errorf("-D %s is not of the form name=value", definition)
		}
		line.properties.set(name, value)
	}
	return line, own, nil
}

func (c *CommandLine) all(names ...string) (values []string) {
	for _, name := range names {
		values = append(values, c.options[name]...)
	}
	return values
}

// one returns an option's first value, as Hadoop does.
func (c *CommandLine) one(name string) string { return append(c.all(name), "")[0] }

func (p properties) readXML(path string) error {
	var file struct {
		Properties []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"property"`
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = xml.Unmarshal(text, &file)
	}
	if err != nil {
		return fmt.Errorf("-conf %s: %w", path, err)
	}
	for _, property := range file.Properties {
		p.set(strings.TrimSpace(property.Name), property.Value)
	}
	return nil
}

var commandWord = lazy.Regexp(`'[^']*'?|"[^"]*"?|[^ '"]+`)

// splitCommand knows no shell: only spaces divide words, and each quote ends one.
func splitCommand(line string) (words []string) {
	for _, word := range commandWord().FindAllString(line, -1) {
		if quote := word[:1]; quote == "'" || quote == `"` {
			word = strings.TrimSuffix(word[1:], quote)
		}
		if word != "" {
			words = append(words, word)
		}
	}
	return words
}

var pathInList = lazy.Regexp(`(?:\{[^}]*\}|[^,])+`)

// splitPaths cuts at commas outside braces.
func splitPaths(lists []string) (paths []string) {
	for _, list := range lists {
		paths = append(paths, pathInList().FindAllString(list, -1)...)
	}
	return paths
}
