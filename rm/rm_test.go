package rm

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/ringmr/ringmr/core/mem"
	"github.com/ringmr/ringmr/core/plan"
)

// cluster has jobs that give back processors only when forced, or else at once.
type cluster struct {
	*testing.T
	Manager
	stubborn bool
}

func newCluster(t *testing.T, nodes, cpus int, queues ...Queue) *cluster {
	t.Helper()
	c := &cluster{T: t, stubborn: true}
	c.do(Configure{queues, 10 * time.Second})
	for i := range nodes {
		c.do(NodeUp{Node: fmt.Sprint("n", i), Rack: fmt.Sprint(i / 2), Resources: Resources{cpus, int64(cpus) * 400}, ForMasters: 2 * mem.MinMaster})
	}
	return c
}

func (c *cluster) do(events ...Event) {
	for left := len(events) + 1000; len(events) > 0; events, left = events[1:], left-1 {
		if left == 0 {
			c.Fatal("processors change hands for ever")
		}
		for _, action := range c.Step(events[0]) {
			if g, ok := action.(Grant); ok && (g.Force || !c.stubborn) {
				events = append(events, Yield{g.ID, g.Version})
			}
		}
		held := map[string]int{}
		for _, container := range c.Containers() {
			if held[container.Node] += container.CPUs; held[container.Node] > container.Most.CPUs {
				c.Fatalf("%s is overbooked", container.Node)
			}
		}
	}
}

func (c *cluster) wait(d time.Duration) {
	for range d / TickPeriod {
		c.do(Tick{})
	}
}

func (c *cluster) submit(job, queue string, tasks int) {
	c.do(JobUp{Job: job, Queue: queue}, Ask{Job: job, Tasks: tasks})
}

func (c *cluster) held(by func(Container) string) map[string]int {
	held := map[string]int{}
	for _, container := range c.Containers() {
		if container.CPUs > 0 || container.Master {
			held[by(container)] += max(container.CPUs, 1)
		}
	}
	return held
}

func byJob(c Container) string { return c.Job }

func (c *cluster) want(by func(Container) string, want string) {
	c.Helper()
	if got := fmt.Sprint(c.held(by)); got != "map["+want+"]" {
		c.Fatalf("got %s, want %s", got, want)
	}
}

var seventyThirty = []Queue{{"a", 0.7, 1, false}, {"b", 0.3, 0.5, false}}

func TestCapacityIsLentAndComesBack(t *testing.T) {
	c := newCluster(t, 5, 4, seventyThirty...)
	c.submit("b1", "b", 99)
	c.want(byJob, "b1:10")
	c.wait(time.Second)
	c.submit("a1", "a", 99)
	c.wait(8 * time.Second)
	c.want(byJob, "a1:10 b1:10")
	c.wait(2 * time.Second)
	c.want(byJob, "a1:14 b1:6")
	c.submit("a2", "a", 99)
	c.submit("small", "b", 1)
	c.wait(10 * time.Second)
	c.want(byJob, "a1:7 a2:7 b1:5 small:1")
	c.do(Ask{Job: "b1"}, Ask{Job: "small"}, Ask{Job: "a2"})
	c.wait(10 * time.Second)
	c.want(byJob, "a1:20")
}

func TestMemoryCountsLikeProcessors(t *testing.T) {
	c := newCluster(t, 5, 4, seventyThirty...)
	c.submit("a1", "a", 99)
	c.do(JobUp{Job: "fat", Queue: "b"}, Ask{Job: "fat", Tasks: 99, Need: plan.Need{Memory: 900}})
	c.wait(10 * time.Second)
	c.want(byJob, "a1:14 fat:6")
}

func TestOneTaskMayExceedTheCeiling(t *testing.T) {
	c := newCluster(t, 1, 4, seventyThirty...)
	c.submit("wide", "b", 1)
	c.do(Ask{Job: "wide", Tasks: 9, Need: plan.Need{CPUs: 3}})
	c.want(byJob, "wide:3")
}

func TestPriority(t *testing.T) {
	c := newCluster(t, 2, 4, Queue{"q", 1, 1, true})
	c.submit("first", "q", 99)
	c.submit("second", "q", 99)
	c.do(JobUp{Job: "urgent", Priority: 1}, Ask{Job: "urgent", Tasks: 6})
	c.wait(10 * time.Second)
	c.want(byJob, "first:2 urgent:6")
}

func TestPrefersHostThenRack(t *testing.T) {
	c, byNode := newCluster(t, 4, 1, seventyThirty...), func(c Container) string { return c.Node }
	c.do(JobUp{Job: "j"}, Ask{Job: "j", Tasks: 9, Prefer: []string{"n3"}})
	for _, want := range []string{"n3:1", "n2:1 n3:1", "n0:1 n1:1 n2:1 n3:1"} {
		c.want(byNode, want)
		c.wait(time.Second)
	}
	c.stubborn = false
	c.do(Drain{"n0"}, NodeDown{"n1"})
	c.want(byNode, "n2:1 n3:1")
}

func TestMastersLeaveRoom(t *testing.T) {
	c := newCluster(t, 2, 1, seventyThirty...)
	for i, queue := range strings.Split("aaaaab", "") {
		job := fmt.Sprint(queue, i)
		c.do(JobUp{Job: job, Queue: queue}, AskMaster{Job: job, Nodes: []string{"n0", "n1"}})
	}
	c.do(Ask{Job: "a0", Tasks: 9})
	c.want(func(c Container) string { return fmt.Sprint(c.Job, c.Master) }, "a0false:2 a0true:1 a1true:1 a2true:1 b5true:1")
}

// Whatever has come and gone, use settles at the shares and then stays still.
func TestSharesSettle(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		c := newCluster(t, 3+r.IntN(5), 4+r.IntN(5), seventyThirty...)
		c.stubborn = seed%2 == 0
		jobs := []string{"a1", "b1", "a2", "b2"}
		for _, job := range jobs {
			c.do(JobUp{Job: job, Queue: job[:1]})
		}
		for range 20 {
			c.do(Ask{Job: jobs[r.IntN(4)], Tasks: r.IntN(30), Need: plan.Need{CPUs: r.IntN(4)}})
			c.wait(time.Duration(r.IntN(3)) * time.Second)
		}
		for _, job := range jobs {
			c.do(Ask{Job: job, Tasks: 999})
		}
		c.wait(11 * time.Second)
		held := c.held(func(c Container) string { return c.Job[:1] })
		if share := float64(held["a"]) / float64(c.total.CPUs); math.Abs(share-0.7) > 0.05 || held["a"]+held["b"] < c.total.CPUs || c.unsettled {
			t.Fatalf("seed %d: %v of %d", seed, held, c.total.CPUs)
		}
	}
}
