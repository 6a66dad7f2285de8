package cluster

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/live"
	"github.com/ratelab/ratelab/sim/live/connect"
	"github.com/ratelab/ratelab/sim/probe"
	"github.com/ratelab/ratelab/sim/probe/probetest"
)

const seeds = 4

// policy reads limits written as "Server=40/80 User=5/10".
func policy(text string) (limits eventlimit.Policy) {
	for entry := range strings.FieldsSeq(text) {
		var l eventlimit.Limit
		entry = strings.Replace(entry, "=", " ", 1)
		if _, err := fmt.Sscanf(entry, "%s %d/%d", &l.Type, &l.QPS, &l.Burst); err != nil {
			panic(err)
		}
		limits = append(limits, l)
	}
	return limits
}

// A simulated server has one bucket for each limit. Other tenants take tokens from Server's at random.
type simulated struct {
	limits    eventlimit.Policy
	buckets   []*rate.Limiter
	otherRate float64
	nextOther time.Duration
	random    *rand.Rand

	emptyFor, emptyUntil time.Duration // of the Server bucket
}

func (s *simulated) take(at time.Duration, i int) bool {
	now := time.Unix(0, int64(at))
	allowed := s.buckets[i].AllowN(now, 1)
	if tokens := s.buckets[i].TokensAt(now); s.limits[i].Type == eventlimit.Server && tokens < 1 {
		until := at + probe.Seconds((1-tokens)/s.limits[i].Rate())
		s.emptyFor, s.emptyUntil = s.emptyFor+until-max(at, s.emptyUntil), until
	}
	return allowed
}

func (s *simulated) decide(at time.Duration, _ int) (reply live.Reply, _ time.Duration) {
	for ; s.otherRate > 0 && s.nextOther < at; s.nextOther += probe.Seconds(s.random.ExpFloat64() / s.otherRate) {
		s.take(s.nextOther, 0)
	}
	var rejectedBy []string
	reply.Verdict = limiter.Admitted
	for i, l := range s.limits {
		if !s.take(at, i) {
			reply.Verdict, rejectedBy = limiter.Rejected, append(rejectedBy, string(l.Type))
		}
	}
	reply.RejectedBy = strings.Join(rejectedBy, "+")
	return reply, time.Millisecond
}

type trial struct {
	server, config string
	otherRate      float64 // needs Server to be the first limit
	maxRequests    int
}

func (c trial) run(t *testing.T, timing probetest.Timing, seed uint64) (*Result, *simulated) {
	s := &simulated{limits: policy(c.server), otherRate: c.otherRate, random: rand.New(rand.NewPCG(seed, 2))}
	for _, l := range s.limits {
		s.buckets = append(s.buckets, rate.NewLimiter(rate.Limit(l.QPS), int(l.Burst)))
	}
	budget := probe.Budget{Requests: c.maxRequests, Time: 10 * time.Minute}
	p := newProbe(&connect.Server{}, budget, "limits.yaml", policy(c.config))
	server := probetest.New(s.decide, timing, seed)
	r := p.Run(probe.NewSession(t.Context(), server, p.Budget())).(*Result)
	if r.requests != server.Requests || r.requests > p.Budget().Requests {
		t.Errorf("%v: reported %d requests and sent %d, with %s", c, r.requests, server.Requests, p.Budget())
	}
	for _, m := range r.limits {
		want := s.limits[slices.IndexFunc(s.limits, func(l eventlimit.Limit) bool { return l.Type == m.Type })]
		if !m.Rate.Holds(want.Rate()) || !m.Capacity.Holds(float64(want.Burst)) {
			t.Errorf("%v, %s, seed %d: the ranges %v miss the truth", c, timing.Name, seed, m)
		}
	}
	return r, s
}

var reachable = []string{
	"Server=37/113 Namespace=11/47",
	"Server=100/200 Namespace=50/100 User=10/50 SourceAndObject=1/25",
	"User=7/23 SourceAndObject=3/9",
	"Server=40/80 Namespace=10/200",
	"Namespace=128/622",
	"Server=200/400 User=20/300",
	"Server=100/10",
	"Server=5/50",
	"Server=50/100 Namespace=50/100",
	"User=10/1",
}

func TestEveryLimitOfAnIdleServerIsFound(t *testing.T) {
	for _, limits := range reachable {
		for seed := range uint64(seeds) {
			r, s := trial{server: limits}.run(t, probetest.Loopback, seed)
			if seed == 0 {
				t.Logf("%s: %d requests in %s, Server empty for %s", limits, r.requests, r.elapsed, s.emptyFor)
			}
			if len(r.limits) != len(s.limits) || s.emptyFor >= time.Second {
				t.Fatalf("%s, seed %d: found %v, with Server empty for %s", limits, seed, r.limits, s.emptyFor)
			}
			for i, m := range r.limits {
				want := s.limits[i]
				if math.Abs(m.Rate.Best/want.Rate()-1) > 0.05 ||
					math.Abs(m.Capacity.Best/float64(want.Burst)-1) > 0.05 {
					t.Errorf("%s, seed %d: %v is not within 5%%", limits, seed, m)
				}
			}
		}
	}
}

