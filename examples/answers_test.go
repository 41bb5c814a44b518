package examples

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ringmr/ringmr/bench/data"
	"github.com/ringmr/ringmr/bench/testbed"
)

func generate(t *testing.T, path string, generator data.Generator, size int64) (lines []string) {
	t.Helper()
	testbed.Must(t, data.WriteFile(path, generator, size))
	testbed.Must(t, data.Scan(path, bufio.ScanLines, func(line []byte) { lines = append(lines, string(line)) }))
	return lines
}

func format[K comparable, V any](values map[K]V) (lines []string) {
	for key, value := range values {
		lines = append(lines, fmt.Sprintf("%v\t%v", key, value))
	}
	return lines
}

func shakespeare(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(testbed.PublicFile(t, "real/tinyshakespeare.txt"))
	testbed.Must(t, err)
	return string(text)
}

func wordCount(t *testing.T, dir string) (settings, want []string) {
	t.Helper()
	text, counts := shakespeare(t), map[string]int{}
	for _, word := range strings.Fields(text) {
		counts[word]++
	}
	return []string{"input=" + testbed.Write(t, dir, "in", text)}, format(counts)
}

func sessions(t *testing.T, dir string) (settings, want []string) {
	t.Helper()
	clicks := map[string][][]string{}
	for _, line := range generate(t, dir+"/in", data.Events, 30e6) {
		fields := strings.Split(line, "\t")
		clicks[fields[0]] = append(clicks[fields[0]], fields)
	}
	at := func(click []string) int64 { n, _ := strconv.ParseInt(click[1], 10, 64); return n }
	for user, rest := range clicks {
		slices.SortStableFunc(rest, func(a, b []string) int { return strings.Compare(a[1], b[1]) })
		for n := 1; len(rest) > 0; n++ {
			if n == len(rest) || at(rest[n])-at(rest[n-1]) > 1800 {
				start := time.Unix(at(rest[0]), 0).UTC().Format(time.RFC3339)
				want = append(want, fmt.Sprintf("%s\t%s\t%d\t%d\t%s\t%s", user, start, at(rest[n-1])-at(rest[0]), n, rest[0][2], rest[n-1][2]))
				rest, n = rest[n:], 0
			}
		}
	}
	return []string{"input=" + dir + "/in"}, want
}

func index(t *testing.T, dir string) (settings, want []string) {
	t.Helper()
	text, counts := shakespeare(t), map[string]map[string]int{}
	for i := range 11 {
		file, book := fmt.Sprint("book", i), text[i*100_000:][:100_000]
		testbed.Write(t, dir, "books/"+file, book)
		for _, word := range strings.Fields(strings.ToLower(book)) {
			if counts[word] == nil {
				counts[word] = map[string]int{}
			}
			counts[word][file]++
		}
	}
	for word, byFile := range counts {
		files := slices.Sorted(maps.Keys(byFile))
		slices.SortStableFunc(files, func(a, b string) int { return byFile[b] - byFile[a] })
		for i, file := range files {
			files[i] = fmt.Sprint(byFile[file], ":", file)
		}
		want = append(want, word+"\t"+strings.Join(files, ","))
	}
	return []string{"input=" + dir + "/books"}, want
}

func airports(t *testing.T, _ string) (settings, want []string) {
	t.Helper()
	read := func(input, name string) [][]string {
		path := testbed.PublicFile(t, name)
		settings = append(settings, "inputs."+input+"="+path)
		text, err := os.ReadFile(path)
		testbed.Must(t, err)
		rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
		testbed.Must(t, err)
		return rows[1:]
	}
	states, flights := map[string]string{}, map[string]int{}
	for _, row := range read("airports", "real/airports.csv") {
		states[row[0]] = row[3]
	}
	for _, row := range read("routes", "real/flights-airport.csv") {
		n, _ := strconv.Atoi(row[2])
		flights[states[row[0]]] += n
	}
	return settings, format(flights)
}

func pageRank(t *testing.T, dir string) (settings, want []string) {
	t.Helper()
	var edges [][2]string
	ranks, links := map[string]float64{}, map[string]float64{}
	// Every third page has no links.
	lines := slices.DeleteFunc(generate(t, dir+"/in", data.Edges, 1e6), func(line string) bool { return line[strings.Index(line, "\t")-1]%3 == 0 })
	for _, line := range lines {
		from, to, _ := strings.Cut(line, "\t")
		edges, ranks[from], ranks[to], links[from] = append(edges, [2]string{from, to}), 1, 1, links[from]+1
	}
	for change, n := 1.0, float64(len(ranks)); change > 1e-6; {
		next, stranded := map[string]float64{}, 0.0
		for _, e := range edges {
			next[e[1]] += ranks[e[0]] / links[e[0]]
		}
		for page, rank := range ranks {
			if links[page] == 0 {
				stranded += rank
			}
		}
		change = 0
		for page, old := range ranks {
			ranks[page] = 0.15 + 0.85*(next[page]+stranded/n)
			change += math.Abs(ranks[page]-old) / n
		}
	}
	return []string{"input=" + testbed.Write(t, dir, "in", strings.Join(lines, "\n"))}, format(ranks)
}

// The clouds lie so far apart that each one's mean is the answer.
func kMeans(t *testing.T, dir string) (settings, want []string) {
	t.Helper()
	const clouds, each = 4, 100_000
	var text strings.Builder
	var sums [clouds][2]float64
	random := rand.New(rand.NewPCG(1, 1))
	for i := range clouds * each {
		cloud := i % clouds
		x, y := 100+float64(cloud)*50+random.NormFloat64(), 10+random.NormFloat64()
		sums[cloud] = [2]float64{sums[cloud][0] + x, sums[cloud][1] + y}
		fmt.Fprintf(&text, "%v\t%v\n", x, y)
	}
	for _, sum := range sums {
		want = append(want, fmt.Sprintf("%v\t%v", sum[0]/each, sum[1]/each))
	}
	return []string{"input=" + testbed.Write(t, dir, "in", text.String()), fmt.Sprint("args.k=", clouds)}, want
}

func pi(t *testing.T, _ string) (settings, want []string) {
	t.Helper()
	hits := 0
	for round := range uint64(20) {
		random := rand.New(rand.NewPCG(round, 0))
		for range 100_000 {
			hits += 1 - int(math.Hypot(random.Float64(), random.Float64()))
		}
	}
	estimate := 4 * float64(hits) / 2e6
	if math.Abs(estimate-math.Pi) > 0.01 {
		t.Fatal(estimate)
	}
	return []string{"args.rounds=20"}, []string{fmt.Sprint("pi\t", estimate)}
}
