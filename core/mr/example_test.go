package mr_test

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/core/mr/mrtest"
)

// show runs a driver and prints its files.
func show(driver func(*mr.Plan) error, setup mrtest.Setup) {
	result, err := mrtest.Run(driver, setup)
	if err != nil {
		fmt.Println(err)
	}
	for _, name := range slices.Sorted(maps.Keys(result.Files)) {
		fmt.Printf("%s:\n%s", name, strings.ReplaceAll(result.Files[name], "\t", " "))
	}
}

// pairs reads lines of a word and a number.
func pairs(p *mr.Plan, input ...string) mr.Pairs[string, int] {
	return mr.Map(mr.Lines(p, input...), func(_ *mr.Task, line string, emit func(string, int)) error {
		word, number, _ := strings.Cut(line, " ")
		n, err := strconv.Atoi(number)
		emit(word, n)
		return err
	})
}

func Example() {
	show(func(p *mr.Plan) error {
		words := mr.Map(mr.Lines(p), func(_ *mr.Task, line string, emit func(string, int)) error {
			for word := range mr.Words(line) {
				emit(word, 1)
			}
			return nil
		})
		words.GroupByKey().Combine(mr.Sum).Pairs().WriteText()
		return nil
	}, mrtest.Setup{Input: "to be or not to be"})
	// Output:
	// part-r-00000:
	// be 2
	// not 1
	// or 1
	// to 2
}

func ExampleMap_error() {
	show(func(p *mr.Plan) error {
		pairs(p).WriteText()
		return nil
	}, mrtest.Setup{Input: "a 1\nb two\n"})
	// Output: stage 1 (map) failed: input, offset 4: strconv.Atoi: parsing "two": invalid syntax
}

func ExampleMapWith() {
	show(func(p *mr.Plan) error {
		mr.MapWith(mr.Lines(p), func(t *mr.Task) (mr.MapFunc[string, string, int], error) {
			seen := 0
			t.Cleanup(func() error { fmt.Println("lines seen:", seen); return nil })
			return func(_ *mr.Task, line string, emit func(string, int)) error {
				seen++
				emit(line, len(line))
				return nil
			}, nil
		}).WriteText()
		return nil
	}, mrtest.Setup{Input: "one\nthree\n"})
	// Output:
	// lines seen: 2
	// part-m-00000:
	// one 3
	// three 5
}

func ExampleReduce() {
	show(func(p *mr.Plan) error {
		mr.Reduce(pairs(p).GroupByKey(), func(_ *mr.Task, key string, values *mr.Values[int], emit func(string, []int)) error {
			emit(key, slices.Collect(values.All()))
			return nil
		}).WriteText()
		return nil
	}, mrtest.Setup{Input: "b 3\na 2\nb 1\n"})
	// Output:
	// part-r-00000:
	// a 2
	// b 3,1
}

func ExampleReduceTask() {
	show(func(p *mr.Plan) error {
		mr.ReduceTask(pairs(p).GroupByKey(), func(_ *mr.Task, groups iter.Seq2[string, *mr.Values[int]], emit func(string, int)) error {
			runningTotal := 0
			for key, values := range groups {
				for n := range values.All() {
					runningTotal += n
				}
				emit(key, runningTotal)
			}
			return nil
		}).WriteText()
		return nil
	}, mrtest.Setup{Input: "b 3\na 2\nb 1\n"})
	// Output:
	// part-r-00000:
	// a 2
	// b 6
}

func ExampleSortValuesBy() {
	show(func(p *mr.Plan) error {
		greatestFirst := mr.SortValuesBy(pairs(p).GroupByKey(), func(n int) mr.Desc[int] { return mr.Desc[int]{Value: n} })
		mr.Reduce(greatestFirst, func(_ *mr.Task, key string, values *mr.Values[int], emit func(string, int)) error {
			greatest, _ := values.Next()
			emit(key, greatest)
			return nil
		}).WriteText()
		return nil
	}, mrtest.Setup{Input: "a -2\nb 1\na -1\nb 7\n"})
	// Output:
	// part-r-00000:
	// a -1
	// b 7
}

func ExampleSortKeysBy() {
	show(func(p *mr.Plan) error {
		mr.SortKeysBy(pairs(p).GroupByKey(), strings.ToLower).TotalOrder().Pairs().WriteText()
		return nil
	}, mrtest.Setup{Input: "b 1\nC 2\nA 3\nB 4\n"})
	// Output:
	// part-r-00000:
	// A 3
	// B 4
	// b 1
	// C 2
}

