package buckets

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/internal/rows"
	"github.com/ratelab/ratelab/sim/plan/buckets/backlog"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// admits asks x/time/rate about every row, and minds rejections from start on.
func admits(events []rows.Row, typ eventlimit.Type, start time.Duration, qps, burst int64) bool {
	buckets := map[string]*rate.Limiter{}
	for _, r := range events {
		if r.Verdict >= limiter.Exempt {
			continue
		}
		key := keyOf(r, typ)
		if buckets[key] == nil {
			buckets[key] = rate.NewLimiter(rate.Limit(float32(qps)), int(burst))
		}
		if !buckets[key].AllowN(time.Unix(0, 0).Add(r.At), 1) && r.At >= start {
			return false
		}
	}
	return true
}

// bruteForce tries every qps, and then every burst, in turn.
func bruteForce(events []rows.Row, typ eventlimit.Type, horizon time.Duration) backlog.Numbers {
	n := backlog.Numbers{QPS: 1, Burst: 1}
	for !admits(events, typ, 0, n.QPS, n.QPS*int64(horizon)/1e9) {
		n.QPS++
	}
	for !admits(events, typ, 0, n.QPS, n.Burst) {
		n.Burst++
	}
	return n
}

var horizons = []time.Duration{
	5 * time.Second, time.Second, 1500 * time.Millisecond, 300 * time.Millisecond, time.Minute,
}

func TestPlanEqualsBruteForce(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		events, horizon := rows.Random(r), horizons[r.IntN(len(horizons))]
		p := mustPlan(t, rows.Traffic(events), Options{Types: eventlimit.Types, Horizon: horizon})
		for _, b := range p.Buckets {
			if want := bruteForce(events, b.Limit.Type, horizon); backlog.NumbersOf(b.Limit) != want {
				t.Fatalf("seed %d: %s is %s, want %s", seed, b.Limit.Type, backlog.NumbersOf(b.Limit), want)
			}
		}
		if p.Failure() != nil || p.Proof.Rejected > 0 {
			t.Fatalf("seed %d: the replay rejects %d", seed, p.Proof.Rejected)
		}
	}
}

// A bucket must admit a flood exactly if a quiet event uses it too.
func TestFloodsEqualBruteForce(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 2))
		quiet := rows.Random(r)
		end := quiet[len(quiet)-1].At
		from := []time.Duration{end, end + 1, time.Duration(r.Int64N(int64(end) + 1))}[r.IntN(3)]
		flooder := rows.Row{
			At: from, Namespace: fmt.Sprint("n", r.IntN(5)), User: fmt.Sprint("u", r.IntN(5)), Object: "o0",
		}
		flood := rows.Flooding(rows.Every(max(end-from, 0)/99+time.Millisecond, 100, flooder))
		p := mustPlan(t, rows.Traffic(quiet, flood), Options{Types: eventlimit.Types})
		for _, b := range p.Buckets {
			typ, events := b.Limit.Type, quiet
			if slices.ContainsFunc(quiet, func(q rows.Row) bool {
				return q.Verdict < limiter.Exempt && keyOf(q, typ) == keyOf(flooder, typ)
			}) {
				events = rows.Merged(quiet, flood)
			}
			want, quietOnly := bruteForce(events, typ, sizing.DefaultHorizon),
				bruteForce(quiet, typ, sizing.DefaultHorizon)
			if b.Least != want || (b.QuietOnly != nil) != (want != quietOnly) ||
				b.QuietOnly != nil && *b.QuietOnly != quietOnly {
				t.Fatalf("seed %d: %s is %s (quiet only %v), want %s (%s)",
					seed, typ, b.Least, b.QuietOnly, want, quietOnly)
			}
		}
	}
}

func TestNoNeighbourLosesToAnyFlood(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 3))
		flood := rows.Flooding(rows.Random(r))
		for i := range flood {
			flood[i].User = "flooder"
		}
		p := mustPlan(t, rows.Traffic(rows.Random(r), flood), []Options{{}, {Types: eventlimit.Types}}[seed%2])
		if p.Proof.Collateral > 0 {
			t.Fatalf("seed %d: %v loses %d quiet events", seed, p.Policy, p.Proof.Collateral)
		}
	}
}

func TestWarmupIsTight(t *testing.T) {
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 4))
		events := rows.Random(r)
		events[len(events)-1].Verdict = limiter.Unknown
		traffic := rows.Traffic(events)
		traffic.Start = events[r.IntN(len(events))].At
		for _, b := range mustPlan(t, traffic, exactly).Buckets {
			n, typ := b.Least, b.Limit.Type
			if !admits(events, typ, traffic.Start, n.QPS, n.Burst) ||
				admits(events, typ, traffic.Start, n.QPS, n.Burst-1) ||
				admits(events, typ, traffic.Start, n.QPS-1, (n.QPS-1)*5) {
				t.Fatalf("seed %d: %s %s is not tight", seed, typ, n)
			}
		}
	}
}

