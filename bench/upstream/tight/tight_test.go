// Package tight holds plans against Kubernetes' own plugin.
package tight

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/bench/upstream/plugin"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/plan/buckets"
	"github.com/ratelab/ratelab/sim/traffic"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomScenario favours even arrivals and batches, which land on the very instant that a token is due.
func randomScenario(random *rand.Rand) string {
	text := "apiVersion: ratelab/v1\nkind: Scenario\nduration: 20s\nstreams:\n"
	for i := range 1 + random.IntN(3) {
		text += fmt.Sprintf("- {name: s%d, start: %s, rate: %s, arrival: %s, batch: %d, count: 1500, senders: %d, "+
			"pick: %s,\n"+
			`   attributes: {namespace: "n{i%%2}", user: "u{i%%5}", object.name: "o{i}", api: "%s"}}`+"\n",
			i, oneOf(random, "0s", "0s", "1ns", "2.5s"),
			oneOf(random, "1/s", "3/s", "7/s", "10/s", "60/s", "100/s", "999/s", "45/m", "1000000/s"),
			oneOf(random, "even", "even", "poisson"), oneOf(random, 1, 1, 1, 5, 40), oneOf(random, 1, 2, 12, 6000),
			oneOf(random, "uniform", "round-robin", "zipf"), map[bool]string{true: "events.k8s.io"}[i == 2])
	}
	return text + "- {name: first, rate: 1/s, arrival: even, count: 1}\n"
}

func generate(t *testing.T, text string) *sim.Traffic {
	source, err := scenarios.Parse("random", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	scenario, err := source.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	generated, err := traffic.New(scenario, traffic.Options{Name: "random", Reads: func(string) bool { return true }})
	if err != nil {
		t.Fatal(err)
	}
	return generated
}

// With no headroom the plugin admits everything, and rejects something with one token, or one qps, less.
func TestPlansAreTight(t *testing.T) {
	for seed := range uint64(120) {
		random := rand.New(rand.NewPCG(seed, 0))
		text, horizon := randomScenario(random),
			oneOf(random, 5*time.Second, 5*time.Second, time.Second, 250*time.Millisecond)
		events := generate(t, text)
		p, err := buckets.Make(t.Context(), events, nil, buckets.Options{
			Types: eventlimit.Types, Headroom: 1, Horizon: horizon,
		})
		if err != nil {
			t.Fatal(err)
		}
		var wrong []string
		want := func(rejection bool, limits ...eventlimit.Limit) {
			if slices.ContainsFunc(plugin.Verdicts(t, limits, events),
				func(by []eventlimit.Type) bool { return len(by) > 0 }) != rejection {
				wrong = append(wrong, fmt.Sprintf("%+v: wanted a refusal: %v", limits, rejection))
			}
		}
		want(false, p.Policy.(eventlimit.Policy)...)
		for _, b := range p.Buckets {
			smaller, slower := b.Limit, b.Limit
			smaller.Burst--
			slower.QPS--
			slower.Burst = int32(time.Duration(slower.QPS) * horizon / time.Second)
			for _, l := range []eventlimit.Limit{smaller, slower} {
				if l.Validate() == nil {
					want(true, l)
				}
			}
		}
		if wrong != nil {
			t.Fatalf("seed %d, horizon %s:\n%s\n%s", seed, horizon, strings.Join(wrong, "\n"), text)
		}
	}
}
