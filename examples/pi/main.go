// Command pi estimates π by throwing darts at a square. It has no input.
package main

import (
	"math/rand/v2"

	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/launcher"
)

func main() { launcher.Main(mr.NewJob("pi", estimate)) }

const dartsPerRound = 100_000

func estimate(p *mr.Plan) error {
	rounds := mr.Arg[int64](p, "rounds", 100)
	if rounds < 1 {
		return mr.BadArg("rounds", "must be at least 1")
	}
	hits, err := mr.Map(mr.Range(p, rounds, int(min(rounds, 1000))), throw).Fold(0, mr.Sum)
	pi := 4 * float64(hits) / float64(rounds*dartsPerRound)
	mr.Of(p, mr.Pair[string, float64]{Key: "pi", Value: pi}).WriteText()
	return err
}

// throw seeds its generator with the round, so the result is the same on any hosts.
func throw(_ *mr.Task, round int64, emit func(mr.None, int64)) error {
	random, hits := rand.New(rand.NewPCG(uint64(round), 0)), int64(0)
	for range dartsPerRound {
		if x, y := random.Float64(), random.Float64(); x*x+y*y < 1 {
			hits++
		}
	}
	emit(mr.None{}, hits)
	return nil
}
