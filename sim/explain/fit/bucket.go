package fit

import "math"

// A Bucket describes the token buckets that fit. Each admitted request takes one whole token, and
// tokens come back steadily. The two best guesses fit together; other pairs from the ranges may not.
type Bucket struct {
	Rate     Range // tokens a second
	Capacity Range // whole tokens
}

// Rates says which rates a bucket may have.
type Rates bool

// The choices of Rates.
const (
	AnyRate    Rates = false
	WholeRates Rates = true // 1, 2, 3 and so on
)

// Bucket returns the token buckets that explain every verdict, or false if none does.
//
// When requests overlap all the time, a tiny bucket with a huge rate can explain anything, by supposing that
// every rejected request came just after an admitted one. Given many rejections, and a far larger
// bucket that explains them with no such luck, Bucket leaves the tiny ones out.
func (e *Evidence) Bucket(rates Rates) (Bucket, bool) {
	if part := e.sample(); part != nil {
		if all, ok := part.bucketFrom(rates, 1); ok && part.isWide(all) {
			if large, ok := e.bucketAbove(rates, part.tinyCapacity(all)); ok {
				return large, true
			}
		}
	}
	all, ok := e.bucketFrom(rates, 1)
	if !ok || !e.isWide(all) {
		return all, ok
	}
	if large, ok := e.bucketAbove(rates, e.tinyCapacity(all)); ok {
		return large, true
	}
	// The middle of so wide a range means nothing.
	if rate, capacity, ok := e.GuessBucket(); ok {
		rate = min(max(rate, all.Rate.Min), all.Rate.Max)
		if rates == WholeRates {
			rate = math.Round(rate)
		}
		if fitting, ok := e.CapacityAt(rate); ok {
			all.Rate.Best, all.Capacity.Best = rate, min(max(capacity, fitting.Min), fitting.Max)
		}
	}
	return all, true
}

// isWide reports whether many rejections have left the rate far from settled.
func (e *Evidence) isWide(b Bucket) bool {
	const manyRejections, wide = 30, 1.5
	return e.rejected >= manyRejections && b.Rate.Max > wide*b.Rate.Min
}

// tinyCapacity returns the greatest capacity that fits with the highest of a bucket's rates.
func (e *Evidence) tinyCapacity(b Bucket) float64 {
	highest := min(b.Rate.Max, maxRate)
	return max(b.Capacity.Min, e.bucketCapacities(span{highest, highest}, anyCapacity).high)
}

// bucketAbove returns the buckets that fit and are far larger than a tiny one, if a gap sets them apart from it.
func (e *Evidence) bucketAbove(rates Rates, tiny float64) (Bucket, bool) {
	least := 2*tiny + 2
	if math.IsInf(least, 1) {
		return Bucket{}, false
	}
	large, ok := e.bucketFrom(rates, least)
	return large, ok && large.Capacity.Min > least
}

// The bounds of the search for a rate.
const minRate, maxRate = 1e-7, 1e9

// bucketFrom searches among the buckets with at least some capacity.
func (e *Evidence) bucketFrom(rates Rates, least float64) (Bucket, bool) {
	values := span{minRate, maxRate}
	if rates == WholeRates {
		values.low = 1
	}
	rate, capacity, ok := e.solve(func(e *Evidence) *search {
		s := e.newSearch(values, bool(rates))
		s.capacities = e.bucketCapacities
		return s
	}, span{least, math.Inf(1)})
	return Bucket{rate, capacity}, ok
}

// CapacityAt returns the capacities with which a bucket of the given rate explains every verdict,
// or false if there are none.
func (e *Evidence) CapacityAt(rate float64) (Range, bool) {
	found := e.bucketCapacities(span{rate, rate}, anyCapacity)
	return Range{Min: found.low, Max: found.high, Best: found.low}, !found.empty()
}

// rounding is the share of a token by which a limiter's own arithmetic may be off.
const rounding = 1e-4

// bucketCapacities bounds the capacity from below by the admissions, which the highest
// rate explains best, and from above by the rejections, which the lowest rate does.
func (e *Evidence) bucketCapacities(rates, known span) span {
	for i := 0; i < len(e.keys) && !known.empty(); i++ {
		h := &e.keys[i]
		capacity, atStart := h.tokensNeeded(rates.high)
		known.low = max(known.low, math.Ceil(capacity-rounding))
		known.high = min(known.high, math.Floor(h.leastDeficit(rates.low, atStart)+1+rounding))
	}
	return known
}

// tokensNeeded returns the tokens that the bucket must be able to hold, and that it must have held at the start.
func (h *history) tokensNeeded(rate float64) (capacity, atStart float64) {
	deficit, last, sinceStart := 0.0, math.Inf(-1), 0.0
	for i, from := range h.admitted.from {
		to := h.admitted.to[i]
		// A run of admissions needs the fewest tokens if it starts early and ends late.
		deficit -= rate * (from - last)
		if deficit < 0 {
			deficit = 0
		}
		deficit++
		last = from
		if needed := deficit - rate*(to-from); needed > capacity {
			capacity = needed
		}
		if from < h.since {
			continue
		}
		sinceStart++
		if needed := sinceStart - rate*(to-h.since); needed > atStart {
			atStart = needed
		}
	}
	return capacity, atStart
}

// leastDeficit returns the most that the bucket can have been short of full at a rejection, for the rejection
// where that is least. It passes over those that a bucket which began with only atStart tokens explains.
func (h *history) leastDeficit(rate, atStart float64) float64 {
	least := math.Inf(1)
	deficit, last, taken := 0.0, math.Inf(-1), 0
	for _, r := range h.rejections {
		// The deficit is greatest if each admission came late, and the rejection early.
		for ; taken < r.surely; taken++ {
			deficit -= rate * (h.admitted.to[taken] - last)
			if deficit < 0 {
				deficit = 0
			}
			deficit++
			last = h.admitted.to[taken]
		}
		if !h.fresh && (r.from < h.since || atStart+rate*(r.from-h.since)-float64(r.maybe) < 1+rounding) {
			continue
		}
		most := float64(r.maybe - r.surely)
		if left := deficit - rate*(r.from-last); left > 0 {
			most += left
		}
		if most == 0 {
			return -1 // a full bucket rejects nothing, whatever its size
		}
		if most < least {
			least = most
		}
	}
	return least
}
