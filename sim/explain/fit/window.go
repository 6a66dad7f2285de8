package fit

import "math"

// A Window describes the fixed windows that fit. Each admits Capacity requests, and rejects the rest.
// The two best guesses fit together; other pairs from the ranges may not.
type Window struct {
	Length   Range // in seconds
	Capacity Range // whole requests
}

// An Opening says when a window begins.
type Opening int

// The openings.
const (
	// ByRequest windows open with a key's first request after its last window has closed.
	ByRequest Opening = iota
	// ByClock windows follow each other with no gap, at the same unknown times for every key.
	ByClock
)

// Window returns the fixed windows that explain every verdict, or false if none does.
func (e *Evidence) Window(opening Opening) (Window, bool) {
	length, capacity, ok := e.solve(func(e *Evidence) *search { return e.windowSearch(opening) }, anyCapacity)
	return Window{length, capacity}, ok
}

func (e *Evidence) windowSearch(opening Opening) *search {
	s, fits := e.newSearch(span{e.shortestWindow(), 1e8}, false), e.fitsByClock
	if opening == ByRequest {
		// Each window starts anew, so an error in the length does not add up.
		fits, s.proof = e.fitsByRequest, rangePrecision
	}
	// No capacity above the most that a key was admitted can be told from the next.
	unreached := float64(e.mostAdmitted + 1)
	// At most one window of this length ends among the verdicts, so no longer one can be told from it.
	longest := 2*e.duration() + 1
	s.capacities = func(lengths, known span) span {
		lengths = span{min(lengths.low, longest), min(lengths.high, longest)}
		known = span{min(known.low, unreached), min(known.high, unreached)}
		fitsLengths := func(capacities span) bool {
			s.steps--
			return s.steps <= 0 || fits(lengths, int(capacities.low), int(capacities.high))
		}
		lowest, ok := firstCapacity(known, false, fitsLengths)
		if !ok {
			return span{1, 0}
		}
		highest, _ := firstCapacity(span{lowest, known.high}, true, fitsLengths)
		if highest == unreached {
			highest = math.Inf(1)
		}
		return span{lowest, highest}
	}
	return s
}

// shortestWindow leaves out lengths, of up to half a second, that are lost in the uncertainty of the
// verdicts' times. Such windows would fit nearly anything.
func (e *Evidence) shortestWindow() float64 {
	uncertainty := 0.0
	for _, h := range e.keys {
		for i, from := range h.admitted.from {
			uncertainty += (h.admitted.to[i] - from) / float64(e.admitted)
		}
	}
	return min(max(1e-3, 2*uncertainty), 0.5)
}

// duration returns the seconds from the first thing that is known of any key to the last.
func (e *Evidence) duration() float64 {
	first, last := math.Inf(1), math.Inf(-1)
	for _, h := range e.keys {
		if !h.fresh {
			first, last = min(first, h.since), max(last, h.since)
		}
		for _, decisions := range []intervals{h.admitted, h.rejected} {
			if n := len(decisions.from); n > 0 {
				first, last = min(first, decisions.from[0]), max(last, decisions.to[n-1])
			}
		}
	}
	return max(0, last-first)
}

// firstCapacity returns the lowest or the highest of the capacities that fits.
func firstCapacity(capacities span, highest bool, fits func(span) bool) (float64, bool) {
	if capacities.empty() || !fits(capacities) {
		return 0, false
	}
	if capacities.low == capacities.high {
		return capacities.low, true
	}
	middle := math.Floor((capacities.low + capacities.high) / 2)
	first, second := span{capacities.low, middle}, span{middle + 1, capacities.high}
	if highest {
		first, second = second, first
	}
	if found, ok := firstCapacity(first, highest, fits); ok {
		return found, true
	}
	return firstCapacity(second, highest, fits)
}

// tick is the time, in seconds, by which a comparison of two instants may be off.
const tick = 1e-9

// fitsByRequest reports whether windows opened by requests may fit, with one of the lengths and capacities.
func (e *Evidence) fitsByRequest(lengths span, least, most int) bool {
	if !e.fitsAnyOpening(lengths, least, most) {
		return false
	}
	// With a wide span of lengths nearly every cut is possible, and trying them all would take quadratic time.
	if lengths.high > lengths.low*1.1 {
		return true
	}
	explained := make([]int, e.mostAdmitted+1)
	for i := range e.keys {
		if !e.keys[i].fitsByRequest(lengths, least, most, explained) {
			return false
		}
	}
	return true
}

// fitsByRequest cuts the key's admissions into windows, so that every rejection falls in a full one.
// explained[i] is the most rejections that come before a window which admission i opens, or -1 if it can open none.
func (h *history) fitsByRequest(lengths span, least, most int, explained []int) bool {
	from, to := h.admitted.from, h.admitted.to
	count := len(from)
	explained = explained[:count+1]
	for i := range explained {
		explained[i] = -1
	}
	explained[0] = 0
	furthest := 0
	// open tries each end for a window that begins with admission first, and is full once it holds full of them.
	open := func(first, full, done int, closes span) {
		inWindow := max(done, countUpTo(h.rejected.from, closes.high+tick))
		last := min(first+most, countUpTo(from, closes.high+tick))
		if done < len(h.rejected.to) {
			last = min(last, countUpTo(from, h.rejected.to[done]))
		}
		for next := max(first+min(full, 1), countUpTo(to, closes.low-tick)); next <= last; next++ {
			total := done
			if next >= first+full {
				total = inWindow
				if next < count {
					total = min(total, max(done, countUpTo(h.rejected.from, to[next])))
				}
			}
			explained[next] = max(explained[next], total)
			furthest = max(furthest, next)
		}
	}
	if !h.fresh {
		open(0, 0, 0, span{math.Inf(-1), h.since + lengths.high})
	}
	for first := 0; first < count && first <= furthest; first++ {
		if done := explained[first]; done >= 0 {
			open(first, least, done, span{from[first] + lengths.low, to[first] + lengths.high})
		}
	}
	return explained[count] == len(h.rejected.from)
}

// fitsAnyOpening makes the quick checks that hold however windows open.
func (e *Evidence) fitsAnyOpening(lengths span, least, most int) bool {
	for i := range e.keys {
		h := &e.keys[i]
		if lengths.low > h.longestWindow()+tick {
			return false
		}
		for _, r := range h.rejections {
			if r.from-h.fillingSince(r, least) > lengths.high+tick {
				return false
			}
		}
		// More than two windows' worth of admissions must have a whole window among them.
		for first := 0; first+2*most < len(h.admitted.to); first++ {
			if h.admitted.to[first+2*most]-h.admitted.from[first] < lengths.low-tick {
				return false
			}
		}
	}
	return true
}

// longestWindow bounds a window's length from above. A window ends between a rejection and the next
// admission, so where that happens twice, a whole window lies from the first rejection to the second admission.
func (h *history) longestWindow() float64 {
	longest, earlier := math.Inf(1), -1
	for _, r := range h.rejections {
		for r.surely > h.rejections[earlier+1].maybe {
			earlier++
		}
		if earlier >= 0 && r.maybe < len(h.admitted.to) {
			longest = min(longest, h.admitted.to[r.maybe]-h.rejections[earlier].from)
		}
	}
	return longest
}

// fillingSince returns the latest time at which the window that made a rejection can have opened.
// That is -Inf if too few requests were admitted before it.
func (h *history) fillingSince(r rejection, capacity int) float64 {
	switch {
	case r.maybe >= capacity:
		return h.admitted.to[r.maybe-capacity]
	case h.fresh:
		return math.Inf(-1)
	}
	return h.since
}
