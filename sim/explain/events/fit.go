package events

import (
	"math"
	"time"

	"github.com/ratelab/ratelab/sim/explain/fit"
	"github.com/ratelab/ratelab/sim/explain/incident"
)

// numbers are the settings of one type of limit that explain its verdicts.
type numbers struct {
	qps, burst, cacheSize fit.Range
	timing                incident.Timing
	burstIfFull           *fit.Range // set if only the state of the buckets before the log leaves the burst open
}

// A fitter finds the numbers of one type.
type fitter struct {
	limit     *incident.Limit
	buckets   []incident.Bucket
	distances []int32 // by event; nil for a limit with no cache
	// reordered is by how much a reuse distance may be off, because concurrent writes were decided out of order.
	reordered int32

	gathered    []gathered // the first of buckets
	gatheredFor incident.Timing

	// These are about the current search for a cacheSize.
	skipTiny  bool
	triesLeft int
}

func newFitter(limit *incident.Limit, buckets []incident.Bucket, keyed bool) *fitter {
	f := &fitter{limit: limit}
	if keyed {
		f.distances = reuseDistances(limit.Log, buckets)
	}
	// A bucket with no rejections is no news if the least limit that fits the others would admit its events too.
	leastQPS, leastBurst := 1.0, 1.0
	for _, b := range buckets {
		if b.Rejected > 0 {
			f.buckets = append(f.buckets, b)
		}
	}
	if len(f.buckets) < len(buckets) {
		anyCache := f.evidence(limit.Log.Timings()[0], f.leastCacheSize(), math.MaxInt32)
		if loose, fits := anyCache.Bucket(fit.WholeRates); fits {
			leastQPS, leastBurst = loose.Rate.Min, loose.Capacity.Min
		}
	}
	for _, b := range buckets {
		if b.Rejected == 0 && !admits(limit.Log, b, leastQPS, leastBurst) {
			f.buckets = append(f.buckets, b)
		}
	}
	return f
}

// admits reports whether a bucket with some numbers would admit all the events, each on its arrival.
func admits(log *incident.Log, b incident.Bucket, qps, burst float64) bool {
	deficit, last := 0.0, time.Duration(0)
	for _, i := range b.Events {
		at := log.Events[i].At
		deficit, last = max(0, deficit-qps*(at-last).Seconds())+1, at
		if deficit > burst {
			return false
		}
	}
	return true
}

func (f *fitter) leastCacheSize() int32 { return f.cacheSizes(f.buckets)[0] }

// find returns the numbers, or false if no single bucket fits.
func (f *fitter) find() (numbers, bool) {
	for _, reordered := range []int32{0, 1} {
		f.reordered = reordered
		for _, timing := range f.limit.Log.Timings() {
			if n, fits := f.findWith(timing); fits {
				f.improveGuess(&n)
				return n, true
			}
		}
		if f.distances == nil {
			break
		}
	}
	return numbers{}, false
}

// findWith joins what fits at the least and at the greatest cacheSize.
func (f *fitter) findWith(timing incident.Timing) (numbers, bool) {
	if f.distances == nil {
		b, fits := f.limit.Evidence(f.buckets, timing).Bucket(fit.WholeRates)
		return numbers{qps: b.Rate, burst: b.Capacity, timing: timing}, fits
	}
	sizes := f.cacheSizes(f.buckets)
	last := len(sizes) - 1
	f.skipTiny, f.triesLeft = false, maxTries
	top, large, fits := f.extreme(timing, sizes, 0, last, true)
	if !fits {
		return numbers{}, false
	}
	// Among writes that overlap, a tiny bucket fits any cacheSize. Given many
	// rejections, such sizes are passed over if a larger bucket fits another.
	const manyRejections = 30
	many := f.limit.Rejected(f.buckets) >= manyRejections
	if many && isTiny(large) && !large.Rate.Within(0.5) {
		f.skipTiny, f.triesLeft = true, maxTries
		if index, b, fits := f.extreme(timing, sizes, 0, top, true); fits {
			top, large = index, b
		}
	}
	f.skipTiny = many && !isTiny(large)
	bottom, small := top, large
	if top > 0 {
		f.triesLeft = maxTries
		bottom, small, fits = f.extreme(timing, sizes, 0, top, false)
		if !fits {
			bottom, small = 0, large // the search gave up, so no size is ruled out
		}
	}
	n := numbers{
		qps: large.Rate.Join(small.Rate), burst: large.Capacity.Join(small.Capacity), timing: timing,
		cacheSize: fit.Range{Min: float64(sizes[bottom]), Max: math.Inf(1), Best: float64(sizes[top])},
	}
	if top+1 < len(sizes) {
		n.cacheSize.Max = float64(sizes[top+1] - 1)
	}
	return n, true
}

// extreme returns the index of the greatest or the least of the sizes from low to high at which some bucket fits.
func (f *fitter) extreme(t incident.Timing, sizes []int32, low, high int, greatest bool) (int, fit.Bucket, bool) {
	// Most caches are large enough to make no difference, so the very end is worth trying first.
	end := low
	if greatest {
		end = high
	}
	if b, fits := f.try(t, sizes[end], sizes[end]); fits || low == high {
		return end, b, fits
	}
	return f.bisect(t, sizes, low, high, greatest)
}

