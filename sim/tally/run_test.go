package tally_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/tally"
)

// stored makes traffic in which sender i is in the i-th namespace.
func stored(events []limiter.Event, end time.Duration, namespaces ...string) *sim.Traffic {
	slices.SortStableFunc(events, func(a, b limiter.Event) int { return int(a.At - b.At) })
	column := limiter.Column{Values: namespaces}
	for i := range namespaces {
		column.IDs = append(column.IDs, int32(i))
	}
	senders := &limiter.Senders{Count: len(namespaces), Columns: map[string]limiter.Column{"namespace": column}}
	return &sim.Traffic{
		Name: "test", Senders: senders, Streams: []string{"all"}, Replicas: 1, End: end, Open: sim.Stored(events),
	}
}

// evenly repeats an event over [from, to).
func evenly(event limiter.Event, perSecond int, from, to time.Duration) (events []limiter.Event) {
	for event.At = from; event.At < to; event.At += time.Second / time.Duration(perSecond) {
		events = append(events, event)
	}
	return events
}

func run(t *testing.T, traffic *sim.Traffic, faults limiter.Faults, limits ...eventlimit.Limit) *tally.Result {
	t.Helper()
	candidate, err := tally.Bind(traffic, "limits", eventlimit.Policy(limits))
	if err != nil {
		t.Fatal(err)
	}
	results, err := tally.Run(t.Context(), traffic, faults, []tally.Candidate{candidate})
	if err != nil {
		t.Fatal(err)
	}
	if err := tally.AddKeyDetail(t.Context(), traffic, candidate, results[0]); err != nil {
		t.Fatal(err)
	}
	return results[0]
}

func server(qps, burst int32) eventlimit.Limit {
	return eventlimit.Limit{Type: eventlimit.Server, QPS: qps, Burst: burst}
}

func rules(r *tally.Result) string {
	var names []string
	for _, f := range r.Findings {
		names = append(names, f.Rule)
	}
	return strings.Join(names, " ")
}

func TestFaults(t *testing.T) {
	const s = time.Second
	// 1,000 a second for 20 s, in several batches, against a burst of 100 and one token a second.
	const steady = 100 + 19
	for name, c := range map[string]struct {
		faults   limiter.Faults
		admitted int64
	}{
		"none":    {limiter.Faults{}, steady},
		"restart": {limiter.Faults{Restarts: []limiter.Restart{{At: 10 * s}}}, 2 * (100 + 9)},
		"lapse": {
			limiter.Faults{Outages: []limiter.Outage{{Start: 5 * s, Length: 2 * s, Stop: limiter.Forever}}},
			steady + 2000,
		},
		"flap": {
			limiter.Faults{Outages: []limiter.Outage{{Start: 5 * s, Length: s, Every: 5 * s, Stop: 15 * s}}},
			steady + 2000,
		},
		"lapse with reset": {
			limiter.Faults{Outages: []limiter.Outage{{Start: 5 * s, Length: 2 * s, Stop: limiter.Forever,
				Reset: true}}}, 104 + 2000 + 112,
		},
		"another limit's": {
			limiter.Faults{Outages: []limiter.Outage{{Length: 20 * s, Stop: limiter.Forever,
				Limits: []string{"User"}}}}, steady,
		},
		"reset between events": {
			limiter.Faults{Outages: []limiter.Outage{{Start: 10*s - 5, Length: 1, Stop: limiter.Forever, Reset: true}}},
			2 * (100 + 9),
		},
	} {
		if r := run(t, stored(evenly(limiter.Event{}, 1000, 0, 20*s), 20*s, "a"), c.faults,
			server(1, 100)); r.Admitted != c.admitted {
			t.Errorf("%s: admitted %d, want %d", name, r.Admitted, c.admitted)
		}
	}
}

func TestWarmUpSpendsButIsNotCounted(t *testing.T) {
	traffic := stored(evenly(limiter.Event{}, 1000, 0, 20*time.Second), 20*time.Second, "a")
	traffic.Start = 10 * time.Second
	if r := run(t, traffic, limiter.Faults{}, server(1, 100)); r.Events != 10000 || r.Admitted != 10 ||
		len(r.Timeline.Events.Sum) != 10 {
		t.Errorf("%d events, %d admitted, %d bins", r.Events, r.Admitted, len(r.Timeline.Events.Sum))
	}
}

func TestAWeekStillShowsAShortStorm(t *testing.T) {
	const week, storm = 7 * 24 * time.Hour, 100 * time.Hour
	r := run(t, stored(evenly(limiter.Event{}, 500, storm, storm+10*time.Second), week, "a"), limiter.Faults{},
		server(100, 100))
	line := r.Timeline
	if len(line.Events.Sum) > tally.MaxBins || line.Events.Highest() != 500 || line.Rejected.Highest() != 400 {
		t.Errorf("%d bins, peaks %d and %d", len(line.Events.Sum), line.Events.Highest(), line.Rejected.Highest())
	}
	if levels := r.KeyDetail.Remaining[0]; slices.Min(levels) >= 1 || levels[len(levels)-1] != 100 {
		t.Errorf("the bucket falls to %v and ends at %v", slices.Min(levels), levels[len(levels)-1])
	}
}

