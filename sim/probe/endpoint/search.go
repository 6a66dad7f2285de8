package endpoint

import (
	"math"
	"slices"
	"time"

	"github.com/ratelab/ratelab/sim/explain/fit"
	"github.com/ratelab/ratelab/sim/probe"
)

// clockError allows for servers that, as nginx does, keep a cached time in whole milliseconds.
const clockError = 2 * time.Millisecond

// A search empties an endpoint's allowance, and then times how it comes back.
type search struct {
	probe.Limit
	testsKeys bool // the user named a header that may hold the limit's key
	mainIsNew bool // the main key was made up, and is not the user's own

	start    fit.Key // what is known of the allowance before the first request
	keysUsed int
	reached  bool        // the first drain ended in a rejection
	perKey   *bool       // nil if it is not known
	keyError string      // why a request with a new key failed
	queue    *fit.Bucket // set if the limiter delays requests
}

func newSearch(session *probe.Session, testsKeys, mainIsNew bool) *search {
	return &search{
		Limit:     probe.Limit{Session: session, Rejects: probe.Rejected, ClockError: clockError},
		testsKeys: testsKeys, mainIsNew: mainIsNew, start: fit.Key{Since: session.Now() - clockError},
	}
}

func (s *search) run() {
	if s.firstDrain() && s.measureQueue() || !s.Reached() {
		return
	}
	s.reached = true
	if s.testsKeys {
		s.testKeys()
	}
	// Only the way in which the allowance comes back tells a bucket from a window.
	const firstGap = 25 * time.Millisecond
	s.Poll(s.Now(), firstGap, s.pollGrowth(float64(slices.IndexFunc(s.Replies, probe.Rejected))))
	s.Drain(0, 0)
	s.narrow()
}

// firstDrain sends until a request is rejected, and reports whether replies seemed to wait in a queue.
// It starts with one request at a time, so that it spends few more than the limit allows.
func (s *search) firstDrain() (queued bool) {
	const slow = 20 * time.Millisecond
	for size := 1; ; {
		before := s.Now()
		batch := s.Send(size)
		_, spaced := s.releaseRate(batch)
		queued = queued || spaced
		if len(batch) == 0 || slices.ContainsFunc(batch, probe.Rejected) {
			if !queued {
				s.MarkEmpty(batch)
			}
			return queued
		}
		// Slow replies need larger batches, whether the server is far away or holds requests back.
		if s.Now()-before > slow {
			size *= 2
		}
		size = min(max(size, 1+s.Sent/8), probe.MaxBatch)
	}
}

// pollGrowth says how fast the gaps between polls may grow. The more requests it takes to
// empty the allowance again, the more it pays to time each refill closely.
func (*search) pollGrowth(capacity float64) float64 { return min(max(5/capacity, 0.08), 0.5) }

// fitWindow covers both windows that follow the clock and those that a request opens.
func (s *search) fitWindow() (all fit.Window, fitsAny bool) {
	key := s.start
	key.Verdicts = s.Verdicts()
	evidence := fit.New(key)
	for _, opening := range []fit.Opening{fit.ByRequest, fit.ByClock} {
		window, fits := evidence.Window(opening)
		if !fits {
			continue
		}
		if fitsAny {
			window.Length, window.Capacity = union(all.Length, window.Length), union(all.Capacity, window.Capacity)
			window.Capacity.Best = all.Capacity.Best
		}
		all, fitsAny = window, true
	}
	return all, fitsAny
}

func isKnown(w fit.Window) bool { return w.Length.Within(probe.Goal) && withinOne(w.Capacity) }

func union(a, b fit.Range) fit.Range {
	both := fit.Range{Min: min(a.Min, b.Min), Max: max(a.Max, b.Max), Best: a.Best}
	if !both.Open() {
		both.Best = (both.Min + both.Max) / 2
	}
	return both
}

// withinOne reports whether a capacity is known to within one request.
func withinOne(capacity fit.Range) bool {
	return capacity.Max-capacity.Best <= 1 && capacity.Best-capacity.Min <= 1
}

// narrow takes the limit for a bucket for as long as one fits, and goes on until its numbers are known.
func (s *search) narrow() {
	const maxRefills, patience = 5, 12
	narrowest, fruitless := math.Inf(1), 0
	for refills := 0; s.Running(); {
		b, isBucket := s.FitBucket(s.start, fit.AnyRate)
		if !isBucket {
			s.narrowWindow()
			return
		}
		rateIsDone := b.Rate.Within(probe.Goal) || fruitless >= patience
		// The bucket may not have been full at the start, so its capacity shows only after a long wait.
		// That also marks the instant from which tokens arrive, so it comes early if requests are plenty.
		plenty := b.Rate.Within(0.25) && float64(s.Left()) > 2*b.Capacity.Best+100
		if !withinOne(b.Capacity) && refills < maxRefills && (rateIsDone || plenty && refills == 0) {
			growth := 1.0
			if refills > 0 { // the last wait was too short to fill the bucket
				growth = 3
			}
			refills++
			if s.MeasureCapacity(b, min(b.Capacity.Max, b.Capacity.Best*growth)) {
				fruitless = 0
				continue
			}
		}
		if rateIsDone {
			return
		}
		s.MeasureRate(b)
		// Slow or uneven replies can put a floor under the range, and more requests would then be wasted.
		fruitless++
		if width := b.Rate.Max/b.Rate.Min - 1; width < 0.95*narrowest {
			narrowest, fruitless = width, 0
		}
	}
}

// narrowWindow fills one window after another, and times the end of each.
func (s *search) narrowWindow() {
	for s.Running() {
		w, fits := s.fitWindow()
		if !fits || isKnown(w) {
			return
		}
		if probe.Rejected(s.Replies[len(s.Replies)-1]) {
			s.awaitWindowEnd(w)
		} else {
			s.Drain(int(w.Capacity.Min)-s.LastRefill().Admitted, 0)
		}
	}
}

// awaitWindowEnd polls across the times at which the full window can end.
func (s *search) awaitWindowEnd(w fit.Window) {
	last, shortest := s.LastRefill(), probe.Seconds(w.Length.Min)
	growth := s.pollGrowth(w.Capacity.Best)
	from := max(s.Now(), last.After+shortest)
	to := last.By + probe.Seconds(w.Length.Max)
	// Polls are cheap beside the requests that it takes to fill a large window once more.
	polls := time.Duration(min(max(w.Capacity.Best/2, 6), 30))
	step := min((to-from)/polls, time.Duration(growth*float64(shortest)))
	s.Poll(from, max(step, shortest/100, s.Latency()), growth)
}
