package compare

import (
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ratelab/ratelab/sim"
)

// A pairedTick has the rejections of two histories in one tick.
type pairedTick struct {
	start          time.Duration
	got, predicted int64
}

func (t pairedTick) gap() int64 { return t.got - t.predicted }

// eachWindow lines up what a server or a jittered replay got with what was predicted.
// It visits the window that ends with each tick, and the sum of its gaps. A window is valid only during its visit.
func eachWindow(got, predicted *history, visit func(window []pairedTick, gap int64)) {
	ticks := make([]pairedTick, 0, 16*windowLength/tickLength)
	from, gap := 0, int64(0)
	for a, b := got.reader(), predicted.reader(); min(a.number, b.number) != noTick; {
		number := min(a.number, b.number)
		t := pairedTick{time.Duration(number) * tickLength, a.take(number), b.take(number)}
		if len(ticks) == cap(ticks) {
			ticks, from = ticks[:copy(ticks, ticks[from:])], 0
		}
		ticks, gap = append(ticks, t), gap+t.gap()
		for ; t.start-ticks[from].start >= windowLength; from++ {
			gap -= ticks[from].gap()
		}
		visit(ticks[from:], gap)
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
func windowGaps(got, predicted *history) (gaps span) {
	eachWindow(got, predicted, func(_ []pairedTick, gap int64) { gaps = gaps.with(gap) })
	return gaps
}

// gapsFromPrediction returns windowGaps for each count's history. It takes the counts side by side.
func gapsFromPrediction(counts []*count, got func(i int) *history) []span {
	gaps := make([]span, len(counts))
	var tasks errgroup.Group
	tasks.SetLimit(runtime.GOMAXPROCS(0))
	for i, n := range counts {
		tasks.Go(func() error {
			gaps[i] = windowGaps(got(i), &n.predicted)
			return nil
		})
	}
	_ = tasks.Wait() // none fails
	return gaps
}

// divergences returns the stretches in which a window's gap is more than is allowed.
func divergences(got, predicted *history, allowed span) []Divergence {
	var found []Divergence
	var lastBound int64
	eachWindow(got, predicted, func(window []pairedTick, gap int64) {
		if allowed.has(gap) {
			return
		}
		bound := allowed.most
		if gap < 0 {
			bound = allowed.least
		}
		first, end := steepest(window, bound)
		from, to := window[first].start, window[end-1].start+tickLength
		if len(found) > 0 {
			last := &found[len(found)-1]
			lastEnd := time.Duration(last.To)
			if to <= lastEnd {
				return
			}
			if lastBound == bound && from < lastEnd+windowLength/2 {
				last.To = sim.Seconds(to)
				return
			}
			next := slices.IndexFunc(window, func(t pairedTick) bool { return t.start >= lastEnd })
			from = max(from, window[next].start)
		}
		found, lastBound = append(found, Divergence{From: sim.Seconds(from), To: sim.Seconds(to)}), bound
	})
	a, b := got.reader(), predicted.reader()
	for i := range found {
		found[i].Observed, found[i].Predicted = a.sumWithin(found[i]), b.sumWithin(found[i])
	}
	return found
}

// sumWithin steps to the end of a stretch, and returns the rejections in it.
func (r *tickReader) sumWithin(stretch Divergence) (sum int64) {
	for ; r.number < tickOf(time.Duration(stretch.To)); r.next() {
		if r.number >= tickOf(time.Duration(stretch.From)) {
			sum += r.count
		}
	}
	return sum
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
