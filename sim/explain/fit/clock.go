package fit

import (
	"cmp"
	"math"
	"slices"
)

// fitsByClock reports whether windows tied to the clock may fit, with one of the lengths and capacities.
// Each verdict says that a window must, or cannot, have ended in some interval.
func (e *Evidence) fitsByClock(lengths span, least, most int) bool {
	if !e.fitsAnyOpening(lengths, least, most) {
		return false
	}
	anchor := 0.0
	if i := slices.IndexFunc(e.keys, func(h history) bool { return len(h.rejections) > 0 }); i >= 0 {
		anchor = e.keys[i].rejections[0].from
	}
	c := clock{lengths: lengths, ends: []span{{anchor, anchor + lengths.high}}}
	for i := range e.keys {
		h := &e.keys[i]
		from, to := h.admitted.from, h.admitted.to
		for _, r := range h.rejections {
			if !c.keep(h.fillingSince(r, least), r.from, true) {
				return false
			}
			// An admission that follows a rejection is in a later window.
			if r.maybe < len(to) && !c.keep(r.from, to[r.maybe], false) {
				return false
			}
		}
		for first := 0; first+most < len(to); first++ {
			if !c.keep(from[first], to[first+most], false) {
				return false
			}
		}
	}
	return true
}

// A clock holds the times at which one chosen window may end. The k-th after it ends k lengths later.
type clock struct {
	lengths     span
	ends, spare []span // sorted, and apart
}

// maxWindows is the most windows that an interval may be placed in. One that could be in more says too little.
const maxWindows = 8

// keep keeps the ends with which the interval lies inside one window or, if inside is false,
// holds the end of one. It reports whether any are left.
func (c *clock) keep(from, to float64, inside bool) bool {
	if inside && to <= from || !inside && to-from >= c.lengths.high {
		return true
	}
	earliest, latest := from-c.ends[len(c.ends)-1].high, to-c.ends[0].low
	first := math.Floor(min(earliest/c.lengths.low, earliest/c.lengths.high))
	last := math.Ceil(max(latest/c.lengths.low, latest/c.lengths.high))
	if last-first > maxWindows {
		return true
	}
	kept := c.spare[:0]
	for k := first; k <= last; k++ {
		allowed := span{from - c.times(k).high, to - c.times(k).low}
		if inside {
			allowed = span{to - c.times(k).high, from - c.times(k-1).low}
		}
		for _, ends := range c.ends {
			if both := ends.intersect(span{allowed.low - tick, allowed.high + tick}); !both.empty() {
				kept = append(kept, both)
			}
		}
	}
	c.ends, c.spare = union(kept), c.ends
	return len(c.ends) > 0
}

// times returns how long k windows may last. k may be negative.
func (c *clock) times(k float64) span {
	if k < 0 {
		return span{k * c.lengths.high, k * c.lengths.low}
	}
	return span{k * c.lengths.low, k * c.lengths.high}
}

// union sorts spans and joins those that overlap, in place.
func union(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.low, b.low) })
	joined := spans[:0]
	for _, s := range spans {
		if last := len(joined) - 1; last >= 0 && s.low <= joined[last].high {
			joined[last].high = max(joined[last].high, s.high)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}
