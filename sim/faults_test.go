package sim

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
)

func TestFaultClockAgreesWithAskingEveryFault(t *testing.T) {
	limits := []limiter.Limit{{Setting: limiter.Setting{Name: "a"}}, {Setting: limiter.Setting{Name: "b"}}}
	for seed := range 500 {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		faults := randomFaults(random)
		clock, before := NewFaultClock(faults, limits, 1), time.Duration(-1)
		for at := time.Duration(0); at < 150; before, at = at, at+1+time.Duration(random.IntN(8)) {
			var got []reset
			if at >= clock.next {
				clock.advance(at)
				got = slices.Clone(clock.resets)
			}
			wantUnenforced, want := askEveryFault(faults, limits, before, at)
			slices.SortFunc(got, func(a, b reset) int { return cmp.Or(cmp.Compare(a.at, b.at), a.limit-b.limit) })
			if !slices.Equal(clock.Unenforced, wantUnenforced) || !slices.Equal(slices.Compact(got), want) {
				t.Fatalf("seed %d at %d: got %v and %v, want %v and %v",
					seed, at, clock.Unenforced, got, wantUnenforced, want)
			}
		}
	}
}

func randomFaults(random *rand.Rand) (faults limiter.Faults) {
	below := func(n int) time.Duration { return time.Duration(random.IntN(n)) }
	for range random.IntN(4) {
		faults.Restarts = append(faults.Restarts, limiter.Restart{At: below(100)})
	}
	for range random.IntN(12) {
		outage := limiter.Outage{Start: below(100), Length: 1 + below(6), Stop: limiter.Forever, Reset: below(2) == 0}
		outage.Limits = [][]string{nil, {"a"}, {"b"}}[random.IntN(3)]
		if below(2) == 0 {
			outage.Every, outage.Stop = outage.Length+below(9), outage.Start+below(60)
		}
		faults.Outages = append(faults.Outages, outage)
	}
	return faults
}

// askEveryFault returns which limits are off at a time, and their resets since an earlier one.
func askEveryFault(
	faults limiter.Faults,
	limits []limiter.Limit,
	before, at time.Duration,
) (off []bool, resets []reset) {
	for _, limit := range limits {
		off = append(off, slices.ContainsFunc(faults.Outages, func(l limiter.Outage) bool {
			on, _ := l.State(at)
			return on && l.Covers(limit.Name)
		}))
	}
	for now := before + 1; now <= at; now++ {
		for i, limit := range limits {
			startsNow := func(l limiter.Outage) bool {
				from, _, begun := l.Latest(now)
				return begun && from == now && l.Reset && l.Covers(limit.Name)
			}
			if slices.Contains(faults.Restarts, limiter.Restart{At: now}) ||
				slices.ContainsFunc(faults.Outages, startsNow) {
				resets = append(resets, reset{at: now, limit: i})
			}
		}
	}
	return off, resets
}