// maxTries bounds one search for a cacheSize.
const maxTries = 40

// try fits a bucket for a cache of least to most buckets.
func (f *fitter) try(t incident.Timing, least, most int32) (fit.Bucket, bool) {
	f.triesLeft--
	if f.triesLeft < 0 {
		return fit.Bucket{}, false
	}
	b, fits := f.evidence(t, least, most).Bucket(fit.WholeRates)
	skipped := f.skipTiny && least == most && isTiny(b)
	return b, fits && !skipped
}

func isTiny(b fit.Bucket) bool { return b.Capacity.Min <= 2 }

// bisect is extreme without the first guess.
func (f *fitter) bisect(t incident.Timing, sizes []int32, low, high int, greatest bool) (int, fit.Bucket, bool) {
	b, fits := f.try(t, sizes[low], sizes[high])
	if !fits || low == high {
		return low, b, fits
	}
	middle := (low + high) / 2
	halves := [][2]int{{low, middle}, {middle + 1, high}}
	if greatest {
		halves[0], halves[1] = halves[1], halves[0]
	}
	if index, b, fits := f.bisect(t, sizes, halves[0][0], halves[0][1], greatest); fits {
		return index, b, true
	}
	return f.bisect(t, sizes, halves[1][0], halves[1][1], greatest)
}

// evidence cuts each bucket wherever a cache of least to most buckets may have evicted it.
// After a cut the bucket is full if every such cache did, and otherwise its level is unknown.
func (f *fitter) evidence(t incident.Timing, least, most int32) *fit.Evidence {
	var keys []fit.Key
	for i, b := range f.gather(t) {
		start := 0
		for end := 1; end <= len(b.verdicts); end++ {
			if end < len(b.verdicts) && b.distances[end]+f.reordered < least {
				continue
			}
			// A lone admission rules nothing out.
			if end-start > 1 || b.verdicts[start].Rejected {
				key := f.limit.KeyOf(b.verdicts[start:end], b.replica, t)
				if start > 0 {
					before := &f.limit.Log.Events[f.buckets[i].Events[start-1]]
					key.Fresh = b.distances[start]-f.reordered >= most
					key.Since = before.At + before.Latency + t.Delay + t.Rounding
				}
				keys = append(keys, key)
			}
			start = end
		}
	}
	return fit.New(keys...)
}

// A gathered bucket has its events' verdicts and reuse distances side by side in memory.
type gathered struct {
	replica   uint8
	verdicts  []fit.Verdict
	distances []int32
}

// gather keeps its last answer, as a search for a cacheSize goes over the same buckets many times.
func (f *fitter) gather(t incident.Timing) []gathered {
	if t != f.gatheredFor {
		f.gathered, f.gatheredFor = nil, t
	}
	for _, b := range f.buckets[len(f.gathered):] {
		g := gathered{
			replica: f.limit.Log.Events[b.Events[0]].Replica, verdicts: f.limit.Verdicts(b.Events, t),
			distances: make([]int32, len(b.Events)),
		}
		for i, event := range b.Events {
			g.distances[i] = f.distances[event]
		}
		f.gathered = append(f.gathered, g)
	}
	return f.gathered
}

// evidenceAtBest is that for the best guess of the cacheSize.
func (f *fitter) evidenceAtBest(n *numbers, t incident.Timing) *fit.Evidence {
	if f.distances == nil {
		return f.limit.Evidence(f.buckets, t)
	}
	return f.evidence(t, int32(n.cacheSize.Best), int32(n.cacheSize.Best))
}

// improveGuess picks, within the ranges, the numbers that fit the likeliest assumptions.
func (f *fitter) improveGuess(n *numbers) {
	if n.qps.Exact() && n.burst.Within(0.01) {
		return
	}
	for _, timing := range n.timing.Likely() {
		b, fits := f.evidenceAtBest(n, timing).Bucket(fit.WholeRates)
		if !fits || !n.qps.Holds(b.Rate.Best) || !n.burst.Holds(b.Capacity.Best) {
			continue
		}
		n.qps.Best, n.burst.Best = b.Rate.Best, b.Capacity.Best
		if n.burst.Open() && !b.Capacity.Open() {
			n.burstIfFull = &b.Capacity
		}
		return
	}
}

// allows reports whether a qps and a burst explain the verdicts.
func (f *fitter) allows(n *numbers, qps, burst float64) bool {
	if !n.qps.Holds(qps) || !n.burst.Holds(burst) {
		return false
	}
	evidence := f.evidenceAtBest(n, n.timing)
	if f.distances != nil {
		evidence = f.evidence(n.timing, int32(n.cacheSize.Min), int32(n.cacheSize.Best))
	}
	bursts, fits := evidence.CapacityAt(qps)
	return fits && bursts.Holds(burst)
}
