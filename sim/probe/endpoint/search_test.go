package endpoint

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/connect"
	"github.com/ratelab/ratelab/sim/probe"
	"github.com/ratelab/ratelab/sim/probe/probetest"
)

const seeds = 6

// A simulated limit is a bucket or a window.
type simulated struct {
	form           form
	pace, capacity float64
	perKey         bool
	used           float64 // of the main key's allowance, before the probe starts
	byClock        bool    // for a window
	delays         bool    // for a bucket
	undelayed      float64 // how far over its rate a bucket that delays lets requests pass at once
}

func (c simulated) limiter(seed uint64) probetest.Limiter {
	type allowance struct{ used, since float64 }
	phase := rand.New(rand.NewPCG(seed, 3)).Float64() * c.pace
	allowances := map[int]*allowance{probe.MainKey: {used: c.used}}
	return func(at time.Duration, key int) (reply live.Reply, delay time.Duration) {
		if !c.perKey {
			key = probe.MainKey
		}
		if allowances[key] == nil {
			allowances[key] = &allowance{}
		}
		a, now := allowances[key], at.Seconds()
		switch {
		case c.form == bucketForm:
			*a = allowance{max(0, a.used-(now-a.since)*c.pace), now}
		case c.byClock && math.Floor((now+phase)/c.pace) > math.Floor((a.since+phase)/c.pace),
			!c.byClock && (a.used == 0 || now >= a.since+c.pace):
			*a = allowance{0, now}
		}
		if a.used+1 > c.capacity {
			reply.Verdict = limiter.Rejected
			return reply, 0
		}
		if c.delays {
			delay = probe.Seconds(max(0, a.used-c.undelayed) / c.pace)
		}
		a.used++
		reply.Verdict = limiter.Admitted
		return reply, delay
	}
}

func runOn(t *testing.T, decide probetest.Limiter, timing probetest.Timing, seed uint64, keys bool, most int) *Result {
	p := &Probe{server: &connect.Server{}, budget: probe.Budget{Requests: most, Time: 10 * time.Minute}}
	if keys {
		p.keyHeader = "X-Key"
	}
	server := probetest.New(decide, timing, seed)
	r := p.Run(probe.NewSession(t.Context(), server, p.budget)).(*Result)
	if r.requests != server.Requests || r.requests > most || r.elapsed > p.budget.Time+time.Minute {
		t.Errorf("reported %d requests in %s and sent %d, with %s", r.requests, r.elapsed, server.Requests, p.budget)
	}
	return r
}

// run checks that nothing in the result is wrong, however little it says.
func (c simulated) run(t *testing.T, timing probetest.Timing, seed uint64, most int) *Result {
	r := runOn(t, c.limiter(seed), timing, seed, c.perKey || seed%2 == 1, most)
	m := r.limit
	wrong := r.outcome == found && (m.form != c.form || !m.pace.Holds(c.pace) || !m.capacity.Holds(c.capacity))
	if wrong || r.outcome == noFit || r.perKey != nil && *r.perKey != c.perKey {
		t.Errorf("%v, %s, seed %d, at most %d: wrong: %s", c, timing.Name, seed, most, describe(r))
	}
	return r
}

func describe(r *Result) string {
	m := r.limit
	return fmt.Sprint(r.outcome, " ", m.form, m.pace, m.capacity, r.scope(), " after ", r.requests, " in ", r.elapsed)
}

var limits = []simulated{
	{form: bucketForm, pace: 10, capacity: 21},
	{form: bucketForm, pace: 10, capacity: 21, used: 15},
	{form: bucketForm, pace: 10, capacity: 21, used: 21},
	{form: bucketForm, pace: 10, capacity: 21, perKey: true},
	{form: bucketForm, pace: 0.5, capacity: 6},
	{form: bucketForm, pace: 5, capacity: 1},
	{form: bucketForm, pace: 2, capacity: 2},
	{form: bucketForm, pace: 100, capacity: 51},
	{form: bucketForm, pace: 1, capacity: 100},
	{form: bucketForm, pace: 10, capacity: 21, delays: true},
	{form: bucketForm, pace: 5, capacity: 6, delays: true, perKey: true},
	{form: bucketForm, pace: 5, capacity: 13, delays: true, undelayed: 8},
	{form: windowForm, pace: 5, capacity: 20},
	{form: windowForm, pace: 5, capacity: 20, byClock: true},
	{form: windowForm, pace: 2, capacity: 10, byClock: true, perKey: true},
	{form: windowForm, pace: 1, capacity: 3, used: 2},
	{form: windowForm, pace: 60, capacity: 60, byClock: true},
	{form: windowForm, pace: 60, capacity: 100},
}

