package live

import (
	"slices"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
)

func TestDoubtsBeginOverOnePercent(t *testing.T) {
	for bad, want := range [][]string{nil, nil, nil, {"schedule-not-held", "requests-failed"}} {
		r := newRecording(&Schedule{Requests: 200}, Options{})
		for i := range r.Records {
			r.Records[i].Observed, r.Records[i].At = limiter.Admitted, LateAfter
			if i < bad {
				r.Records[i] = Record{
					Event: limiter.Event{At: LateAfter + 1, Observed: limiter.Failed},
					cause: r.causes.number(causeTimeout),
				}
			}
		}
		var got []string
		for _, warning := range r.Warnings(r.Stats()) {
			got = append(got, warning.Rule)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%d of 200: got %v, want %v", bad, got, want)
		}
	}
}

func TestPercentilesAreByNearestRank(t *testing.T) {
	var times []time.Duration
	for i := range 150 {
		times = append(times, time.Duration(150-i))
	}
	if got, want := percentiles(times), (Percentiles{Count: 150, P50: 75, P90: 135, P99: 149, Max: 150}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
