package bench

import (
	"slices"

	"github.com/ringmr/ringmr/bench/data"
)

var (
	events = input{name: "events", size: 1e9, generate: data.Events}

	terasort   = work{"terasort", input{name: "records", size: 2e9, generate: data.Records}, []string{"job=terasort"}, sortedRecords}
	wordcount  = work{"wordcount", input{name: "dictionary", size: 1e9, generate: data.Dictionary}, []string{"job=wordcount"}, agreeing}
	sessionize = work{"sessionize", events, []string{"job=sessionize"}, agreeing}
	sortLines  = work{"sort", events, []string{"job=sort"}, sortedLines}
	pipes      = work{"pipes", events, []string{"mapper=cat", "reducer=cat"}, sameLines}
	kmers      = work{"kmers", input{name: "reads", size: 1e6 * data.ReadSize, generate: data.Reads}, []string{"job=kmers"}, agreeing}
	pagerank   = work{"pagerank", input{name: "edges", size: 135e6, generate: data.Edges}, []string{"args.rounds=10", "args.tolerance=-1"}, check{digest: digestRanks}}
)

func (w work) with(settings ...string) work {
	w.settings = slices.Concat(w.settings, settings)
	return w
}

func (w work) sized(size int64) work {
	w.input.size = size
	return w
}

func (w work) on(name string, generate data.Generator) work {
	w.input.name, w.input.generate = name, generate
	return w
}

func (w work) checked(c check) work {
	w.check = c
	return w
}

func (w work) as(name string) entry { return entry{name: name, work: w} }

func (w work) by(name, program string) entry { return entry{name: name, work: w, program: program} }

func (w work) peer(name, peer string) entry { return entry{name: name, work: w, peer: peer} }

// beside is ringmr, others, and the cost of copying the input.
func (w work) beside(others ...entry) []entry {
	return slices.Concat([]entry{w.as("ringmr")}, others, []entry{w.checked(check{}).peer("`cp`", "cp")})
}

// rivalries are the races against other systems.
func rivalries() []race {
	small := wordcount.sized(1e5)
	module := wordcount
	module.settings = nil
	files := work{"files", input{"words", 1e8, data.Words, 1000}, wordcount.settings, sameWords}
	races := []race{
		{name: "terasort", quick: true, about: "20 million `gensort -a` records, 2 GB.", entries: terasort.beside(
			terasort.peer("DuckDB", "duckdb"), terasort.checked(check{}).peer("`dd`, direct and synced", "dd"))},
		{
			name: "wordcount", quick: true, about: "25 copies of the GNU Collaborative International Dictionary of English, 1 GB.",
			entries: wordcount.beside(module.by("the module that `mrlaunch new` writes", newModule), wordcount.peer("DuckDB", "duckdb")),
		},
		{name: "sessionize", quick: true, about: "30 million events of a million users, in no order, 1 GB.", entries: sessionize.beside(sessionize.peer("DuckDB", "duckdb"))},
		{name: "small", quick: true, about: "The words of the dictionary's first 100 KB.", entries: small.beside(small.peer("DuckDB", "duckdb"))},
		{name: "sort", about: "sessionize's events, as lines.", entries: sortLines.beside(sortLines.peer("GNU sort on all cores", "unix"))},
		{name: "pipes", about: "The same, with `cat` as mapper and reducer.", entries: pipes.beside(pipes.peer("`cat`, GNU sort, `cat`", "unix"))},
		{name: "kmers", about: "A million simulated reads of 150 bases, 316 MB.", entries: kmers.beside(kmers.peer("KMC, count and dump", "kmc"))},
		{name: "files", about: "Listing 100,000 files and counting their words, 100 MB.", entries: []entry{files.as("ringmr"), files.peer("`find` and `cat` alone", "unix")}},
		{
			name: "pagerank", mostRuns: 3, about: "Ten rounds of [the example](../examples/pagerank/main.go) on 10 million edges.",
			entries: []entry{pagerank.by("ringmr", "examples/pagerank"), pagerank.peer("Spark's DataFrames", "spark")},
		},
	}
	for _, w := range []work{terasort, wordcount, sessionize} {
		races = append(races, race{
			name: w.name + "-jvm", mostRuns: 3, about: "The same job and input, beside Spark and Hadoop in local mode.",
			entries: []entry{w.as("ringmr"), w.peer("Spark", "spark"), w.peer("Hadoop", "hadoop")},
		})
	}
	return races
}
