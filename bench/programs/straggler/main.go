// Straggler is a job whose functions wait as if they computed, ten times as long on the
// host that args.slow names. So any number of hosts fit on a small machine.
package main

import (
	"os"
	"time"

	"github.com/ringmr/ringmr/core/mr"
	"github.com/ringmr/ringmr/launcher"
)

func main() { launcher.Main(mr.NewJob("straggler", drive)) }

func drive(p *mr.Plan) error {
	pause := 10 * time.Millisecond
	if host, _ := os.Hostname(); host == mr.Arg(p, "slow", "") {
		pause *= 10
	}
	dealt := mr.Map(mr.Range(p, 1920, mr.Arg(p, "tasks", 96)), func(_ *mr.Task, n int64, emit func(int64, int64)) error {
		time.Sleep(pause)
		emit(n%480, n)
		return nil
	})
	mr.Reduce(dealt.GroupByKey(), func(_ *mr.Task, key int64, _ *mr.Values[int64], emit func(int64, mr.None)) error {
		time.Sleep(pause)
		emit(key, mr.None{})
		return nil
	}).WriteText()
	return nil
}
