package console

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// linePeriod is how often progress goes to a file.
const linePeriod = 30 * time.Second

// Progress is how far a stage is.
type Progress struct {
	Stage       string
	Fraction    float64
	Done, Tasks int
	Bytes       int64
	Took        time.Duration
	Status      string
}

func (p Progress) detail() string {
	parts := []string{fmt.Sprintf("%.0f%%, %d of %d tasks", 100*p.Fraction, p.Done, p.Tasks)}
	if p.Bytes > 0 && p.Took > 0 {
		parts = append(parts, humanize.Bytes(uint64(float64(p.Bytes)/p.Took.Seconds()))+"/s")
	}
	if p.Fraction > 0.01 && p.Fraction < 1 {
		parts = append(parts, fmt.Sprint(time.Duration(float64(p.Took)*(1-p.Fraction)/p.Fraction).Round(time.Second), " left"))
	}
	return strings.Join(strings.Fields(strings.Join(parts, ", ")+" "+Escape(p.Status)), " ")
}

func (p Progress) String() string { return p.Stage + ": " + p.detail() }

// bars has one for the stage that runs. Those of earlier stages stay above it.
type bars struct {
	*mpb.Progress
	stage  string
	bar    *mpb.Bar
	detail *atomic.Pointer[string]
}

const barSteps = 1000

// Progress shows a bar on a terminal, and elsewhere a line now and then. Neither has colour.
func (c *Console) Progress(p Progress) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.quiet:
	case term.IsTerminal(int(c.file.Fd())) && os.Getenv("TERM") != "dumb":
		if c.bars == nil {
			c.bars = &bars{Progress: mpb.New(mpb.WithOutput(c.file), mpb.WithWidth(24), mpb.PopCompletedMode())}
		}
		c.bars.show(p)
	case time.Since(c.lastLine) >= linePeriod:
		c.lastLine = time.Now()
		_, _ = fmt.Fprintln(c.file, p) // there is nowhere else to complain
	}
}

func (b *bars) show(p Progress) {
	if b.stage != p.Stage {
		if b.bar != nil {
			b.detail.Store(new("done"))
			b.bar.SetCurrent(barSteps)
		}
		detail := new(atomic.Pointer[string])
		detail.Store(new(""))
		b.stage, b.detail = p.Stage, detail
		b.bar = b.AddBar(barSteps, mpb.PrependDecorators(decor.Name(p.Stage, decor.WC{W: 17, C: decor.DindentRight})),
			mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return *detail.Load() })))
	}
	b.detail.Store(new(p.detail()))
	b.bar.SetCurrent(min(int64(p.Fraction*barSteps), barSteps-1))
}

// EndProgress takes the bar away.
func (c *Console) EndProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bars != nil {
		c.bars.bar.Abort(true)
		c.bars.Wait()
		c.bars = nil
	}
}