func TestPoorTimingOnlyWidensTheRanges(t *testing.T) {
	for _, timing := range []probetest.Timing{probetest.Distant, probetest.Poor} {
		for _, limits := range reachable {
			for seed := range uint64(seeds) {
				r, s := trial{server: limits}.run(t, timing, seed)
				if len(r.noFit) > 0 || s.emptyFor >= time.Second {
					t.Errorf("%s, %s, seed %d: no fit for %v; Server empty for %s",
						limits, timing.Name, seed, r.noFit, s.emptyFor)
				}
			}
		}
	}
}

func TestServerIsALowerBoundBesideOtherTraffic(t *testing.T) {
	for _, others := range []float64{5, 15, 25} {
		for seed := range uint64(4 * seeds) {
			r, _ := trial{server: "Server=37/113 Namespace=11/47", otherRate: others}.run(t, probetest.Loopback, seed)
			server, namespace := r.limits[0], r.limits[1]
			// With most of the bucket taken by others, little is left to measure.
			near := others > 20 || server.Rate.Best >= (37-others)/2 && namespace.Rate.Exact()
			if !server.Rate.Open() || server.Rate.Best > 39 || !near {
				t.Errorf("beside %v/s, seed %d: found %v", others, seed, r.limits)
			}
		}
	}
}

func TestWhatCannotBeMeasuredIsNotGuessed(t *testing.T) {
	r, _ := trial{server: "Server=5000/20000"}.run(t, probetest.Loopback, 1)
	if _, err := r.asConfig(); len(r.notReached) != 4 || err == nil || r.Failure() != nil {
		t.Errorf("a limit out of reach gave %+v", r)
	}
	for _, most := range []int{1, 2, 30, 60, 130} {
		trial{server: reachable[0], maxRequests: most}.run(t, probetest.Loopback, 1)
	}
}

func TestConfigs(t *testing.T) {
	const partlyHidden = "Server=40/80 Namespace=100/400 User=5/20"
	for _, c := range []struct {
		trial
		want   string
		passes bool
	}{
		{trial{server: "Namespace=128/622", config: "Namespace=128/622"}, "Namespace confirmed", true},
		{
			trial{server: reachable[1], config: reachable[1]},
			"Server not confirmed, Namespace confirmed, User confirmed, SourceAndObject confirmed", true,
		},
		{trial{server: reachable[3], config: reachable[3]}, "Server not confirmed, Namespace confirmed", true},
		{
			trial{server: partlyHidden, config: partlyHidden},
			"Server not confirmed, Namespace not confirmed, User confirmed", true,
		},
		{trial{server: "Server=40/80", config: "Server=40/80"}, "Server not confirmed", false},
		{trial{server: "Namespace=120/622", config: "Namespace=128/622"}, "Namespace differs", false},
		{trial{server: "Namespace=50/106", config: "Namespace=50/100"}, "Namespace differs", false},
		{trial{server: "", config: "Namespace=50/100"}, "Namespace differs", false},
		{trial{server: "User=50/100", config: "Namespace=50/100"}, "Namespace differs, User differs", false},
		{trial{server: "Server=10/20 User=50/100", config: "User=50/100"}, "Server differs, User not confirmed", false},
		{trial{server: "User=5/20", config: "User=5/20 User=50/200"}, "User not confirmed", false},
		{trial{server: "User=50/100", config: "User=50/100", maxRequests: 50}, "User not confirmed", false},
	} {
		for _, timing := range []probetest.Timing{probetest.Loopback, probetest.Distant} {
			for seed := range uint64(seeds) {
				r, s := c.run(t, timing, seed)
				var got []string
				for _, check := range r.checks {
					got = append(got, fmt.Sprint(check.Type, " ", check.Result))
				}
				if strings.Join(got, ", ") != c.want || (r.Failure() == nil) != c.passes {
					t.Errorf("%v, %s, seed %d: got %v and %v", c.trial, timing.Name, seed, r.checks, r.limits)
				}
				if c.server == c.config && s.emptyFor > 0 {
					t.Errorf("%v, %s, seed %d: Server was empty for %s", c.trial, timing.Name, seed, s.emptyFor)
				}
			}
		}
	}
}

func TestPoorTimingNeverMakesARightConfigDiffer(t *testing.T) {
	for _, limits := range reachable {
		for seed := range uint64(seeds) {
			r, s := trial{server: limits, config: limits}.run(t, probetest.Poor, seed)
			if len(r.typesWith(differs)) > 0 || s.emptyFor > 0 {
				t.Errorf("%s, seed %d: got %v, with Server empty for %s", limits, seed, r.checks, s.emptyFor)
			}
		}
	}
}

func TestADefaultPlanIsConfirmedOnAServerThatIsShortOfCPUTime(t *testing.T) {
	const plan = "Namespace=128/622"
	slow := probetest.Timing{
		Name: "slow", OneWay: time.Millisecond, Jitter: 3 * time.Millisecond, Work: 4 * time.Millisecond,
	}
	for seed := range uint64(seeds) {
		r, _ := trial{server: plan, config: plan}.run(t, slow, seed)
		t.Logf("%d requests in %s: %v", r.requests, r.elapsed, r.limits)
		if err := r.Failure(); err != nil {
			t.Errorf("seed %d: %v", seed, r.checks)
		}
	}
}
