package bench

import (
	"github.com/ringmr/ringmr/bench/data"
	"github.com/ringmr/ringmr/core/compression"
)

// shapes are the races of awkward inputs and outputs against a plain one.
func shapes() []race {
	records, lines, words := terasort.sized(1e9), sortLines.sized(5e8), wordcount.sized(5e8).checked(sameWords)
	rounds := func(name, n string, size int64) entry {
		w := pagerank.sized(size).with("args.rounds=" + n)
		w.name += n
		return w.by(name, "examples/pagerank")
	}
	structs := work{"structs", events, nil, agreeing}
	join := work{"join", events, []string{"job=join"}, asManyLines}
	return append(formats(), []race{
		{name: "keys", about: "terasort of 1 GB.", entries: []entry{
			records.as("random"), records.on("ascending", data.Ascending).as("sorted"), records.on("descending", data.Descending).as("reversed"),
			records.on("equal", data.Equal).as("all equal"), records.on("zipf", data.Zipf).as("Zipf"),
		}},
		{name: "records", about: "`sort` of 500 MB.", entries: []entry{
			lines.on("lines100", data.Lines(100)).as("random lines of 100 bytes"), lines.on("urls", data.URLs).as("URLs"),
			lines.on("lines8", data.Lines(8)).as("8 bytes"), lines.on("lines1M", data.Lines(1e6)).as("1 MB"),
		}},
		{name: "combiner", about: "wordcount of 500 MB.", entries: []entry{
			words.as("the dictionary"), words.on("zipfwords", data.Words).as("Zipf, 4 million words"), words.on("distinct", data.DistinctWords).as("all distinct"),
		}},
		{name: "reducers", about: "terasort of 2 GB.", entries: []entry{
			terasort.as("the default, 15"), terasort.with("reducers=1").as("1"), terasort.with("reducers=5000").as("5,000"),
		}},
		{name: "hashed-reducers", about: "sessionize of 1 GB.", entries: []entry{
			sessionize.as("the default, 8"), sessionize.with("reducers=1").as("1"), sessionize.with("reducers=5000").as("5,000"),
		}},
		{name: "structs", about: "A Go job on the events.", entries: []entry{
			structs.with("job=packed").by("bytes packed by hand", "bench/programs/structs"), structs.with("job=structs").by("struct keys and values", "bench/programs/structs"),
		}},
		{name: "join", about: "Go jobs on the events.", entries: []entry{
			join.with("job=group").by("grouped by user", "bench/programs/join"), join.by("joined with each user's count", "bench/programs/join"),
		}},
		{name: "loop", about: "PageRank of 10 million edges.", entries: []entry{rounds("1 round", "1", 135e6), rounds("10 rounds", "10", 135e6)}},
		{name: "rounds", about: "PageRank of a tiny graph.", entries: []entry{rounds("1,000 rounds", "1000", 1e3)}},
	}...)
}

func formats() []race {
	lines := sortLines.sized(3e8).checked(sameLines)
	paired := lines.checked(asManyLines)
	paired.name = "paired"
	sequence := []string{"output_format=sequence"}
	in := []entry{
		lines.as("lines"), lines.with("format=key-value").as("key-value"), lines.with("format=tsv", "header=none").as("TSV"),
		lines.on("csv", data.CSV).with("format=csv", "header=none").as("CSV, with quotes"), lines.on("jsonl", data.JSONLines).with("format=jsonl").as("JSON Lines"),
		lines.on("reads", data.Reads).with("format=fastq").as("FASTQ"), lines.on("fasta", data.FASTA).with("format=fasta").as("FASTA"),
		{name: "SequenceFile", work: paired.with("format=sequence"), encode: sequence},
	}
	out := []entry{lines.as("text"), {name: "SequenceFile", work: paired.with(sequence...), decode: []string{"format=sequence"}}}
	for _, codec := range compression.Writable() {
		compress := []string{"compress=" + codec}
		in = append(in, entry{name: codec, work: lines, encode: compress})
		out = append(out, entry{name: codec, work: lines.with(compress...), decode: []string{}})
	}
	return []race{
		{name: "formats-in", mostRuns: 3, about: "`sort` of one file that holds 300 MB.", entries: in},
		{name: "formats-out", mostRuns: 3, about: "`sort` of 300 MB of events.", entries: out},
	}
}
