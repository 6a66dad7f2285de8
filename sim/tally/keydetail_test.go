package tally_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/tally"
)

// floodedWithRestart has a flood in ci that ends before a restart, and a quiet namespace that goes on after it.
func floodedWithRestart() (*sim.Traffic, limiter.Faults) {
	const end = 20 * time.Second
	flood := evenly(limiter.Event{Sender: 1, Noisy: true}, 1000, 0, 12*time.Second)
	traffic := stored(slices.Concat(evenly(limiter.Event{}, 5, 0, end), flood), end, "shop", "ci")
	traffic.Start = time.Second
	return traffic, limiter.Faults{Restarts: []limiter.Restart{{At: 13 * time.Second}}}
}

func TestARunCanFollowTheSharedBucketItself(t *testing.T) {
	traffic, faults := floodedWithRestart()
	want := run(t, traffic, faults, server(10, 100))

	candidate, err := tally.Bind(traffic, "limits", eventlimit.Policy{server(10, 100)})
	if err != nil {
		t.Fatal(err)
	}
	candidate.WantsKeyDetail = true
	results, err := tally.Run(t.Context(), traffic, faults, []tally.Candidate{candidate})
	if err != nil {
		t.Fatal(err)
	}
	traffic.Open = func() sim.Reader {
		t.Error("the traffic was replayed again")
		return sim.Stored(nil)()
	}
	if err := tally.AddKeyDetail(t.Context(), traffic, candidate, results[0]); err != nil {
		t.Fatal(err)
	}
	if got := results[0]; got.Rejected != want.Rejected || !reflect.DeepEqual(got.KeyDetail, want.KeyDetail) {
		t.Errorf("the run differs from a second replay: it rejected %d, want %d", got.Rejected, want.Rejected)
	}
}

func TestAKeyFollowedAloneKeepsItsVerdictsAndRestarts(t *testing.T) {
	traffic, faults := floodedWithRestart()
	r := run(t, traffic, faults, eventlimit.Limit{Type: eventlimit.Namespace, QPS: 10, Burst: 100})
	detail := r.KeyDetail
	if detail.Key != "ci" || !slices.Equal(detail.Rejected.Sum, r.Timeline.Rejected.Sum) ||
		detail.Events.Sum[0] != 1000 {
		t.Errorf("%s sent %v and lost %v, want %v", detail.Key, detail.Events.Sum, detail.Rejected.Sum,
			r.Timeline.Rejected.Sum)
	}
	levelAt := func(at time.Duration) float64 { return detail.Remaining[0][(at-traffic.Start)/detail.Step] }
	if before, after := levelAt(12500*time.Millisecond), levelAt(13500*time.Millisecond); before > 7 || after != 100 {
		t.Errorf("the bucket holds %v before the restart, and %v after it", before, after)
	}
}
