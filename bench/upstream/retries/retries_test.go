// Package retries holds ratelab's retrying clients against openai-go and client-go.
package retries

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/openai/openai-go/v3/option"
	"k8s.io/klog/v2"

	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/traffic"
)

func init() { klog.SetLogger(logr.Discard()) }

const latency = 130 * time.Millisecond

func oneStream(t *testing.T, seed int, keys string) *sim.Traffic {
	source, err := scenarios.Parse("s.yaml", fmt.Appendf(nil,
		"apiVersion: ratelab/v1\nkind: Scenario\nseed: %d\nstreams: [{name: s, latency: %v, %s}]", seed, latency, keys))
	if err != nil {
		t.Fatal(err)
	}
	scenario, err := source.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	made, err := traffic.New(scenario, traffic.Options{Reads: func(string) bool { return false }})
	if err != nil {
		t.Fatal(err)
	}
	return made
}

// window admits so many requests in each 5 seconds.
func window(limit int, retryAfter time.Duration) rule {
	var end time.Duration
	used := 0
	return func(at time.Duration) (bool, time.Duration) {
		if at >= end {
			end, used = at+5*time.Second, 0
		}
		used++
		if used <= limit {
			return true, 0
		}
		return false, retryAfter
	}
}

func TestFiftyAtOnceUnderTwentyInFiveSeconds(t *testing.T) {
	made := oneStream(t, 1, "rate: 50/s, arrival: even, batch: 50, count: 50, client: openai")
	for name, h := range map[string]history{
		"ratelab":   throughRatelab(t, made, window(20, 0)),
		"openai-go": throughLibrary(t, made, openAI(), window(20, 0)),
	} {
		if len(h.attempts) != 110 || h.failures != 30 {
			t.Errorf("%s made %d attempts and had %d failures; want 110 and 30", name, len(h.attempts), h.failures)
		}
	}
}

// With a Retry-After, and in client-go without one, nothing is random, so every attempt must agree.
func TestAttemptsComeAtTheSameTimes(t *testing.T) {
	const steady = "rate: 9/s, count: 400, "
	var attempts int
	for _, c := range []struct {
		stream     string
		library    library
		retryAfter time.Duration
	}{
		{steady + "client: openai", openAI(), time.Second},
		{steady + "client: openai", openAI(), 32 * time.Second},
		{steady + "client: client-go", clientGo(-1, 0), 0},
		{steady + "client: client-go", clientGo(-1, 0), 2 * time.Second},
		{steady + "client: {preset: client-go, qps: 5}", clientGo(0, 0), time.Second},
		{steady + "client: {preset: client-go, qps: 20.7, burst: 30}", clientGo(20.7, 30), time.Second},
		{"workers: 1, stop: 2m, client: openai", openAI(), time.Second},
		{"workers: 12, stop: 1m, client: client-go", clientGo(-1, 0), 3 * time.Second},
		{"workers: 12, stop: 1m, client: {preset: client-go, qps: 7, burst: 3}", clientGo(7, 3), time.Second},
	} {
		for seed := range 5 {
			made, limit := oneStream(t, seed, c.stream), 7+3*seed
			got := throughRatelab(t, made, window(limit, c.retryAfter))
			want := throughLibrary(t, made, c.library, window(limit, c.retryAfter))
			near := func(a, b time.Duration) bool { return (a - b).Abs() <= time.Microsecond }
			if !slices.EqualFunc(got.attempts, want.attempts, near) || got.failures != want.failures {
				t.Errorf("%s, seed %d: got %d attempts and %d failures, want %d and %d at the same times",
					c.stream, seed, len(got.attempts), got.failures, len(want.attempts), want.failures)
			}
			attempts += len(want.attempts)
		}
	}
	t.Logf("%d attempts", attempts)
}

// The SDK's jitter cannot be seeded, so each retry's waits are compared as a distribution.
func TestOpenAIsBackoffHasTheSameDistribution(t *testing.T) {
	const requests, retries = 2000, 6 // enough retries to reach the cap
	made := oneStream(t, 1, fmt.Sprintf("rate: 1/m, arrival: even, count: %d, client: {preset: openai, retries: %d}",
		requests, retries))
	got := throughRatelab(t, made, window(0, 0))
	want := throughLibrary(t, made, openAI(option.WithMaxRetries(retries)), window(0, 0))
	if len(got.attempts) != requests*(retries+1) || len(want.attempts) != len(got.attempts) {
		t.Fatalf("got %d attempts, want %d", len(got.attempts), len(want.attempts))
	}
	for retry := range retries {
		waits := func(h history) (sorted []time.Duration) {
			for attempts := range slices.Chunk(h.attempts, retries+1) {
				sorted = append(sorted, attempts[retry+1]-attempts[retry])
			}
			slices.Sort(sorted)
			return sorted
		}
		ours, theirs := waits(got), waits(want)
		for i := range ours {
			// By the Kolmogorov-Smirnov bound, chance passes this margin less than once in a billion runs.
			if (ours[i] - theirs[i]).Abs() > theirs[requests-1]*3/100 {
				t.Fatalf("retry %d: wait %d of %d is %v, want %v", retry+1, i, requests, ours[i], theirs[i])
			}
		}
	}
}
