package traffic

import (
	"math"
	"math/big"
	"math/rand/v2"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/scenarios"
)

// An arrivals function writes the next events' times over buf, and returns how
// many: fewer than len(buf) only at the end.
type arrivals func(buf []limiter.Event) int

// A slope is a stretch over which the rate is linear. Rates are arrivals per nanosecond.
type slope struct {
	start, stop time.Duration
	rate, gain  float64
	arrivals    float64 // expected over the whole stretch
}

// slopes cuts a ramp, times a factor, to [start, stop), and leaves out where its rate is 0.
func slopes(ramp []scenarios.RatePoint, factor *big.Rat, start, stop time.Duration) []slope {
	perNanosecond := func(p scenarios.RatePoint) float64 {
		perSecond, _ := new(big.Rat).Mul(p.PerSecond, factor).Float64()
		return perSecond / 1e9
	}
	var all []slope
	add := func(from, to time.Duration, rate, gain float64) {
		s := slope{start: max(from, start), stop: min(to, stop), gain: gain}
		s.rate = rate + gain*float64(s.start-from)
		length := float64(s.stop - s.start)
		s.arrivals = (s.rate + gain*length/2) * length
		if length > 0 && s.arrivals != 0 {
			all = append(all, s)
		}
	}
	add(0, ramp[0].At, perNanosecond(ramp[0]), 0)
	for i, to := range ramp[1:] {
		if from := ramp[i]; to.At > from.At {
			add(from.At, to.At, perNanosecond(from), (perNanosecond(to)-perNanosecond(from))/float64(to.At-from.At))
		}
	}
	last := ramp[len(ramp)-1]
	add(last.At, stop, perNanosecond(last), 0)
	return all
}

// alongSlopes puts each arrival where the rate's integral reaches the sum of
// the gaps so far. The gaps are exponential, or all 1 if random is nil.
func alongSlopes(rest []slope, random *rand.Rand) arrivals {
	// Rounding must not move an even arrival from an exact instant to the nanosecond before it.
	const nudge = 1 + 0x1p-50
	var passed float64 // the arrivals that earlier slopes account for
	due := 0.0
	if random != nil {
		due = random.ExpFloat64()
	}
	return func(buf []limiter.Event) int {
		n := 0
		for len(rest) > 0 {
			s, next, base := rest[0], due, passed
			gap, length := nudge/s.rate, s.stop-s.start
			for ; n < len(buf) && (next-base)*nudge < s.arrivals; n++ {
				part := max(0, next-base)
				offset := part * gap
				if s.gain != 0 {
					// The rate changes linearly, so the time taken is the arrivals over the mean of the two rates.
					rateThen := math.Sqrt(max(0, s.rate*s.rate+2*s.gain*part))
					offset = 2 * nudge * part / (s.rate + rateThen + math.SmallestNonzeroFloat64)
				}
				buf[n].At = s.start + min(time.Duration(offset), length-1)
				if random != nil {
					next += random.ExpFloat64()
				} else {
					next++
				}
			}
			due = next
			if n == len(buf) {
				break
			}
			passed, rest = passed+s.arrivals, rest[1:]
		}
		return n
	}
}

// evenly puts arrival k at start + k/rate, rounded down to the nanosecond, in exact arithmetic.
func evenly(perSecond *big.Rat, start, stop time.Duration) arrivals {
	gap := new(big.Rat).Quo(big.NewRat(int64(time.Second), 1), perSecond)
	if longest := big.NewRat(int64(stop), 1); gap.Cmp(longest) > 0 {
		gap = longest
	}
	whole, remainder := new(big.Int).QuoRem(gap.Num(), gap.Denom(), new(big.Int))
	// Only a rate of some twenty digits loses anything here.
	excess := uint(max(0, gap.Denom().BitLen()-62))
	// The gap is step nanoseconds, and stepPart/unit of another.
	step := time.Duration(whole.Int64())
	stepPart, unit := remainder.Rsh(remainder, excess).Int64(), new(big.Int).Rsh(gap.Denom(), excess).Int64()
	at, part := start, int64(0)
	return func(buf []limiter.Event) int {
		n := 0
		for ; n < len(buf) && at < stop; n++ {
			buf[n].At = at
			at, part = at+step, part+stepPart
			if part >= unit {
				at, part = at+1, part-unit
			}
		}
		return n
	}
}

// inBatches repeats each arrival.
func inBatches(next arrivals, size int64) arrivals {
	batch, left := make([]limiter.Event, 1), int64(0)
	return func(buf []limiter.Event) int {
		for i := range buf {
			if left == 0 {
				if next(batch) == 0 {
					return i
				}
				left = size
			}
			buf[i].At = batch[0].At
			left--
		}
		return len(buf)
	}
}

// atMost ends the arrivals after a count.
func atMost(next arrivals, count int64) arrivals {
	return func(buf []limiter.Event) int {
		n := next(buf[:min(int64(len(buf)), count)])
		count -= int64(n)
		return n
	}
}
