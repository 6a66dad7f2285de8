package probe

import (
	"math"
	"slices"
	"time"

	"github.com/ratelab/ratelab/sim/explain/fit"
)

// FitBucket returns the token buckets that explain the limit's verdicts, or false if none does.
// start says what is known of the bucket before them.
//
// A server that refills faster than it replies rejects only requests that were sent together. In theory,
// a tiny bucket with a huge rate then explains anything, if requests happened to arrive in bunches just when
// some were rejected. That reading is set aside if the limit has admitted larger bunches and an ordinary bucket fits.
func (l Limit) FitBucket(start fit.Key, rates fit.Rates) (fit.Bucket, bool) {
	start.Verdicts = l.Verdicts()
	strict, fits := fit.New(start).Bucket(rates)
	if !fits || strict.Rate.Max <= 2*strict.Rate.Min {
		return strict, fits
	}
	for _, least := range l.capacitiesAboveBunches() {
		// A second key that is admitted so many requests at one instant rules the smaller buckets out.
		atOnce := fit.Key{Verdicts: make([]fit.Verdict, least), Fresh: true}
		if ordinary, fits := fit.New(start, atOnce).Bucket(rates); fits {
			return ordinary, true
		}
	}
	return strict, true
}

// capacitiesAboveBunches returns capacities that the bucket seems to reach, and at
// which bunching stops explaining rejections. The largest comes first.
func (l Limit) capacitiesAboveBunches() (capacities []int) {
	fewestBesideRejection, largestAdmitted := len(l.Replies), 0
	for _, batch := range l.Batches {
		admitted := len(slices.DeleteFunc(slices.Clone(batch), l.Rejects))
		if admitted == len(batch) {
			largestAdmitted = max(largestAdmitted, admitted)
		} else {
			fewestBesideRejection = min(fewestBesideRejection, admitted)
		}
	}
	// A long run of admissions before the first rejection suggests a bucket of at least a small part of it.
	suggested := min(slices.IndexFunc(l.Replies, l.Rejects)/8, 2*largestAdmitted+2)
	least := fewestBesideRejection + 2
	if suggested > least {
		capacities = append(capacities, suggested)
	}
	if max(suggested, largestAdmitted) >= least {
		capacities = append(capacities, least)
	}
	return capacities
}

// LeastCapacity returns the smallest bucket that, at a rate, admits all that the limit admitted.
func (l Limit) LeastCapacity(rate float64) float64 {
	admissions := slices.DeleteFunc(l.Verdicts(), func(v fit.Verdict) bool { return v.Rejected })
	capacity, _ := fit.New(fit.Key{Verdicts: admissions, Fresh: true}).CapacityAt(rate)
	return capacity.Min
}

// MeasureRate takes one step that narrows the range of a bucket's rate, and leaves the bucket empty.
// If tokens come far more slowly than replies, it times the next one. Otherwise it counts many.
func (l Limit) MeasureRate(b fit.Bucket) {
	const repliesPerToken = 10
	blur := l.Latency() + 2*l.ClockError
	if b.Capacity.Best > 1 && Seconds(1/likelyRate(b.Rate)) < repliesPerToken*blur {
		l.CountTokens(b)
		return
	}
	l.timeNextToken(b, blur)
	l.Drain(0, b.Rate.Min)
}

// likelyRate errs on the high side, since a wait that lets the bucket fill up measures nothing.
func likelyRate(rate fit.Range) float64 {
	switch {
	case rate.Max <= 2*rate.Min:
		return rate.Max
	case rate.Min == 0:
		return min(rate.Max, 1000)
	}
	return math.Sqrt(rate.Min * min(rate.Max, 16*rate.Min))
}

// CountTokens lets an empty bucket fill part of the way, and drains it again.
func (l Limit) CountTokens(b fit.Bucket) {
	rate := likelyRate(b.Rate)
	// The count is unsure by a token, and by what arrives during a reply, at each end.
	wanted := (1 + rate*l.Latency().Seconds()) / Goal
	tokens := max(1, min(wanted, 0.7*b.Capacity.Best, float64(l.Left())/2))
	// While the rate is a rough guess, a long wait could cost far more requests than planned.
	firstWait := 700 * time.Millisecond
	if b.Capacity.Best < float64(l.Left())/6 {
		firstWait = 2 * time.Second
	}
	firstRejection := l.Replies[slices.IndexFunc(l.Replies, l.Rejects)]
	wait := min(Seconds(tokens/rate), max(firstWait, 4*(l.Now()-firstRejection.Sent)))
	l.Wait(wait)
	l.Drain(int(min(b.Rate.Min*wait.Seconds(), b.Capacity.Min)), min(rate, 2*b.Rate.Min))
}

// timeNextToken polls across the times at which the next token can arrive.
func (l Limit) timeNextToken(b fit.Bucket, blur time.Duration) {
	const polls, growth = 4, 0.4
	refill, soonest, latest := l.LastRefill(), Seconds(1/b.Rate.Max), Seconds(1/b.Rate.Min)
	from, to := l.Now(), l.Now()+latest
	if refill.By > 0 {
		taken := float64(refill.Admitted)
		from = max(from, refill.After+Seconds(taken/b.Rate.Max),
			refill.FirstSent+Seconds(max(0, taken-b.Capacity.Max+1)/b.Rate.Max))
		if refill.Admitted == 1 {
			to = min(to, refill.By+latest)
		}
	}
	step := min((to-from)/polls, max(soonest/polls, blur))
	l.Poll(from, max(step, blur/2), growth)
}

// MeasureCapacity waits until an empty bucket would hold more than the given number of tokens,
// and drains it. It does nothing, and reports false, if the budget does not allow that.
func (l Limit) MeasureCapacity(b fit.Bucket, tokens float64) bool {
	wait := Seconds((tokens*(1+Tolerance) + 2) / b.Rate.Min)
	if float64(l.Left()) < b.Capacity.Best*1.1+2 || !l.CanWait(wait) {
		return false
	}
	l.Wait(wait)
	if first := l.Send(1); len(first) == 1 && !l.Rejects(first[0]) { // on its own, to mark the start sharply
		l.Drain(int(b.Capacity.Min)-1, b.Rate.Max)
	}
	return true
}
