package compare

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
)

// randomHistory rejects a share of the events, and also returns the times of those.
func randomHistory(r *rand.Rand, events []limiter.Event, share float64) (h *history, times []time.Duration) {
	h = new(history)
	for batch := range slices.Chunk(events, 300) {
		rejected := bitset.New(len(batch))
		for i := range batch {
			if r.Float64() < share {
				rejected.Set(i)
				times = append(times, batch[i].At)
			}
		}
		h.add(batch, rejected)
	}
	return h, times
}

func countWithin(times []time.Duration, from, to time.Duration) int64 {
	first, _ := slices.BinarySearch(times, from)
	end, _ := slices.BinarySearch(times, to)
	return int64(end - first)
}

func TestWindowsAndDivergencesCountEveryRejection(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, spacing := range []time.Duration{time.Microsecond, 20 * time.Millisecond, time.Second, time.Hour} {
		events := make([]limiter.Event, 5000)
		for i := 1; i < len(events); i++ {
			events[i].At = events[i-1].At + time.Duration(random.ExpFloat64()*float64(spacing))
		}
		got, gotTimes := randomHistory(random, events, 0.7)
		predicted, predictedTimes := randomHistory(random, events, 0.2)
		var want span
		for _, at := range slices.Concat(gotTimes, predictedTimes) {
			end := at.Truncate(tickLength) + tickLength
			want = want.with(countWithin(gotTimes, end-windowLength, end) -
				countWithin(predictedTimes, end-windowLength, end))
		}
		if gaps := windowGaps(got, predicted); gaps != want || got.total != int64(len(gotTimes)) {
			t.Errorf("%v apart: the gaps are %v, want %v", spacing, gaps, want)
		}
		stretches := divergences(got, predicted, span{-1, max(1, want.most/2)})
		if len(stretches) == 0 && want.most > 1 {
			t.Errorf("%v apart: no divergence was found", spacing)
		}
		for i, s := range stretches {
			from, to := time.Duration(s.From), time.Duration(s.To)
			if s.Observed != countWithin(gotTimes, from, to) || s.Predicted != countWithin(predictedTimes, from, to) ||
				i > 0 && s.From < stretches[i-1].To {
				t.Fatalf("%v apart: %+v is wrong", spacing, s)
			}
		}
	}
}
