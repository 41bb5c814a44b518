package bench

import "github.com/ringmr/ringmr/bench/data"

// settings are the races of ringmr against itself with more or less memory, cores, hosts and input.
func settings() []race {
	spread := func(name, hosts string, w work) entry { return entry{name: name, work: w, hosts: hosts} }
	twoHosts := terasort.with("cpus=1", "memory=6GiB")
	noise := terasort.on("noise", data.Noise).sized(1e9).with("cpus=1", "memory=2GiB")
	shaped := []entry{
		{name: "a quarter on each host, QUIC", work: noise, hosts: "n[1-4]", sharded: true},
		{name: "a quarter on each host, TCP", work: noise.with("transport=tcp"), hosts: "n[1-4]", sharded: true},
		spread("one shared file, QUIC", "n[1-4]", noise),
	}
	races := []race{
		{name: "memory", about: "terasort of 2 GB.", entries: []entry{terasort.as("in memory"), terasort.with("memory=200MiB").as("in 200 MiB")}},
		{name: "hosts", hosts: 2, about: "terasort of 2 GB. The hosts are network namespaces, started over SSH.", entries: []entry{
			terasort.as("1 host of 2 cores"), spread("2 of 1, QUIC", "n[1-2]", twoHosts), spread("2 of 1, TCP", "n[1-2]", twoHosts.with("transport=tcp")),
		}},
		{
			name: "links", hosts: 4, linkRate: 200e6, linkQueue: "2ms", mostRuns: 3, entries: shaped,
			about: "terasort of 1 GB of random bytes on 4 such hosts. Links are shaped to 200 Mbit/s both ways, and queue about 180 KB. The shuffle's bytes on the wire are set against the whole reduce stage.",
		},
		{name: "deep-queues", hosts: 4, linkRate: 200e6, linkQueue: "20ms", mostRuns: 3, entries: shaped, about: "The same, with queues of about 630 KB."},
		{name: "threads", about: "sessionize of 1 GB in 8 GiB, with more threads than cores.", entries: []entry{
			sessionize.with("memory=8GiB").as("one for each core"), sessionize.with("memory=8GiB", "cpus=64").as("64"), sessionize.with("memory=8GiB", "cpus=256").as("256"),
		}},
	}
	for _, w := range []work{terasort, wordcount, sessionize} {
		races = append(races, race{name: w.name + "-cores", about: "Under `taskset`.", entries: []entry{{name: "2 cores", work: w, cores: "0,1"}, {name: "1 core", work: w, cores: "0"}}})
	}
	spilling := terasort.with("memory=128MiB")
	spilling.name = "spilling"
	for _, w := range []work{terasort, spilling, wordcount, sessionize, sortLines, pipes, kmers} {
		races = append(races, race{
			name: w.name + "-growth", about: "With `" + w.settings[len(w.settings)-1] + "`.",
			entries: []entry{w.sized(w.input.size / 10).as("1x"), w.as("10x")},
		})
	}
	return races
}
