package compare

import (
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// Rejections are counted by the tick, and compared in a window that slides a tick at a time.
const (
	tickLength   = 50 * time.Millisecond
	windowLength = 2 * time.Second
)

// A history counts rejections over time. It holds only the ticks that have any.
type history struct {
	ticks []tick
	total int64
}

type tick struct {
	start time.Duration
	count int64
}

// add counts the rejections among some events, which are in time order.
func (h *history) add(events []limiter.Event, rejected bitset.Bits) {
	for from := rejected.Next(0); from < len(events); {
		start := events[from].At.Truncate(tickLength)
		to := sim.FirstAt(events, from, start+tickLength)
		if len(h.ticks) == 0 || start != h.ticks[len(h.ticks)-1].start {
			h.ticks = append(h.ticks, tick{start: start})
		}
		count := rejected.Count(from, to)
		h.ticks[len(h.ticks)-1].count += count
		h.total += count
		from = rejected.Next(to)
	}
}

// A pairedTick has the rejections of two histories in one tick.
type pairedTick struct {
	start          time.Duration
	got, predicted int64
}

func (t pairedTick) gap() int64 { return t.got - t.predicted }

// pair lines up what a server or a jittered replay got with what was predicted.
// The result is valid until the next call.
func (c *Counter) pair(got, predicted *history) []pairedTick {
	a, b := got.ticks, predicted.ticks
	paired := slices.Grow(c.paired[:0], max(len(a), len(b)))
	for len(a)+len(b) > 0 {
		var t pairedTick
		if len(b) == 0 || len(a) > 0 && a[0].start <= b[0].start {
			t.start = a[0].start
		} else {
			t.start = b[0].start
		}
		if len(a) > 0 && a[0].start == t.start {
			t.got, a = a[0].count, a[1:]
		}
		if len(b) > 0 && b[0].start == t.start {
			t.predicted, b = b[0].count, b[1:]
		}
		paired = append(paired, t)
	}
	c.paired = paired
	return paired
}

// eachWindow visits the window that ends with each tick: ticks[from:to], and the sum of their gaps.
func eachWindow(ticks []pairedTick, visit func(from, to int, gap int64)) {
	from, gap := 0, int64(0)
	for i, t := range ticks {
		gap += t.gap()
		for ; t.start-ticks[from].start >= windowLength; from++ {
			gap -= ticks[from].gap()
		}
		visit(from, i+1, gap)
	}
}

// A span is a range of counts, with both of its ends.
type span struct{ least, most int64 }

func (s span) has(n int64) bool       { return s.least <= n && n <= s.most }
func (s span) with(n int64) span      { return span{min(s.least, n), max(s.most, n)} }
func (s span) widened(by int64) span  { return span{s.least - by, s.most + by} }
func (s span) covers(other span) bool { return s.has(other.least) && s.has(other.most) }
func (s span) width() int64           { return s.most - s.least }

// windowGaps returns the range of the gaps in all the windows.
func (c *Counter) windowGaps(got, predicted *history) (gaps span) {
	eachWindow(c.pair(got, predicted), func(_, _ int, gap int64) { gaps = gaps.with(gap) })
	return gaps
}

// divergences returns the stretches in which a window's gap is more than is allowed.
func divergences(ticks []pairedTick, allowed span) []Divergence {
	type stretch struct {
		first, end int // in ticks
		bound      int64
	}
	var stretches []stretch
	eachWindow(ticks, func(from, to int, gap int64) {
		if allowed.has(gap) {
			return
		}
		bound := allowed.most
		if gap < 0 {
			bound = allowed.least
		}
		first, end := steepest(ticks[from:to], bound)
		first, end = from+first, from+end
		if len(stretches) > 0 {
			last := &stretches[len(stretches)-1]
			if end <= last.end {
				return
			}
			if last.bound == bound && ticks[first].start <= ticks[last.end-1].start+windowLength/2 {
				last.end = end
				return
			}
			first = max(first, last.end)
		}
		stretches = append(stretches, stretch{first, end, bound})
	})
	var found []Divergence
	for _, s := range stretches {
		p := Divergence{From: sim.Seconds(ticks[s.first].start), To: sim.Seconds(ticks[s.end-1].start + tickLength)}
		for _, t := range ticks[s.first:s.end] {
			p.Observed, p.Predicted = p.Observed+t.got, p.Predicted+t.predicted
		}
		found = append(found, p)
	}
	return found
}

// steepest trims a window to the run of ticks whose gap most outgrows the
// bound, taken pro rata. The bound's sign says which way the gap goes.
func steepest(window []pairedTick, bound int64) (from, to int) {
	var best, sum float64
	first := 0
	for i, t := range window {
		if i > 0 {
			sum -= float64(t.start-window[i-1].start) / float64(windowLength)
		}
		if sum <= 0 {
			first, sum = i, 0
		}
		sum += float64(t.gap()) / float64(bound)
		if sum > best {
			best, from, to = sum, first, i+1
		}
	}
	return from, to
}
