package traffic

import (
	"fmt"
	"math"
	"math/bits"
	"sort"
	"time"

	"github.com/ratelab/ratelab/internal/decimal"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// Window keeps the events in [from, to), with the earlier ones left to warm
// the buckets. It is an error if it keeps none.
func Window(t *sim.Traffic, from, to time.Duration) (*sim.Traffic, error) {
	windowed := until(t, to)
	windowed.Start = max(from, t.Start)
	if windowed.Start > windowed.End || !hasEvent(windowed, func(*limiter.Event) bool { return true }) {
		return nil, fmt.Errorf("the window holds no event: %s runs for %s%s",
			t.Name, words.Clock(t.End-t.Start), since(t))
	}
	return windowed, nil
}

func since(t *sim.Traffic) string {
	if t.Origin.IsZero() {
		return ""
	}
	return " from " + t.Origin.Add(t.Start).UTC().Format(time.RFC3339)
}

func until(t *sim.Traffic, end time.Duration) *sim.Traffic {
	cut := *t
	cut.Clients = t.Clients.EndingAt(end)
	if end > t.End {
		return &cut
	}
	cut.End = end
	cut.Open = func() sim.Reader {
		read, done := t.Open(), false
		return func(buf []limiter.Event) int {
			if done {
				return 0
			}
			n := sort.Search(read(buf), func(i int) bool { return buf[i].At >= end })
			done = n < len(buf)
			return n
		}
	}
	return &cut
}

// scaleTime divides the traffic's times by scale, rounding down.
func scaleTime(t *sim.Traffic, scale float64) (*sim.Traffic, error) {
	if float64(t.End)/scale > float64(sim.MaxDuration) {
		return nil, fmt.Errorf("at scale %g, %s would pass the limit of 10 years", scale, t.Name)
	}
	divide := func(at time.Duration) time.Duration { return time.Duration(math.Floor(float64(at) / scale)) }
	// Whole numbers keep events that are exactly a refill apart exactly so.
	if exact := decimal.Exact(scale); exact.Num().IsUint64() && exact.Denom().IsUint64() {
		numerator, denominator := exact.Num().Uint64(), exact.Denom().Uint64()
		divide = func(at time.Duration) time.Duration {
			high, low := bits.Mul64(uint64(at), denominator)
			quotient, _ := bits.Div64(high, low, numerator)
			return time.Duration(quotient)
		}
	}
	scaled := t.Edited(func() func([]limiter.Event) {
		return func(events []limiter.Event) {
			for i := range events {
				events[i].At = divide(events[i].At)
			}
		}
	})
	scaled.Start, scaled.End, scaled.Origin, scaled.Altered = divide(t.Start), divide(t.End), time.Time{}, t.HasVerdicts
	return scaled, nil
}
