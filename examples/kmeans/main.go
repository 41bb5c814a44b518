// Command kmeans finds k clusters among points in the plane, by Lloyd's algorithm.
package main

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/launcher"
)

func main() { launcher.Main(mr.NewJob("kmeans", kMeans)) }

type point struct{ X, Y float64 }

func (p point) distance(q point) float64 { return (p.X-q.X)*(p.X-q.X) + (p.Y-q.Y)*(p.Y-q.Y) }

// mass is a sum of points.
type mass struct {
	Sum    point
	Points float64
}

func add(a, b mass) mass {
	return mass{point{a.Sum.X + b.Sum.X, a.Sum.Y + b.Sum.Y}, a.Points + b.Points}
}

func kMeans(p *mr.Plan) error {
	k, rounds := mr.Arg(p, "k", 3), mr.Arg(p, "rounds", 100)
	points := mr.Map(mr.Lines(p), parsePoint).Cache()
	// With equal scores, the top k are the first k.
	centres, err := mr.Top(points, k, func(point, mr.None) mr.None { return mr.None{} }).Collect()
	for moved := true; err == nil && moved && rounds > 0; rounds-- {
		var clusters []mr.Pair[int, mass]
		clusters, err = assign(points, slices.Clone(centres)).GroupByKey().Combine(add).Pairs().Collect()
		moved = false
		for _, c := range clusters {
			mean := point{c.Value.Sum.X / c.Value.Points, c.Value.Sum.Y / c.Value.Points}
			moved = moved || mean.distance(centres[c.Key].Key) > 1e-18
			centres[c.Key].Key = mean
		}
	}
	mr.Of(p, centres...).WriteText()
	return err
}

func assign(points mr.Pairs[point, mr.None], centres []mr.Pair[point, mr.None]) mr.Pairs[int, mass] {
	return mr.Map(points, func(_ *mr.Task, p mr.Pair[point, mr.None], emit func(int, mass)) error {
		nearest, least := 0, math.Inf(1)
		for i, centre := range centres {
			if d := p.Key.distance(centre.Key); d < least {
				nearest, least = i, d
			}
		}
		emit(nearest, mass{p.Key, 1})
		return nil
	})
}

func parsePoint(_ *mr.Task, line string, emit func(point, mr.None)) error {
	left, right, _ := strings.Cut(line, "\t")
	x, xErr := strconv.ParseFloat(left, 64)
	y, yErr := strconv.ParseFloat(right, 64)
	emit(point{x, y}, mr.None{})
	return errors.Join(xErr, yErr)
}
