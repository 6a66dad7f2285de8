package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/tally"
	"github.com/ratelab/ratelab/sim/traffic"
)

var tiers = []string{"free", "premium", "enterprise"}

// tierPolicy limits each user by tier, over one minute.
func tierPolicy(kind string, limits ...int64) plainPolicy {
	p := plainPolicy{kind: kind, name: "tiers"}
	for i, tier := range tiers {
		p.limits = append(p.limits, plainLimit{
			name: tier, rates: []plainRate{{limits[i], time.Minute}},
			when: []string{fmt.Sprintf("auth.identity.tier == %q", tier)}, counters: []string{"auth.identity.userid"},
		})
	}
	return p
}

func tierSenders(users int) *limiter.Senders {
	ids, tier := limiter.Column{}, limiter.Column{Values: tiers}
	for user := range int32(users) {
		ids.Values, ids.IDs, tier.IDs = append(ids.Values, fmt.Sprint("user-", user)), append(ids.IDs, user),
			append(tier.IDs, user%3)
	}
	return &limiter.Senders{Count: users,
		Columns: map[string]limiter.Column{"auth.identity.userid": ids, "auth.identity.tier": tier}}
}

// tierRequests has each user ask every two seconds, for about 400 tokens that take about three seconds.
func tierRequests(users, count int) []limiter.Event {
	random, events := rand.New(rand.NewPCG(1, 2)), make([]limiter.Event, count)
	var at time.Duration
	for i := range events {
		at += time.Duration(random.ExpFloat64() * float64(2*time.Second) / float64(users))
		events[i] = limiter.Event{
			At: at, Sender: int32(random.IntN(users)),
			Tokens:  int32(400 * math.Exp(random.NormFloat64())),
			Latency: time.Duration(3e9 * math.Exp(random.NormFloat64()*0.8)),
		}
	}
	return events
}

// BenchmarkKuadrant times one core on the same requests, against the baseline. Only ratelab is also timed on reading
// and binding the policies.
func BenchmarkKuadrant(b *testing.B) {
	tokens, requests := tierPolicy(policy.TokenKind, 100, 50_000, 100_000), tierPolicy(policy.RequestKind, 5, 20, 50)
	for _, load := range []struct {
		name     string
		users    int
		policies []plainPolicy
	}{
		{"tokens/users=1000", 1000, []plainPolicy{tokens}},
		{"tokens/users=100000", 100_000, []plainPolicy{tokens}},
		{"requests/users=1000", 1000, []plainPolicy{requests}},
		{"both/users=10000", 10_000, []plainPolicy{requests, tokens}},
	} {
		b.Run(load.name, func(b *testing.B) {
			senders, events := tierSenders(load.users), tierRequests(load.users, 1<<21)
			b.Run("ratelab", func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					binding, err := readPolicies(b, load.policies).Bind(senders)
					if err != nil {
						b.Fatal(err)
					}
					var rejected []bitset.Bits
					for range binding.Limits {
						rejected = append(rejected, bitset.New(len(events)))
					}
					binding.Groups[0].New(1).Decide(events, 0, rejected)
				}
				reportPerEvent(b, len(events))
			})
			b.Run("baseline", func(b *testing.B) {
				b.ReportAllocs()
				prepared := plainSenders(b, load.policies, senders)
				for b.Loop() {
					plain := newBaseline(prepared)
					for i := range events {
						plain.decide(&events[i])
					}
				}
				reportPerEvent(b, len(events))
			})
		})
	}
}

// BenchmarkKuadrantRun goes from a built-in scenario to its Result, on all cores.
func BenchmarkKuadrantRun(b *testing.B) {
	for _, users := range []float64{4000, 400_000} {
		b.Run(fmt.Sprint("users=", users), func(b *testing.B) {
			b.ReportAllocs()
			var results []*tally.Result
			for b.Loop() {
				traffic, policies := loadTiers(b, users)
				candidate, err := tally.Bind(traffic, "tiers", policies)
				if err != nil {
					b.Fatal(err)
				}
				if results, err = tally.Run(b.Context(), traffic, limiter.Faults{},
					[]tally.Candidate{candidate}); err != nil {
					b.Fatal(err)
				}
			}
			reportPerEvent(b, int(results[0].Events))
		})
	}
}

func loadTiers(b *testing.B, users float64) (*sim.Traffic, limiter.Policy) {
	source, err := scenarios.Builtin("llm-tiers")
	if err != nil {
		b.Fatal(err)
	}
	scenario, err := source.Resolve(map[string]float64{"users": users})
	if err != nil {
		b.Fatal(err)
	}
	config, err := scenario.Config()
	if err != nil {
		b.Fatal(err)
	}
	t, err := traffic.New(scenario, traffic.Options{Reads: config.Policy.Reads})
	if err != nil {
		b.Fatal(err)
	}
	return t, config.Policy
}

// BenchmarkKuadrantBind times what comes before the first request.
func BenchmarkKuadrantBind(b *testing.B) {
	for _, users := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint("users=", users), func(b *testing.B) {
			b.ReportAllocs()
			senders := tierSenders(users)
			for b.Loop() {
				if _, err := readPolicies(b,
					[]plainPolicy{tierPolicy(policy.TokenKind, 100, 50_000, 100_000)}).Bind(senders); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(users), "ns/sender")
		})
	}
}
