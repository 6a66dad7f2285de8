package sim

import (
	"time"

	"github.com/ratelab/ratelab/limiter"
)

// Jitter hands a token to a neighbouring request, so single verdicts cannot be
// compared. Counts part when, over the run or any window, they differ by more
// than partingShare of the events and by more than partingCount.
const (
	partingWindow = 2 * time.Second
	partingShare  = 0.05
	partingCount  = 10
	partingTick   = 50 * time.Millisecond // how far the window slides at a time
)

// verdictCounts counts the events that have a recorded verdict.
type verdictCounts struct{ events, recorded, predicted int64 }

func (c verdictCounts) minus(earlier verdictCounts) verdictCounts {
	return verdictCounts{c.events - earlier.events, c.recorded - earlier.recorded, c.predicted - earlier.predicted}
}

func (c verdictCounts) gap() int64 { return max(c.recorded-c.predicted, c.predicted-c.recorded) }

// surplus is by how much the gap passes the share that jitter may explain.
func (c verdictCounts) surplus() float64 { return float64(c.gap()) - partingShare*float64(c.events) }

func (c verdictCounts) part() bool { return c.gap() > partingCount && c.surplus() > 0 }

// A tick is a short stretch that holds events, with the running counts on each side.
type tick struct {
	start         time.Duration
	before, after verdictCounts
}

// A comparison is the part of a tally that holds recorded verdicts against predicted ones.
type comparison struct {
	line     *Timeline
	total    verdictCounts
	agreed   int64
	window   []tick // the last is still open
	partings []Parting
	opening  verdictCounts // the running counts where the last parting began
}

func newComparison(line *Timeline) *comparison {
	line.Recorded = line.newSeries()
	return &comparison{line: line}
}

func (c *comparison) add(m moment, events []limiter.Event, rejected limiter.Bitset, from, to int) {
	before := c.total.recorded
	for i := from; i < to; i++ {
		event := &events[i]
		if event.Recorded != limiter.Admitted && event.Recorded != limiter.Rejected {
			continue
		}
		if len(c.window) == 0 || event.At >= c.window[len(c.window)-1].start+partingTick {
			c.slide(event.At.Truncate(partingTick))
			c.window = append(c.window, tick{start: event.At.Truncate(partingTick), before: c.total})
		}
		recorded, predicted := event.Recorded == limiter.Rejected, rejected.Has(i)
		c.total.events++
		c.total.recorded += bit(recorded)
		c.total.predicted += bit(predicted)
		c.agreed += bit(recorded == predicted)
	}
	c.line.Recorded.add(m, c.total.recorded-before)
}

// slide closes the open tick, and judges each window on the way to the one that ends with the tick at next.
func (c *comparison) slide(next time.Duration) {
	if len(c.window) == 0 {
		return
	}
	c.window[len(c.window)-1].after = c.total
	c.judge()
	for len(c.window) > 0 && next-c.window[0].start >= partingWindow {
		leaves := c.window[0].start + partingWindow
		if c.window = c.window[1:]; len(c.window) > 0 && leaves < next {
			c.judge()
		}
	}
}

// judge records the window if its counts part, trimmed to the ticks that made them.
func (c *comparison) judge() {
	whole := c.total.minus(c.window[0].before)
	if !whole.part() {
		return
	}
	first, last := c.window[0], c.window[len(c.window)-1]
	for _, t := range c.window {
		if c.total.minus(t.before).surplus() > c.total.minus(first.before).surplus() {
			first = t
		}
	}
	for _, t := range c.window {
		if t.start >= first.start && t.after.minus(first.before).surplus() > last.after.minus(first.before).surplus() {
			last = t
		}
	}
	if n := len(c.partings); n == 0 || first.start > time.Duration(c.partings[n-1].To)+partingWindow/2 {
		c.partings, c.opening = append(c.partings, Parting{From: max(Seconds(first.start), c.line.Start)}), first.before
	}
	if p, end := &c.partings[len(c.partings)-1], min(Seconds(last.start+partingTick), c.line.End); end >= p.To {
		counts := last.after.minus(c.opening)
		p.To, p.Recorded, p.Predicted = end, counts.recorded, counts.predicted
	}
}

func (c *comparison) finish() *Recorded {
	c.slide(time.Duration(c.line.End) + partingTick)
	if len(c.partings) == 0 && c.total.part() {
		c.partings = []Parting{{From: c.line.Start, To: c.line.End, Recorded: c.total.recorded, Predicted: c.total.predicted}}
	}
	return &Recorded{
		Rejected: c.total.recorded, Predicted: c.total.predicted, Compared: c.total.events, Agreed: c.agreed,
		Agreement: float64(c.agreed) / float64(max(1, c.total.events)), Partings: c.partings,
	}
}
