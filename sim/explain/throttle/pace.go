package throttle

import (
	"math"
	"time"

	"github.com/ratelab/ratelab/sim"
)

const (
	leastPaced = 30 // writes in a row that find the bucket empty
	leastBurst = 5  // with less, a throttle looks like a timer
	// A write's time in the log is later than its token's, by an amount that varies.
	arrivalJitter = 0.1 // seconds
)

// throttled looks for a burst of writes, followed by a long run at a steady rate that the client never exceeds.
func throttled(times []time.Duration) (HeldBack, bool) {
	qps := commonestRate(times)
	if qps == 0 {
		return HeldBack{}, false
	}
	burst := deepest(times, qps)
	nearlyEmpty := burst - 1 - qps*arrivalJitter
	if nearlyEmpty < leastBurst-2 || nearlyEmpty < burst/2 {
		return HeldBack{}, false
	}
	h, run := HeldBack{Cause: Throttle, QPS: qps, Burst: math.Round(burst)}, 0
	for i, deficit := range deficits(times, qps) {
		if deficit < nearlyEmpty {
			run = 0
			continue
		}
		run++
		if run < leastPaced || !steady(times[i+1-leastPaced:i+1], qps) {
			continue
		}
		if h.Events == 0 {
			h.From = sim.Seconds(times[i+1-run])
			h.Events = leastPaced - 1
		}
		h.Events++
		h.To = sim.Seconds(times[i])
	}
	return h, h.Events > 0
}

// steady reports whether most writes came one token's time after the one before.
func steady(times []time.Duration, qps float64) bool {
	even := 0
	for i := 1; i < len(times); i++ {
		if math.Abs((times[i]-times[i-1]).Seconds()*qps-1) < 0.3 {
			even++
		}
	}
	return 3*even >= 2*len(times)
}

// commonestRate returns the whole rate that the most runs of writes keep to, or 0.
func commonestRate(times []time.Duration) (commonest float64) {
	const run = leastPaced - 1
	counts := map[float64]int{}
	for i := run; i < len(times); i += run / 4 {
		rate := math.Round(run / (times[i] - times[i-run]).Seconds())
		if rate == 0 || math.IsInf(rate, 0) || !steady(times[i-run:i+1], rate) {
			continue
		}
		counts[rate]++
		if counts[rate] > counts[commonest] {
			commonest = rate
		}
	}
	return commonest
}