func ExampleLeftJoin() {
	show(func(p *mr.Plan) error {
		mr.LeftJoin(pairs(p, "stock"), pairs(p, "prices")).WriteText()
		return nil
	}, mrtest.Setup{Inputs: map[string]string{"stock": "nut 5\nbolt 2\n", "prices": "nut 10\nscrew 30\n"}})
	// Output:
	// part-r-00000:
	// bolt 2 false 0
	// nut 5 true 10
}

func ExampleBroadcast() {
	show(func(p *mr.Plan) error {
		limit := mr.Broadcast(pairs(p, "limit"), func(all []mr.Pair[string, int]) int { return all[0].Value })
		mr.Map(pairs(p), func(t *mr.Task, pair mr.Pair[string, int], emit func(string, bool)) error {
			emit(pair.Key, pair.Value > limit.Get(t))
			return nil
		}).WriteText()
		return nil
	}, mrtest.Setup{Input: "a 3\nb 9\n", Inputs: map[string]string{"limit": "most 5"}})
	// Output:
	// part-m-00000:
	// a false
	// b true
}

func ExamplePairs_Cache() {
	show(func(p *mr.Plan) error {
		numbers := pairs(p).Cache()
		for {
			total, err := numbers.Fold(0, mr.Sum)
			if err != nil || total < 10 {
				numbers.WriteText()
				return err
			}
			numbers = mr.Map(numbers, func(_ *mr.Task, pair mr.Pair[string, int], emit func(string, int)) error {
				emit(pair.Key, pair.Value/2)
				return nil
			}).Cache()
		}
	}, mrtest.Setup{Input: "a 40\nb 24\n"})
	// Output:
	// part-m-00000:
	// a 5
	// b 3
}

func ExamplePairs_Write() {
	show(func(p *mr.Plan) error {
		pairs(p).Write(mr.Output[string, int]{Name: "by-key", Dir: func(key string, _ int) string { return key }})
		mr.Top(pairs(p), 1, func(_ string, n int) int { return n }).Write(mr.Output[string, int]{Name: "best"})
		return nil
	}, mrtest.Setup{Input: "a 1\n../x 2\n_y 3\n"})
	// Output:
	// best/part-r-00000:
	// _y 3
	// by-key/%2E.%2Fx/part-m-00000:
	// ../x 2
	// by-key/%5Fy/part-m-00000:
	// _y 3
	// by-key/a/part-m-00000:
	// a 1
}

// wholeFiles makes one record of each input file.
type wholeFiles struct{}

func (wholeFiles) Splits(p *mr.Plan) (splits []mr.Split[mr.File], _ error) {
	for _, f := range p.Files() {
		splits = append(splits, mr.Split[mr.File]{Data: f, Bytes: f.Size(), Hosts: f.Hosts()})
	}
	return splits, nil
}

func (wholeFiles) Read(t *mr.Task, f mr.File, emit func([]byte)) error {
	r, err := t.Open(f)
	if err != nil {
		return err
	}
	content, err := io.ReadAll(r)
	emit(content)
	return err
}

func ExampleInputFormat() {
	show(func(p *mr.Plan) error {
		mr.Map(mr.Read(p, wholeFiles{}), func(_ *mr.Task, content []byte, emit func(string, int)) error {
			emit("bytes", len(content))
			return nil
		}).WriteText()
		return nil
	}, mrtest.Setup{Input: "two\nlines\n"})
	// Output:
	// part-m-00000:
	// bytes 10
}

// jsonLines writes an object for each pair.
type jsonLines struct{ encoder *json.Encoder }

func (jsonLines) Open(_ *mr.Task, part *mr.Part) (mr.Writer[string, int], error) {
	return jsonLines{json.NewEncoder(part.Create(".jsonl"))}, nil
}

func (w jsonLines) Write(key string, n int) error { return w.encoder.Encode(map[string]int{key: n}) }
func (jsonLines) Close() error                    { return nil }

func ExampleOutputFormat() {
	show(func(p *mr.Plan) error {
		pairs(p).Write(mr.Output[string, int]{Format: jsonLines{}})
		return nil
	}, mrtest.Setup{Input: "a 1\n"})
	// Output:
	// part-m-00000.jsonl:
	// {"a":1}
}
