// Command airports joins routes with airports, and ranks states by departing flights.
package main

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/launcher"
)

func main() { launcher.Main(mr.NewJob("airports", rankStates)) }

func rankStates(p *mr.Plan) error {
	states := mr.Map(mr.Lines(p, "airports"), row(7, "iata", func(f []string) (string, error) { return f[3], nil }))
	flights := mr.Map(mr.Lines(p, "routes"), row(3, "origin", func(f []string) (int, error) { return strconv.Atoi(f[2]) }))
	join := mr.Join[string, int, string]
	if mr.Arg(p, "broadcast", false) {
		join = mr.BroadcastJoin[string, int, string]
	}
	byState := mr.Map(join(flights, states), func(_ *mr.Task, j mr.Pair[string, mr.Joined[int, string]], emit func(string, int)) error {
		emit(j.Value.Right, j.Value.Left)
		return nil
	})
	totals := byState.GroupByKey().Combine(mr.Sum).Pairs()
	mr.Top(totals, mr.Arg(p, "top", 100), func(_ string, flights int) int { return flights }).WriteText()
	return nil
}

// row maps a line of CSV to its first field and a value. It passes over the header.
func row[V any](columns int, header string, value func(fields []string) (V, error)) mr.MapFunc[string, string, V] {
	return func(_ *mr.Task, line string, emit func(string, V)) error {
		reader := csv.NewReader(strings.NewReader(line))
		reader.FieldsPerRecord = columns
		fields, err := reader.Read()
		if err == io.EOF || err == nil && fields[0] == header {
			return nil
		} else if err != nil {
			return err
		}
		v, err := value(fields)
		emit(fields[0], v)
		return err
	}
}