func TestFindingsAppearOnlyWhenSo(t *testing.T) {
	const end = 10 * time.Second
	namespace := eventlimit.Limit{Type: eventlimit.Namespace, QPS: 20, Burst: 20}
	quiet, flood := evenly(limiter.Event{}, 7, 0, end), evenly(limiter.Event{Sender: 1, Noisy: true}, 1000, 0, end)
	both := stored(slices.Concat(quiet, flood), end, "shop", "ci")
	tiny := eventlimit.Limit{Type: eventlimit.Namespace, QPS: 1, Burst: 5, CacheSize: 1}
	alternating := func(perSecond int) *sim.Traffic {
		return stored(slices.Concat(evenly(limiter.Event{}, perSecond, 0, end),
			evenly(limiter.Event{Sender: 1}, perSecond, 0, end)), end, "a", "b")
	}
	exempt := stored(slices.Concat(flood, evenly(limiter.Event{Observed: limiter.Exempt}, 1, 0, end)), end, "a", "b")
	exempt.Replicas = 2
	// The quiet events overload a replica of their own, which the flood never reaches.
	apart := stored(slices.Concat(evenly(limiter.Event{Replica: 1}, 20, 0, end), flood), end, "shop", "ci")
	apart.Replicas = 2
	for _, c := range []struct {
		want   string
		result *tally.Result
	}{
		{"flood-drains-server", run(t, both, limiter.Faults{}, server(100, 100), namespace)},
		{"never-fired", run(t, both, limiter.Faults{}, server(2000, 100), namespace)},
		{"", run(t, both, limiter.Faults{}, server(100, 100))},
		{"evictions never-fired", run(t, alternating(10), limiter.Faults{}, tiny)},
		{"never-fired", run(t, alternating(1), limiter.Faults{}, tiny)},
		{"replicas", run(t, apart, limiter.Faults{}, server(5, 40), namespace)},
		{"replicas exempt", run(t, exempt, limiter.Faults{}, server(100, 100))},
		{"key-unset", run(t, both, limiter.Faults{}, eventlimit.Limit{Type: eventlimit.User, QPS: 1, Burst: 1})},
	} {
		if got := rules(c.result); got != c.want {
			t.Errorf("findings %q, want %q", got, c.want)
		}
	}
}

func TestRecordedVerdictsPartOnlyInAOutage(t *testing.T) {
	const s = time.Second
	record := func(outageFrom, outageTo time.Duration) *tally.Result {
		events := evenly(limiter.Event{Observed: limiter.Admitted}, 200, 0, 30*s)
		for i := range events {
			// The server rejects the neighbour of each event that a replay rejects.
			if at := events[i].At; i%2 == 0 && (at < outageFrom || at >= outageTo) {
				events[i].Observed = limiter.Rejected
			}
		}
		traffic := stored(events, 30*s, "a")
		traffic.HasVerdicts = true
		return run(t, traffic, limiter.Faults{}, server(100, 1))
	}
	if r := record(0, 0).Comparison; r.Agreement != 0 || len(r.Divergences) != 0 {
		t.Errorf("jitter alone gives %+v", r)
	}
	near := func(got sim.Seconds, want time.Duration) bool { return (time.Duration(got) - want).Abs() <= s/10 }
	for _, outage := range [][2]time.Duration{{10 * s, 17 * s}, {11800 * time.Millisecond, 12200 * time.Millisecond}} {
		p := record(outage[0], outage[1]).Comparison.Divergences
		if len(p) != 1 || !near(p[0].From, outage[0]) || !near(p[0].To, outage[1]) || p[0].Observed != 0 {
			t.Errorf("an outage over %v gives %+v", outage, p)
		}
	}
}

func TestReplayStopsForAFailedSinkOrAnEndedContext(t *testing.T) {
	endless := stored(nil, sim.MaxDuration, "a")
	endless.Open = func() sim.Reader { return func(buf []limiter.Event) int { return len(buf) } }
	full := errors.New("disk full")
	if _, err := sim.Replay(t.Context(), endless, limiter.Faults{}, nil,
		func(*sim.Batch) error { return full }); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := sim.Replay(ctx, endless, limiter.Faults{}, nil,
		func(*sim.Batch) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestDutyCycleOfOverlappingOutages(t *testing.T) {
	const s = time.Second
	// Half of the time, and a third of it, overlap in a sixth.
	outages := []limiter.Outage{
		{Length: s, Every: 2 * s, Stop: limiter.Forever}, {Length: s, Every: 3 * s, Stop: limiter.Forever},
	}
	for _, span := range []time.Duration{time.Minute, sim.MaxDuration} {
		r := run(t, stored([]limiter.Event{{}}, span, "a"), limiter.Faults{Outages: outages}, server(1, 1))
		if r.DutyCycle < 0.665 || r.DutyCycle > 0.668 {
			t.Errorf("over %s the duty cycle is %v, want 2/3", span, r.DutyCycle)
		}
	}
}
