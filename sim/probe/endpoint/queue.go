package endpoint

import (
	"math"
	"slices"
	"time"

	"github.com/ratelab/ratelab/sim/explain/fit"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/probe"
)

// A limiter that delays, such as nginx's limit_req without nodelay, queues what is over its rate, and rejects
// only what overflows the queue. The spacing of the replies to one batch gives the rate, and their number the capacity.

// releaseRate returns the rate at which a batch's admitted requests were let through,
// or false if they were not held back and evenly spaced.
func (s *search) releaseRate(batch []live.Reply) (fit.Range, bool) {
	// A server that is merely slow, and takes one request at a time, is as slow over a request on its own.
	prompt := 3*s.FastestAdmission() + clockError
	var times []float64
	for _, r := range batch {
		if !probe.Rejected(r) && r.Answered-r.Sent > prompt {
			times = append(times, r.Answered.Seconds())
		}
	}
	const fewest = 3
	if len(times) < fewest {
		return fit.Range{}, false
	}
	slices.Sort(times)
	gap, uneven := medianGap(times, len(times)/2), 0
	earliest, latest := math.Inf(1), math.Inf(-1)
	for i, at := range times {
		offset := at - float64(i)*gap
		earliest, latest = min(earliest, offset), max(latest, offset)
		if i > 0 && math.Abs(at-times[i-1]-gap) > gap/3 {
			uneven++
		}
	}
	// The gap may be off by as much as the replies stray from an even spacing, spread over all of them.
	margin := 2 * (latest - earliest + clockError.Seconds()) / float64(len(times)-1)
	alone := s.FastestAdmission().Seconds()
	if gap < max(2*alone, clockError.Seconds()) || uneven > len(times)/3 || margin > gap/2 {
		return fit.Range{}, false
	}
	return fit.Range{Min: 1 / (gap + margin), Max: 1 / (gap - margin), Best: 1 / gap}, true
}

// medianGap returns the usual gap between sorted times, going by those that are a number of steps apart.
func medianGap(times []float64, steps int) float64 {
	gaps := make([]float64, len(times)-steps)
	for i := range gaps {
		gaps[i] = (times[i+steps] - times[i]) / float64(steps)
	}
	slices.Sort(gaps)
	return gaps[len(gaps)/2]
}

// measureQueue reports false if the limiter turns out not to delay requests after all.
func (s *search) measureQueue() bool {
	b, sightings := s.queueSoFar()
	const tries = 4
	for try := 0; try < tries && s.Reached(); try++ {
		size := int(b.Capacity.Best*math.Pow(1.5, float64(try))) + 4
		if !b.Capacity.Open() {
			size = int(b.Capacity.Max) + 3
		}
		if size > s.Left() {
			break
		}
		s.waitUntilFull(b)
		batch := s.Send(size)
		if rate, spaced := s.releaseRate(batch); spaced {
			sightings++
			b.Rate = narrower(b.Rate, rate)
		}
		b.Capacity = narrower(b.Capacity, overflowed(batch, b))
		if sightings > 1 && b.Rate.Within(probe.Tolerance) && withinOne(b.Capacity) {
			break
		}
	}
	if sightings < 2 { // a busy machine can space one batch out by chance
		s.Drain(0, 0)
		return false
	}
	s.queue = &b
	if s.testsKeys && !b.Capacity.Open() {
		s.testQueueKeys(b)
	}
	return true
}

// queueSoFar goes by the batches that have been sent, and counts those that were evenly spaced.
func (s *search) queueSoFar() (b fit.Bucket, sightings int) {
	b.Rate, b.Capacity = fit.Range{Max: math.Inf(1)}, fit.Range{Min: 1, Max: math.Inf(1)}
	for _, batch := range s.Batches {
		if rate, spaced := s.releaseRate(batch); spaced {
			sightings++
			b.Rate = narrower(b.Rate, rate)
		}
	}
	if sightings == 0 {
		return b, 0
	}
	for _, batch := range s.Batches {
		b.Capacity.Min = max(b.Capacity.Min, overflowed(batch, b).Min)
		b.Capacity.Best = max(b.Capacity.Best, float64(countAdmitted(batch)))
	}
	return b, sightings
}

func narrower(a, b fit.Range) fit.Range {
	if b.Max-b.Min < a.Max-a.Min || a.Open() && b.Min > a.Min {
		return b
	}
	return a
}

// waitUntilFull waits for the allowance of requests that are not delayed, which refills after the queue has emptied.
func (s *search) waitUntilFull(b fit.Bucket) {
	s.Wait(probe.Seconds((b.Capacity.Best + 2) / b.Rate.Min))
}

// overflowed returns the capacity that a batch shows, if it met an empty queue.
func overflowed(batch []live.Reply, b fit.Bucket) fit.Range {
	admitted := float64(countAdmitted(batch))
	capacity := fit.Range{Min: max(1, admitted-releasedOnArrival(batch, b)), Max: admitted, Best: admitted}
	if int(admitted) == len(batch) {
		capacity.Max = math.Inf(1)
	}
	return capacity
}

// releasedOnArrival returns how many places the queue may have freed while a batch was still arriving.
// Rejections are not delayed, so they show how long a request took to arrive.
func releasedOnArrival(batch []live.Reply, b fit.Bucket) float64 {
	if len(batch) == 0 {
		return 0
	}
	first, last, quickest := batch[0].Sent, batch[0].Sent, batch[0].Answered-batch[0].Sent
	var arriving time.Duration
	for _, r := range batch {
		first, last, quickest = min(first, r.Sent), max(last, r.Sent), min(quickest, r.Answered-r.Sent)
		if probe.Rejected(r) {
			arriving = max(arriving, r.Answered-r.Sent)
		}
	}
	if countAdmitted(batch) == len(batch) {
		arriving = quickest
	}
	return math.Ceil(b.Rate.Max * (last - first + arriving).Seconds())
}

func countAdmitted(batch []live.Reply) int {
	return len(slices.DeleteFunc(slices.Clone(batch), probe.Rejected))
}

// testQueueKeys overflows the queue, and sees whether new keys get through on top of its capacity.
func (s *search) testQueueKeys(b fit.Bucket) {
	s.waitUntilFull(b)
	main, others := s.sendWithNewKeys(int(b.Capacity.Max) + 2)
	batch := slices.Concat(main, others)
	switch admitted := float64(countAdmitted(batch)); {
	case len(batch) == 0:
	case slices.ContainsFunc(others, probe.Rejected), admitted < b.Capacity.Min+newKeysPerTry:
		s.perKey = new(false)
	case admitted > b.Capacity.Max+releasedOnArrival(batch, b):
		s.perKey = new(true)
	}
}
