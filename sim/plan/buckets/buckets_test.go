package plan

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
)

// admits asks x/time/rate about every row, and minds refusals from start on.
func admits(rows []row, typ eventlimit.Type, start time.Duration, qps, burst int64) bool {
	buckets := map[string]*rate.Limiter{}
	for _, r := range rows {
		if r.verdict >= limiter.Exempt {
			continue
		}
		key := r.key(typ)
		if buckets[key] == nil {
			buckets[key] = rate.NewLimiter(rate.Limit(float32(qps)), int(burst))
		}
		if !buckets[key].AllowN(time.Unix(0, 0).Add(r.at), 1) && r.at >= start {
			return false
		}
	}
	return true
}

// bruteForce tries every qps, and then every burst, in turn.
func bruteForce(rows []row, typ eventlimit.Type, horizon time.Duration) Numbers {
	n := Numbers{1, 1}
	for !admits(rows, typ, 0, n.QPS, n.QPS*int64(horizon)/1e9) {
		n.QPS++
	}
	for !admits(rows, typ, 0, n.QPS, n.Burst) {
		n.Burst++
	}
	return n
}

var horizons = []time.Duration{5 * time.Second, time.Second, 1500 * time.Millisecond, 300 * time.Millisecond, time.Minute}

func TestPlanEqualsBruteForce(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		rows, horizon := randomRows(r), horizons[r.IntN(len(horizons))]
		p := mustPlan(t, trafficOf(rows), Options{Types: eventlimit.Types, Horizon: horizon})
		for _, b := range p.Buckets {
			if want := bruteForce(rows, b.Limit.Type, horizon); NumbersOf(b.Limit) != want {
				t.Fatalf("seed %d: %s is %s, want %s", seed, b.Limit.Type, NumbersOf(b.Limit), want)
			}
		}
		if !p.Holds() || p.Proof.Rejected > 0 {
			t.Fatalf("seed %d: the replay rejects %d", seed, p.Proof.Rejected)
		}
	}
}

// A bucket must admit a flood exactly if a quiet event uses it too.
func TestFloodsEqualBruteForce(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 2))
		quiet := randomRows(r)
		end := quiet[len(quiet)-1].at
		from := []time.Duration{end, end + 1, time.Duration(r.Int64N(int64(end) + 1))}[r.IntN(3)]
		flooder := row{at: from, namespace: fmt.Sprint("n", r.IntN(5)), user: fmt.Sprint("u", r.IntN(5)), object: "o0"}
		flood := flooding(every(max(end-from, 0)/99+time.Millisecond, 100, flooder))
		p := mustPlan(t, trafficOf(quiet, flood), Options{Types: eventlimit.Types})
		for _, b := range p.Buckets {
			typ, rows := b.Limit.Type, quiet
			if slices.ContainsFunc(quiet, func(q row) bool { return q.verdict < limiter.Exempt && q.key(typ) == flooder.key(typ) }) {
				rows = merged(quiet, flood)
			}
			want, quietOnly := bruteForce(rows, typ, DefaultHorizon), bruteForce(quiet, typ, DefaultHorizon)
			if b.Least != want || (b.QuietOnly != nil) != (want != quietOnly) || b.QuietOnly != nil && *b.QuietOnly != quietOnly {
				t.Fatalf("seed %d: %s is %s (quiet only %v), want %s (%s)", seed, typ, b.Least, b.QuietOnly, want, quietOnly)
			}
		}
	}
}

func TestNoNeighbourLosesToAnyFlood(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 3))
		flood := flooding(randomRows(r))
		for i := range flood {
			flood[i].user = "flooder"
		}
		p := mustPlan(t, trafficOf(randomRows(r), flood), []Options{{}, {Types: eventlimit.Types}}[seed%2])
		if p.Proof.Collateral > 0 {
			t.Fatalf("seed %d: %v loses %d quiet events", seed, p.Policy, p.Proof.Collateral)
		}
	}
}

func TestWarmupIsTight(t *testing.T) {
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 4))
		rows := randomRows(r)
		rows[len(rows)-1].verdict = limiter.Unknown
		traffic := trafficOf(rows)
		traffic.Start = rows[r.IntN(len(rows))].at
		for _, b := range mustPlan(t, traffic, exactly).Buckets {
			n, typ := b.Least, b.Limit.Type
			if !admits(rows, typ, traffic.Start, n.QPS, n.Burst) || admits(rows, typ, traffic.Start, n.QPS, n.Burst-1) ||
				admits(rows, typ, traffic.Start, n.QPS-1, (n.QPS-1)*5) {
				t.Fatalf("seed %d: %s %s is not tight", seed, typ, n)
			}
		}
	}
}

// Under steady traffic, the backlog that a warm-up leaves lasts to the end.
func TestWarmupCostsFewPasses(t *testing.T) {
	rows := every(time.Millisecond, 100_000, row{})
	traffic, passes := trafficOf(rows), 0
	open := traffic.Open
	traffic.Start, traffic.Open = 10*time.Second, func() sim.Reader { passes++; return open() }
	// 100,000 events in 99.999s: 953/s leaves 4,701 of them, and 952/s more than its 4,760.
	if got := mustPlan(t, traffic, Options{Types: eventlimit.Types[:1]}).Buckets[0].Least; got != (Numbers{953, 4701}) || passes > 8 {
		t.Errorf("got %s in %d passes, want 953/s, burst 4,701 in at most 8", got, passes)
	}
}

