package tally_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/compare"
	"github.com/ratelab/ratelab/sim/tally"
)

// A fakeServer decides each event up to jitter after its time.
type fakeServer struct {
	limits   []eventlimit.Limit
	jitter   time.Duration
	named    bool
	replicas int
}

// observe returns the events, in four namespaces, with the server's verdicts.
func (s fakeServer) observe(t *testing.T, events []limiter.Event, random *rand.Rand) *sim.Traffic {
	t.Helper()
	namespaces, end := []string{"a", "b", "c", "d"}, events[len(events)-1].At+time.Second
	late := slices.Clone(events)
	for i := range late {
		late[i].At += time.Duration(random.Int64N(int64(s.jitter) + 1))
		late[i].Tokens = int32(i) // to find it again
	}
	decided := stored(late, end, namespaces...)
	decided.Replicas = max(1, s.replicas)
	candidate, err := tally.Bind(decided, "server", eventlimit.Policy(s.limits))
	if err != nil {
		t.Fatal(err)
	}
	events, rejections := slices.Clone(events), [][]string{nil}
	_, err = sim.Replay(t.Context(), decided, limiter.Faults{}, candidate.Binding.Groups, func(b *sim.Batch) error {
		for i, e := range b.Events {
			event, names := &events[e.Tokens], []string(nil)
			event.Observed = limiter.Admitted
			for limit, rejected := range b.Rejected {
				if rejected.Has(i) {
					event.Observed, names = limiter.Rejected, append(names, string(s.limits[limit].Type))
				}
			}
			same := func(other []string) bool { return slices.Equal(other, names) }
			if !slices.ContainsFunc(rejections, same) {
				rejections = append(rejections, names)
			}
			if s.named {
				event.RejectedBy = uint16(slices.IndexFunc(rejections, same))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	traffic := stored(events, end, namespaces...)
	traffic.HasVerdicts, traffic.RejectedBy, traffic.Replicas = true, rejections, decided.Replicas
	return traffic
}

// poisson sends half of its events from the first namespace.
func poisson(random *rand.Rand, count int, perSecond float64, replicas int) (events []limiter.Event) {
	var at time.Duration
	for range count {
		sender := max(0, random.Int32N(6)-2)
		events = append(events, limiter.Event{At: at, Sender: sender, Replica: uint8(random.IntN(replicas))})
		at += time.Duration(random.ExpFloat64() / perSecond * float64(time.Second))
	}
	return events
}

func perNamespace(qps, burst int32) eventlimit.Limit {
	return eventlimit.Limit{Type: eventlimit.Namespace, QPS: qps, Burst: burst}
}

func TestJitterNeverDiffersAndAnotherQPSAlwaysDoes(t *testing.T) {
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 1))
		qps := 2 + 2*random.Int32N(30)
		s := fakeServer{
			limits: []eventlimit.Limit{perNamespace(qps, 2+random.Int32N(2*qps))}, named: seed%3 > 0,
			replicas: 1 + random.IntN(2),
			jitter:   []time.Duration{time.Millisecond, 10 * time.Millisecond, 50 * time.Millisecond}[random.IntN(3)],
		}
		if s.named {
			s.limits = append(s.limits, server(2*qps, 2+random.Int32N(4*qps)))
		}
		perSecond := 5 * int(qps) * s.replicas
		traffic := s.observe(t, poisson(random, 10*perSecond, float64(perSecond), s.replicas), random)
		if got := run(t, traffic, limiter.Faults{}, s.limits...).Comparison; got.Result != compare.Matches ||
			len(got.Confirmed) != len(s.limits) {
			t.Errorf("seed %d, %+v: %s", seed, s, got.Conclusion())
		}
		for i, l := range s.limits {
			for _, other := range []int32{l.QPS / 2, l.QPS * 2} {
				changed := slices.Clone(s.limits)
				changed[i].QPS = other
				if got := run(t, traffic, limiter.Faults{}, changed...).Comparison; got.Result != compare.Differs ||
					len(got.Divergences) == 0 {
					t.Errorf("seed %d, %+v as %+v: %s", seed, s, changed, got.Conclusion())
				}
			}
		}
	}
}

func TestAComparisonPassesOnlyOnEvidence(t *testing.T) {
	type limits = []eventlimit.Limit
	loose, tight := server(5000, 20000), server(10, 20)
	flood := evenly(limiter.Event{}, 50, 0, 4*time.Second)
	for name, c := range map[string]struct {
		events         []limiter.Event // the flood, if nil
		server, config limits
		unnamed        bool
		want           compare.Match
		says           string
	}{
		"no limit reached": {
			server: limits{loose}, config: limits{loose}, want: compare.Inconclusive, says: "reached no limit",
		},
		"not in force": {
			server: limits{loose}, config: limits{tight}, want: compare.Differs, says: "rejected nothing",
		},
		"one of three": {
			events: flood[:3], server: limits{loose}, config: limits{server(1, 2)}, want: compare.Differs,
		},
		"barely reached": {
			events: flood[:3], server: limits{loose}, config: limits{server(20, 2)}, want: compare.Inconclusive,
			says: "jitter",
		},
		"a doubled burst": {server: limits{tight}, config: limits{server(10, 40)}, want: compare.Differs},
		"an idle extra": {
			server: limits{tight}, config: limits{tight, perNamespace(99, 99)}, want: compare.Matches,
			says: "Namespace (not reached)",
		},
		"a hidden extra": {
			server: limits{tight}, config: limits{tight, perNamespace(20, 40)}, want: compare.Differs,
			says: "Confirmed: Server.",
		},
		"a hidden omission": {
			server: limits{tight, perNamespace(20, 40)}, config: limits{tight}, want: compare.Differs,
			says: "config lacks",
		},
		"a repeated type": {
			server: limits{tight}, config: limits{loose, tight}, want: compare.Matches, says: "Confirmed: Server.",
		},
		"unnamed and hidden": {
			server: limits{tight}, config: limits{tight, perNamespace(20, 40)}, unnamed: true, want: compare.Matches,
			says: "Confirmed: Server. Not confirmed: Namespace (not named",
		},
		"unnamed and unforeseen": {server: limits{tight}, config: limits{loose}, unnamed: true, want: compare.Differs},
	} {
		if c.events == nil {
			c.events = flood
		}
		traffic := fakeServer{limits: c.server, named: !c.unnamed}.observe(t, c.events, rand.New(rand.NewPCG(1, 1)))
		got := run(t, traffic, limiter.Faults{}, c.config...).Comparison
		if got.Result != c.want || !strings.Contains(got.Conclusion(), c.says) {
			t.Errorf("%s: got %s, want %s. %s", name, got.Result, c.want, got.Conclusion())
		}
	}
}

func TestALimitThatIsSkippedIsNeitherConfirmedNorBlamed(t *testing.T) {
	flood := evenly(limiter.Event{}, 50, 0, 4*time.Second)
	for _, c := range []struct {
		named bool
		want  compare.Match
	}{{true, compare.Matches}, {false, compare.Inconclusive}} {
		limits := []eventlimit.Limit{server(20, 20), {Type: eventlimit.User, QPS: 5, Burst: 5}}
		traffic := fakeServer{limits: limits, named: c.named}.observe(t, flood, rand.New(rand.NewPCG(1, 1)))
		traffic.Senders.FromTrace = true // and it has no users
		got := run(t, traffic, limiter.Faults{}, limits...).Comparison
		if got.Result != c.want || slices.Contains(got.Confirmed, "User") {
			t.Errorf("named %v: %s", c.named, got.Conclusion())
		}
	}
}

// Long traffic gets fewer jittered replays, which must not change the result.
func TestLongTrafficMatchesToo(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	s := fakeServer{
		limits: []eventlimit.Limit{server(300, 500), perNamespace(100, 50)}, jitter: 20 * time.Millisecond, named: true,
	}
	traffic := s.observe(t, poisson(random, 600_000, 500, 1), random)
	for qps, want := range map[int32]compare.Match{300: compare.Matches, 310: compare.Differs} {
		if got := run(t, traffic, limiter.Faults{}, server(qps, 500), s.limits[1]).Comparison; got.Result != want {
			t.Errorf("at %d/s: %s", qps, got.Conclusion())
		}
	}
}

func TestLongTrafficThatAgreesExactlyNeedsNoRange(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	s := fakeServer{limits: []eventlimit.Limit{perNamespace(100, 50)}, named: true}
	traffic := s.observe(t, poisson(random, 600_000, 400, 1), random)
	got := run(t, traffic, limiter.Faults{}, s.limits...).Comparison
	if got.Result != compare.Matches || got.Limits[0].Range != nil {
		t.Errorf("got %+v", got)
	}
}

func TestLongTrafficThatClearlyDiffersLeavesACloseCallOpen(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	actual := fakeServer{limits: []eventlimit.Limit{perNamespace(100, 200)}, named: true}
	traffic := actual.observe(t, poisson(random, 600_000, 400, 1), random)
	nearly := perNamespace(100, 150)
	if alone := run(t, traffic, limiter.Faults{}, nearly).Comparison; alone.Result != compare.Differs {
		t.Errorf("with every replay made: %s", alone.Conclusion())
	}
	got := run(t, traffic, limiter.Faults{}, nearly, server(10, 10)).Comparison
	if got.Result != compare.Differs || !strings.Contains(got.Conclusion(), "Namespace (too close to call)") {
		t.Errorf("beside a limit that is far out: %s", got.Conclusion())
	}
}

func TestRejectionsByFairnessAreTheFirstFinding(t *testing.T) {
	traffic := stored([]limiter.Event{{}}, time.Second, "a")
	traffic.RejectedByFairness = 37
	r := run(t, traffic, limiter.Faults{}, server(1, 1))
	if first := r.Findings[0]; first.Rule != tally.FairnessRule || !strings.Contains(first.Message, "37") ||
		r.RejectedByFairness != 37 {
		t.Errorf("got %+v", r.Findings)
	}
}