func TestLimitsAreFound(t *testing.T) {
	for _, c := range limits {
		for seed := range uint64(seeds) {
			r := c.run(t, probetest.Loopback, seed, DefaultRequests)
			if seed < 1 {
				t.Logf("%v: %d requests in %s", c, r.requests, r.elapsed)
			}
			near := math.Abs(r.limit.pace.Best/c.pace-1) <= 0.05 && math.Abs(r.limit.capacity.Best-c.capacity) <= 1
			if !near || r.limit.delays != c.delays || (r.perKey == nil) != (r.keyHeader == "") {
				t.Errorf("%v, seed %d: got %s", c, seed, describe(r))
			}
		}
	}
}

func TestPoorTimingOnlyWidensTheRanges(t *testing.T) {
	for _, timing := range []probetest.Timing{probetest.Distant, probetest.Poor} {
		precise := 0
		for _, c := range limits {
			for seed := range uint64(seeds / 3) {
				r := c.run(t, timing, seed, DefaultRequests)
				if r.limit.pace.Within(2*probe.Tolerance) && r.outcome == found {
					precise++
				}
			}
		}
		if all := len(limits) * seeds / 3; precise < all/2 {
			t.Errorf("%s: only %d of %d rates and lengths are within 10%%", timing.Name, precise, all)
		}
	}
}

func TestASmallBudgetIsKept(t *testing.T) {
	for _, c := range limits {
		for _, most := range []int{1, 5, 23, 30, 47} {
			c.run(t, probetest.Loopback, uint64(most), most)
		}
	}
}

func TestOtherServersAreNotGivenNumbers(t *testing.T) {
	perSecond := simulated{form: windowForm, pace: 1, capacity: 5}.limiter(1)
	perMinute := simulated{form: windowForm, pace: 60, capacity: 12}.limiter(1)
	var busyUntil time.Duration
	for name, c := range map[string]struct {
		decide probetest.Limiter
		want   outcome
	}{
		"no limit":      {simulated{form: bucketForm, pace: 1e6, capacity: 1e6}.limiter(1), notReached},
		"a daily quota": {simulated{form: windowForm, pace: 86400, capacity: 20}.limiter(1), undecided},
		"two windows": {func(at time.Duration, key int) (live.Reply, time.Duration) {
			if reply, _ := perSecond(at, key); probe.Rejected(reply) {
				return reply, 0
			}
			return perMinute(at, key)
		}, noFit},
		"slow, and one request at a time": {func(at time.Duration, _ int) (live.Reply, time.Duration) {
			busyUntil = max(busyUntil, at) + 100*time.Millisecond
			return live.Reply{Answer: live.Answer{Verdict: limiter.Admitted}}, busyUntil - at
		}, notReached},
	} {
		if r := runOn(t, c.decide, probetest.Loopback, 1, false, DefaultRequests); r.outcome != c.want {
			t.Errorf("%s: got %s", name, describe(r))
		}
	}
}

func TestAServerThatChecksKeysIsStillMeasured(t *testing.T) {
	limit := limits[0].limiter(1)
	r := runOn(t, func(at time.Duration, key int) (live.Reply, time.Duration) {
		reply, _ := limit(at, key)
		if key != probe.MainKey {
			reply.Answer = live.Failure("HTTP 401 Unauthorized")
		}
		return reply, 0
	}, probetest.Loopback, 1, true, DefaultRequests)
	if r.perKey != nil || !r.limit.isPrecise() || !r.limit.pace.Holds(10) || r.Failure() != nil {
		t.Errorf("got %s", describe(r))
	}
}