func TestAStormBeforeTheStartSetsNothing(t *testing.T) {
	traffic := trafficOf(every(0, 5000, row{}), every(time.Second, 10, row{at: time.Minute}))
	traffic.Start = time.Minute
	if got := mustPlan(t, traffic, exactly).Buckets[0].Least; got != (Numbers{1, 1}) {
		t.Errorf("got %s, want 1/s, burst 1", got)
	}
}

func TestRatesThatFloat32Rounds(t *testing.T) {
	for _, horizon := range []time.Duration{3 * time.Microsecond, 700 * time.Nanosecond} {
		rows := every(7, 1001, row{})
		n := mustPlan(t, trafficOf(rows), Options{Types: eventlimit.Types[:1], Horizon: horizon}).Buckets[0].Least
		if n.QPS < 1<<24 || !admits(rows, eventlimit.Server, 0, n.QPS, n.Burst) || admits(rows, eventlimit.Server, 0, n.QPS, n.Burst-1) ||
			admits(rows, eventlimit.Server, 0, n.QPS-1, burstCap(n.QPS-1, horizon)) {
			t.Errorf("horizon %s: %s is not tight", horizon, n)
		}
	}
}

func TestYearsOfSilenceDoNotOverflow(t *testing.T) {
	const years = 9 * 365 * 24 * time.Hour
	got := mustPlan(t, trafficOf(every(0, 5000, row{}), every(0, 5000, row{at: years})), exactly).Buckets[0].Least
	if got != (Numbers{1000, 5000}) {
		t.Errorf("got %s, want 1,000/s, burst 5,000", got)
	}
}

func TestHeadroomIsDecimal(t *testing.T) {
	for _, c := range []struct {
		n        int64
		headroom float64
		want     int64
	}{{100, 1.1, 110}, {50, 1.1, 55}, {51, 1.1, 57}, {7, 1, 7}, {3, 1.5, 5}, {100, 1.07, 107}, {2, 1e30, 1<<63 - 1}} {
		if got := WithHeadroom(c.n, c.headroom); got != c.want {
			t.Errorf("%d x %v = %d, want %d", c.n, c.headroom, got, c.want)
		}
	}
}

func TestDistinctKeysEqualBruteForce(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 5))
		rows := randomRows(r)
		for i := range rows {
			rows[i].user = fmt.Sprint(r.IntN(80))
		}
		traffic, horizon := trafficOf(rows), horizons[r.IntN(len(horizons))]
		c := newDistinctKeys(eventlimit.User.Keys(traffic.Senders), 0, horizon)
		for read, buf := traffic.Open(), make([]limiter.Event, 7); ; {
			n := read(buf)
			c.Read(buf[:n])
			if n == 0 {
				break
			}
		}
		want := 0
		for _, first := range rows {
			users := map[string]bool{}
			for _, other := range rows {
				if other.verdict < limiter.Exempt && other.at >= first.at && other.at-first.at < horizon {
					users[other.user] = true
				}
			}
			want = max(want, len(users))
		}
		if c.most != int64(want) {
			t.Fatalf("seed %d: got %d keys, want %d", seed, c.most, want)
		}
	}
}

func TestCacheSizeFollowsKeysWithinAHorizon(t *testing.T) {
	rows := every(time.Millisecond, 20_000, row{})
	for i := range rows {
		rows[i].user = fmt.Sprint(i)
	}
	p := mustPlan(t, trafficOf(rows), Options{Types: eventlimit.Types[:3], Headroom: 1.5})
	var got []int32
	for _, b := range p.Buckets {
		got = append(got, b.Limit.CacheSize)
	}
	if want := []int32{0, 4096, 7500}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCurveIsTheLeastBurst(t *testing.T) {
	rows := randomRows(rand.New(rand.NewPCG(7, 6)))
	for _, b := range mustPlan(t, trafficOf(rows), Options{Types: eventlimit.Types[:2], Curves: true}).Buckets {
		if len(b.Curve) < 3 {
			t.Fatalf("%s has the curve %v", b.Limit.Type, b.Curve)
		}
		for _, n := range b.Curve {
			if !admits(rows, b.Limit.Type, 0, n.QPS, n.Burst) || admits(rows, b.Limit.Type, 0, n.QPS, n.Burst-1) {
				t.Errorf("%s: %s is not tight", b.Limit.Type, n)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	some, dump := trafficOf(every(0, 100, row{})), trafficOf(every(0, 1, row{}))
	dump.Estimate = true
	refused := func(want string, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for want, o := range map[string]Options{
		"--headroom must be":   {Headroom: 0.9},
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
	_, err = Make(t.Context(), trafficOf(flooding(every(0, 9, row{}))), nil, o)
	refused("marked noisy", err)
	_, err = Make(t.Context(), trafficOf(every(0, 9, row{verdict: limiter.Exempt})), nil, o)
	refused("none reaches the limiter", err)
}
