package engine

import (
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter/apf/config"
)

// A timeline starts with short steps, and doubles them whenever it reaches its greatest length.
const (
	firstStep  = 50 * time.Millisecond
	maxSamples = 1024
)

// Stats is what happened in one priority level, on all replicas together.
type Stats struct {
	Level    config.Level
	Requests int64
	Rejected [TimeOut + 1]int64 // by Reason
	Waits    Waits              // of the requests that were served

	SeatSecondsDemanded float64 // what all the requests would have held, had none been rejected
	SeatSecondsHeld     float64
	Timeline            []Sample // from time 0 or the last ClearStats, with no gaps

	demanded            float64 // in seat-nanoseconds
	demand, held, limit integral
	peak                int
}

// A Sample describes one step of a timeline, in seats. Demand is seats held plus seats waited for.
type Sample struct {
	Start, End          time.Duration
	Demand, Held, Limit float64 // means
	PeakDemand          int
}

// An integral sums a value over the current step, in seat-nanoseconds.
type integral struct {
	value   int
	changed time.Duration
	sum     float64
}

func (i *integral) add(now time.Duration, change int) {
	i.sum += float64(float64(i.value) * float64(now-i.changed))
	i.value, i.changed = i.value+change, now
}

func (s *Stats) addDemand(now time.Duration, seats int) {
	s.demand.add(now, seats)
	s.peak = max(s.peak, s.demand.value)
}

func (s *Stats) addHeld(now time.Duration, seats int)  { s.held.add(now, seats) }
func (s *Stats) addLimit(now time.Duration, seats int) { s.limit.add(now, seats) }

// endStep adds the step that ends now to the timeline.
func (s *Stats) endStep(start, now time.Duration) {
	mean := func(i *integral) float64 {
		i.add(now, 0)
		sum := i.sum
		i.sum = 0
		return sum / float64(now-start)
	}
	sample := Sample{start, now, mean(&s.demand), mean(&s.held), mean(&s.limit), s.peak}
	s.Timeline = append(s.Timeline, sample)
	s.SeatSecondsHeld += float64(sample.Held * (now - start).Seconds())
	s.peak = s.demand.value
}

func (s *Stats) halveTimeline() {
	for i := range maxSamples / 2 {
		a, b := s.Timeline[2*i], s.Timeline[2*i+1]
		s.Timeline[i] = Sample{
			Start: a.Start, End: b.End, PeakDemand: max(a.PeakDemand, b.PeakDemand),
			Demand: (a.Demand + b.Demand) / 2, Held: (a.Held + b.Held) / 2, Limit: (a.Limit + b.Limit) / 2,
		}
	}
	s.Timeline = s.Timeline[:maxSamples/2]
}

func (e *Engine) sample() {
	for i := range e.stats {
		e.stats[i].endStep(e.now-e.step, e.now)
	}
	if len(e.stats[0].Timeline) == maxSamples {
		for i := range e.stats {
			e.stats[i].halveTimeline()
		}
		e.step *= 2
	}
	e.nextSample += e.step
}

// ClearStats ends a warm-up: Stats then covers only what follows.
func (e *Engine) ClearStats() {
	for i := range e.stats {
		s := &e.stats[i]
		fromNow := func(old integral) integral { return integral{value: old.value, changed: e.now} }
		*s = Stats{
			Level: s.Level, peak: s.demand.value,
			demand: fromNow(s.demand), held: fromNow(s.held), limit: fromNow(s.limit),
		}
	}
	e.step, e.nextSample = firstStep, e.now+firstStep
	e.nextChore = min(e.nextLend, e.nextSample)
}

// Stats returns a copy of each level's figures up to now, in the config's order.
func (e *Engine) Stats() []Stats {
	all := slices.Clone(e.stats)
	for i := range all {
		s := &all[i]
		s.Timeline = slices.Clone(s.Timeline)
		if start := e.nextSample - e.step; start < e.now {
			s.endStep(start, e.now)
		}
		s.SeatSecondsDemanded = s.demanded / 1e9
	}
	return all
}

// A histogram of waits has 32 buckets for each doubling, up to more than the minute that a request can wait.
const (
	waitPrecision = 5
	waitBuckets   = 32 << waitPrecision
)

// Waits sums up the time that requests spent in queues.
type Waits struct {
	Count   int64 // of requests, those that did not wait included
	Waited  int64
	Seconds float64 // in all
	Longest time.Duration
	buckets [waitBuckets]int64
}

func (w *Waits) add(wait time.Duration) {
	w.Count++
	if wait > 0 {
		w.Waited++
		w.Seconds += float64(wait) / 1e9
		w.Longest = max(w.Longest, wait)
		shift := max(0, bits.Len64(uint64(wait))-waitPrecision-1)
		w.buckets[min(shift<<waitPrecision+int(wait>>shift), waitBuckets-1)]++
	}
}

// Quantile returns, within 2%, the wait that the part q of the requests did not exceed.
func (w *Waits) Quantile(q float64) time.Duration {
	left := int64(math.Ceil(q*float64(w.Count))) - (w.Count - w.Waited)
	if left <= 0 {
		return 0
	}
	for i, n := range &w.buckets {
		left -= n
		if left <= 0 {
			shift := max(0, i>>waitPrecision-1)
			low, width := time.Duration(i-shift<<waitPrecision)<<shift, time.Duration(1)<<shift
			return min(low+width/2, w.Longest)
		}
	}
	return w.Longest
}