// Under steady traffic, the backlog that a warm-up leaves lasts to the end.
func TestWarmupCostsFewPasses(t *testing.T) {
	events := rows.Every(time.Millisecond, 100_000, rows.Row{})
	traffic, passes := rows.Traffic(events), 0
	open := traffic.Open
	traffic.Start, traffic.Open = 10*time.Second, func() sim.Reader { passes++; return open() }
	// 100,000 events in 99.999s: 953/s leaves 4,701 of them, and 952/s more than its 4,760.
	got := mustPlan(t, traffic, Options{Types: eventlimit.Types[:1]}).Buckets[0].Least
	if got != (backlog.Numbers{QPS: 953, Burst: 4701}) || passes > 8 {
		t.Errorf("got %s in %d passes, want 953/s, burst 4,701 in at most 8", got, passes)
	}
}

func TestAStormBeforeTheStartSetsNothing(t *testing.T) {
	traffic := rows.Traffic(rows.Every(0, 5000, rows.Row{}), rows.Every(time.Second, 10, rows.Row{At: time.Minute}))
	traffic.Start = time.Minute
	if got := mustPlan(t, traffic, exactly).Buckets[0].Least; got != (backlog.Numbers{QPS: 1, Burst: 1}) {
		t.Errorf("got %s, want 1/s, burst 1", got)
	}
}

func TestRatesThatFloat32Rounds(t *testing.T) {
	for _, horizon := range []time.Duration{3 * time.Microsecond, 700 * time.Nanosecond} {
		events := rows.Every(7, 1001, rows.Row{})
		n := mustPlan(t, rows.Traffic(events), Options{Types: eventlimit.Types[:1], Horizon: horizon}).Buckets[0].Least
		if n.QPS < 1<<24 || !admits(events, eventlimit.Server, 0, n.QPS, n.Burst) ||
			admits(events, eventlimit.Server, 0, n.QPS, n.Burst-1) ||
			admits(events, eventlimit.Server, 0, n.QPS-1, backlog.BurstCap(n.QPS-1, horizon)) {
			t.Errorf("horizon %s: %s is not tight", horizon, n)
		}
	}
}

func TestYearsOfSilenceDoNotOverflow(t *testing.T) {
	const years = 9 * 365 * 24 * time.Hour
	got := mustPlan(t, rows.Traffic(rows.Every(0, 5000, rows.Row{}), rows.Every(0, 5000, rows.Row{At: years})),
		exactly).Buckets[0].Least
	if got != (backlog.Numbers{QPS: 1000, Burst: 5000}) {
		t.Errorf("got %s, want 1,000/s, burst 5,000", got)
	}
}

func TestCacheSizeFollowsKeysWithinAHorizon(t *testing.T) {
	events := rows.Every(time.Millisecond, 20_000, rows.Row{})
	for i := range events {
		events[i].User = fmt.Sprint(i)
	}
	p := mustPlan(t, rows.Traffic(events), Options{Types: eventlimit.Types[:3], Headroom: 1.5})
	var got []int32
	for _, b := range p.Buckets {
		got = append(got, b.Limit.CacheSize)
	}
	if want := []int32{0, 4096, 7500}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCurveIsTheLeastBurst(t *testing.T) {
	events := rows.Random(rand.New(rand.NewPCG(7, 6)))
	for _, b := range mustPlan(t, rows.Traffic(events), Options{Types: eventlimit.Types[:2], Curves: true}).Buckets {
		if len(b.Curve) < 3 {
			t.Fatalf("%s has the curve %v", b.Limit.Type, b.Curve)
		}
		for _, n := range b.Curve {
			if !admits(events, b.Limit.Type, 0, n.QPS, n.Burst) || admits(events, b.Limit.Type, 0, n.QPS, n.Burst-1) {
				t.Errorf("%s: %s is not tight", b.Limit.Type, n)
			}
		}
	}
}

func TestRejectedBy(t *testing.T) {
	some, dump := rows.Traffic(rows.Every(0, 100, rows.Row{})), rows.Traffic(rows.Every(0, 1, rows.Row{}))
	dump.Estimate = true
	refused := func(want string, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for want, o := range map[string]Options{
		"use less headroom":    {Headroom: 1e9},
		"longer --horizon":     {Headroom: 1, Horizon: 1},
		"less than 1/s":        {Headroom: 1, Ceiling: 0.5},
		"add Server to --type": {Headroom: 1, Ceiling: 5, Types: eventlimit.Types[1:]},
	} {
		_, err := Make(t.Context(), some, nil, o)
		refused(want, err)
	}
	o := Options{Headroom: 1}
	_, err := Make(t.Context(), dump, nil, o)
	refused("lost their arrival times", err)
	_, err = Make(t.Context(), rows.Traffic(rows.Flooding(rows.Every(0, 9, rows.Row{}))), nil, o)
	refused("marked noisy", err)
	_, err = Make(t.Context(), rows.Traffic(rows.Every(0, 9, rows.Row{Verdict: limiter.Exempt})), nil, o)
	refused("none reaches the limiter", err)
}
