package kuadrant

import (
	"testing"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/limitertest"
)

func TestConformance(t *testing.T) {
	const perUser = "counters: [{expression: auth.identity.userid}]"
	requests := requestPolicy("limits:\n" +
		"  all: {rates: [{limit: 40, window: 1s}, {limit: 250, window: 1m}]}\n" +
		"  user: {rates: [{limit: 12, window: 1s}], " + perUser + "}")
	tokens := tokenPolicy("limits:\n" +
		"  free: {rates: [{limit: 400, window: 2s}], when: [{predicate: auth.identity.tier == 'free'}], " + perUser +
		"}")
	both := mustRead(t, requests+tokens)
	senders := sendersOf(both,
		"auth.identity.userid=a auth.identity.tier=free", "auth.identity.userid=b auth.identity.tier=free",
		"auth.identity.userid=c auth.identity.tier=gold", "auth.identity.userid=d", "auth.identity.tier=gold")
	policies := []limiter.Policy{both, both, mustRead(t, requests), mustRead(t, tokens)}
	// The points of a sweep share all but their numbers.
	for _, limit := range []int64{300, 30} {
		changed, err := both.With("free.limit", limit)
		if err != nil {
			t.Fatal(err)
		}
		policies = append(policies, changed)
	}
	limitertest.TestPolicies(t, senders, policies...)
}
