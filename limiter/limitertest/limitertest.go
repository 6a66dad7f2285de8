// Package limitertest is the conformance suite that every limiter.Group must pass.
package limitertest

import (
	"fmt"
	"testing"

	"github.com/ratelab/ratelab/limiter"
)

// TestPolicies binds each policy to the senders, and checks every group that results.
//
// The suite sends about 200 events a second to each of two replicas, spread over
// the senders, with about 25 tokens in each response. Every limit must be low
// enough to reject some of them, since a limit that is never reached proves nothing.
// Groups with equal IDs are compared across policies, so give some that differ only slightly.
func TestPolicies(t *testing.T, senders *limiter.Senders, policies ...limiter.Policy) {
	t.Helper()
	var specs []limiter.GroupSpec
	for _, policy := range policies {
		binding, err := policy.Bind(senders)
		if err != nil {
			t.Fatal(err)
		}
		specs = append(specs, binding.Groups...)
	}
	if len(specs) == 0 {
		t.Fatal("the policies have no group to check")
	}
	events := newTraffic(senders.Count)
	for _, check := range checks {
		t.Run(check.name, func(t *testing.T) {
			if err := check.run(specs, events); err != nil {
				t.Error(err)
			}
		})
	}
}

var checks = []struct {
	name string
	run  func([]limiter.GroupSpec, []limiter.Event) error
}{
	{"every limit is reached", forEach(checkReached)},
	{"splitting a batch changes nothing", forEach(checkBatches)},
	{"exempt and failed events are passed over", forEach(checkPassedOver)},
	{"reading the state changes no verdict", forEach(checkReading)},
	{"Reset loses one replica's counts", forEach(checkResetReplica)},
	{"Reset loses one limit's counts", forEach(checkResetLimit)},
	{"Reset keeps the charges still to come", forEach(checkResetCharges)},
	{"Enforce hides events from a group", forEach(checkEnforceAll)},
	{"Enforce switches off one limit", forEach(checkEnforceOne)},
	{"equal IDs give equal verdicts", checkIDs},
}

func forEach(check func(limiter.GroupSpec, []limiter.Event) error) func([]limiter.GroupSpec, []limiter.Event) error {
	return func(specs []limiter.GroupSpec, events []limiter.Event) error {
		for _, spec := range specs {
			if err := check(spec, events); err != nil {
				return fmt.Errorf("group %q: %w", spec.ID, err)
			}
		}
		return nil
	}
}
