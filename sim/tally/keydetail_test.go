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

	got, opened := runForPlot(t, traffic, faults, eventlimit.Policy{server(10, 100)})
	if got.Rejected != want.Rejected || !reflect.DeepEqual(got.KeyDetail, want.KeyDetail) || opened != 1 {
		t.Errorf("the run differs from a second replay: it rejected %d in %d passes, want %d", got.Rejected, opened,
			want.Rejected)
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

// In long traffic the run follows the keys that stood out in a trial, which here is its start.
// The detail must be that of a second replay.
func TestALongRunFollowsLikelyKeys(t *testing.T) {
	const end, late = 2400 * time.Second, 2000 * time.Second
	roomy := eventlimit.Policy{{Type: eventlimit.Namespace, QPS: 450, Burst: 100}}
	evicting := eventlimit.Policy{{Type: eventlimit.Namespace, QPS: 450, Burst: 100, CacheSize: 2}}
	withServer := eventlimit.Policy{roomy[0], server(1000, 100)}
	steady := func(sender int32, perSecond int) []limiter.Event {
		return evenly(limiter.Event{Sender: sender}, perSecond, 0, end)
	}
	flood := func(sender int32) []limiter.Event {
		return evenly(limiter.Event{Sender: sender}, 3000, late, late+10*time.Second)
	}
	faults := limiter.Faults{Restarts: []limiter.Restart{{At: late / 2}}}
	for name, c := range map[string]struct {
		events []limiter.Event
		policy eventlimit.Policy
		key    string
		passes int
	}{
		"one of two alike": {slices.Concat(steady(0, 500), steady(1, 500), flood(1)), roomy, "b", 1},
		"with evictions":   {slices.Concat(steady(1, 1000), steady(0, 1), flood(0)[:1]), evicting, "b", 1},
		"a late flood":     {slices.Concat(steady(0, 440), steady(1, 440), flood(2)), roomy, "c", 2},
		"one on Server":    {slices.Concat(steady(0, 440), steady(1, 440), flood(2)), withServer, "", 1},
	} {
		traffic := stored(c.events, end, "a", "b", "c")
		traffic.OpenPeak = traffic.Open
		want := run(t, traffic, faults, c.policy...)
		got, opened := runForPlot(t, traffic, faults, c.policy)
		if got.KeyDetail.Key != c.key || got.Rejected != want.Rejected || opened != c.passes ||
			!reflect.DeepEqual(got.KeyDetail, want.KeyDetail) {
			t.Errorf("%s: followed %q in %d passes, and rejected %d of %d", name, got.KeyDetail.Key, opened,
				got.Rejected, want.Rejected)
		}
	}
}

func TestALongCalmRunMayShowAKeyThatIsNearlyTheBusiest(t *testing.T) {
	const end = 2400 * time.Second
	policy := eventlimit.Policy{{Type: eventlimit.Namespace, QPS: 2000, Burst: 100}}
	for later, want := range map[int]string{520: "a", 700: "b"} {
		traffic := stored(slices.Concat(evenly(limiter.Event{}, 500, 0, end),
			evenly(limiter.Event{Sender: 1}, 490, 0, end/8), evenly(limiter.Event{Sender: 1}, later, end/8, end)),
			end, "a", "b")
		traffic.OpenPeak = traffic.Open
		if got, _ := runForPlot(t, traffic, limiter.Faults{}, policy); got.KeyDetail.Key != want {
			t.Errorf("with b at %d a second, the plot shows %s, want %s", later, got.KeyDetail.Key, want)
		}
	}
}

// runForPlot also returns how often the traffic was opened.
func runForPlot(t *testing.T, traffic *sim.Traffic, faults limiter.Faults, p eventlimit.Policy) (*tally.Result, int) {
	t.Helper()
	counted, opened := *traffic, 0
	counted.Open = func() sim.Reader {
		opened++
		return traffic.Open()
	}
	candidate, err := tally.Bind(&counted, "limits", p)
	if err != nil {
		t.Fatal(err)
	}
	candidate.WantsKeyDetail = true
	results, err := tally.Run(t.Context(), &counted, faults, []tally.Candidate{candidate})
	if err == nil {
		err = tally.AddKeyDetail(t.Context(), &counted, candidate, results[0])
	}
	if err != nil {
		t.Fatal(err)
	}
	return results[0], opened
}
