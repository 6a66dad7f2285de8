package buckets

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/internal/rows"
	"github.com/ratelab/ratelab/sim/plan/buckets/backlog"
)

func server(qps, burst int32) eventlimit.Limit {
	return eventlimit.Limit{Type: eventlimit.Server, QPS: qps, Burst: burst}
}

func TestThereIsNoServerLimitUnlessTheUserHasOne(t *testing.T) {
	p := mustPlan(t, rows.Traffic(rows.Tenant("a", "ann", "")), Options{Headroom: 2})
	if got := admitting(p); got != "Namespace" || p.FloodThreshold != nil || p.MostStored != 0 {
		t.Errorf("got %s, with the threshold %v", got, p.FloodThreshold)
	}
	if said := found(p, "no-server-limit"); !strings.Contains(said, "--ceiling") {
		t.Errorf("said %q", said)
	}
}

func TestAServerLimitIsKeptOrRaised(t *testing.T) {
	// 200 a second for a minute need at least 185/s, burst 901.
	traffic := rows.Traffic(rows.Every(5*ms, 12_000, rows.Row{Namespace: "a"}))
	for name, c := range map[string]struct{ current, want eventlimit.Limit }{
		"ample":                         {server(5000, 20_000), server(5000, 20_000)},
		"enough, with no headroom":      {server(210, 1000), server(210, 1000)},
		"a higher qps, and less burst":  {server(1000, 100), server(1000, 100)},
		"too low":                       {server(50, 100), server(402, 1802)},
		"lasts only as long as this":    {server(150, 90_000), server(402, 90_000)},
		"too little burst for rollouts": {server(9000, 1), server(9000, 1802)},
	} {
		p := mustPlan(t, traffic, Options{Headroom: 2}, c.current)
		if got := p.Buckets[0].Limit; got != c.want || p.Failure() != nil || p.Routine.Rejected > 0 {
			t.Errorf("%s: got %v, want %v; holds %v", name, got, c.want, (p.Failure() == nil))
		}
		if offered := strings.Contains(found(p, "server-raised"), "remove it"); offered != (c.current != c.want) {
			t.Errorf("%s: found %v", name, p.Findings)
		}
	}
}

func TestTheCeilingIsSharedByReplicas(t *testing.T) {
	const step = 10 * time.Millisecond
	traffic := rows.Traffic(rows.Every(step, 6000, rows.Row{}), rows.Every(step, 6000, rows.Row{Replica: 1}))
	for _, c := range []struct {
		ceiling float64
		want    backlog.Numbers
		holds   bool
	}{
		{10_000, backlog.Numbers{QPS: 5000, Burst: 25_000}, true}, {201, backlog.Numbers{QPS: 100, Burst: 500}, true}, {
			100, backlog.Numbers{QPS: 50, Burst: 250}, false,
		},
	} {
		p := mustPlan(t, traffic, Options{Ceiling: c.ceiling, Headroom: 2}, server(7, 7))
		got := backlog.NumbersOf(p.Buckets[0].Limit)
		if got != c.want || (p.Failure() == nil) != c.holds || p.MostStored != 2*(got.Burst+3600*got.QPS) {
			t.Errorf("ceiling %v: got %s, holds %v, stores %d", c.ceiling, got, (p.Failure() == nil), p.MostStored)
		}
		if said := found(p, "ceiling"); strings.Contains(said, "If one replica takes all") != (c.ceiling < 10_000) {
			t.Errorf("ceiling %v: said %q", c.ceiling, said)
		}
	}
}

func TestACeilingThatRejectsRoutineWorkFails(t *testing.T) {
	p := mustPlan(t, rows.Traffic(rows.Tenant("a", "ann", "")), Options{Ceiling: 30, Headroom: 2})
	if p.Lost > 0 || (p.Failure() == nil) || !strings.Contains(found(p, "ceiling"), "of routine work") {
		t.Errorf("lost %d, holds %v, found %v", p.Lost, (p.Failure() == nil), p.Findings)
	}
}

// The threshold is found with less refill in place of a flood, so here real floods are held against it.
func TestFloodThresholdAgreesWithRealFloods(t *testing.T) {
	const length = time.Minute
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 10))
		qps := 100 + r.IntN(200)
		peak := rows.Every(time.Second/time.Duration(qps*(1+r.IntN(3))), 500+r.IntN(1500),
			rows.Row{At: 20 * time.Second, Namespace: "a"})
		quiet := rows.Merged(peak, rows.Every(time.Second, 61, rows.Row{Namespace: "b"}))
		p := mustPlan(t, rows.Traffic(quiet), Options{Ceiling: float64(qps)})
		// Once the bucket is dry, chance decides whether the flood or a quiet event is rejected.
		lost := func(rate int64) int64 {
			if rate <= 0 {
				return p.Lost
			}
			flood := rows.Every(time.Second/time.Duration(rate), int(rate)*int(length/time.Second),
				rows.Row{Namespace: "new"})
			result, err := p.Replay(t.Context(), rows.Traffic(quiet, rows.Flooding(flood)))
			if err != nil {
				t.Fatal(err)
			}
			return result.Limits[0].Rejected
		}
		// A flood comes in whole events, which can move the threshold by one. One that
		// just outruns the refill may take longer than this traffic to drain the bucket.
		threshold := *p.FloodThreshold
		outruns := float64(threshold)+float64(len(quiet))/length.Seconds() > float64(qps)
		tooHigh := threshold > 0 && lost(threshold-2) > 0
		tooLow := !outruns && lost(threshold+1) == 0
		if tooHigh || tooLow || (threshold == 0) != (p.Lost > 0) {
			t.Errorf("seed %d: at %d/s the threshold is %d; floods around it lose %d and %d",
				seed, qps, threshold, lost(threshold-2), lost(threshold+1))
		}
	}
}

func TestFloodThresholdHoldsForLongerThanTheTraffic(t *testing.T) {
	traffic := rows.Traffic(rows.Every(50*ms, 200, rows.Row{Namespace: "a"}))
	traffic.End = 10 * time.Second
	if got := *mustPlan(t, traffic, Options{Ceiling: 500}).FloodThreshold; got != 481 {
		t.Errorf("got %d, want 481: with the traffic's 20 a second, that is more than the 500 that refill", got)
	}
}
