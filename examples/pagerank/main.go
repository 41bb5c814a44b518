// Command pagerank ranks the pages of a graph, looping until the ranks settle.
package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/launcher"
)

func main() { launcher.Main(mr.NewJob("pagerank", pageRank)) }

const damping = 0.85

type page struct {
	Rank, Change float64
	Links        []int32
}

// totals is what the driver learns from a round. Stranded is the rank of the pages
// with no links, which goes to all.
type totals struct{ Pages, Change, Stranded float64 }

func pageRank(p *mr.Plan) error {
	tolerance, rounds := mr.Arg(p, "tolerance", 1e-6), mr.Arg(p, "rounds", 100)
	pages := readGraph(p).Cache()
	sum, err := sumUp(pages)
	for round := 1; err == nil && round <= rounds && sum.Change > tolerance*sum.Pages; round++ {
		next := step(pages, 1-damping+damping*sum.Stranded/sum.Pages).Cache()
		sum, err = sumUp(next)
		pages.Release()
		pages = next
	}
	mr.Map(pages, func(_ *mr.Task, p mr.Pair[int32, page], emit func(int32, float64)) error {
		emit(p.Key, p.Value.Rank)
		return nil
	}).GroupByKey().Pairs().WriteText()
	return err
}

// readGraph gives each page a rank of 1.
func readGraph(p *mr.Plan) mr.Pairs[int32, page] {
	const noLink = -1
	links := mr.Map(mr.Lines(p), func(_ *mr.Task, line string, emit func(int32, int32)) error {
		source, target, _ := strings.Cut(line, "\t")
		from, fromOK := mr.ParseInt(source)
		to, toOK := mr.ParseInt(target)
		if !fromOK || !toOK || min(from, to) < 0 || max(from, to) > math.MaxInt32 {
			return fmt.Errorf("want two page numbers with a tab between, not %q", line)
		}
		emit(int32(from), int32(to))
		emit(int32(to), noLink)
		return nil
	})
	return mr.Reduce(links.GroupByKey(), func(_ *mr.Task, id int32, targets *mr.Values[int32], emit func(int32, page)) error {
		p := page{Rank: 1, Change: 1}
		for to := range targets.All() {
			if to != noLink {
				p.Links = append(p.Links, to)
			}
		}
		emit(id, p)
		return nil
	})
}

func step(pages mr.Pairs[int32, page], base float64) mr.Pairs[int32, page] {
	shares := mr.Map(pages, func(_ *mr.Task, p mr.Pair[int32, page], emit func(int32, float64)) error {
		share := p.Value.Rank / float64(len(p.Value.Links))
		for _, to := range p.Value.Links {
			emit(to, share)
		}
		return nil
	})
	received := shares.GroupByKey().Combine(mr.Sum).Pairs()
	return mr.CoGroup(pages, received, func(_ *mr.Task, id int32, old *mr.Values[page], sums *mr.Values[float64], emit func(int32, page)) error {
		p, _ := old.Next()
		sum, _ := sums.Next()
		rank := base + damping*sum
		emit(id, page{rank, math.Abs(rank - p.Rank), p.Links})
		return nil
	})
}

func sumUp(pages mr.Pairs[int32, page]) (totals, error) {
	return mr.Map(pages, func(_ *mr.Task, p mr.Pair[int32, page], emit func(mr.None, totals)) error {
		t := totals{Pages: 1, Change: p.Value.Change}
		if len(p.Value.Links) == 0 {
			t.Stranded = p.Value.Rank
		}
		emit(mr.None{}, t)
		return nil
	}).Fold(totals{}, func(a, b totals) totals {
		return totals{a.Pages + b.Pages, a.Change + b.Change, a.Stranded + b.Stranded}
	})
}
