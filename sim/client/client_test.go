package client_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/client"
	"github.com/ratelab/ratelab/sim/client/clienttest"
	"github.com/ratelab/ratelab/sim/traffic"
)

func build(body string) (*sim.Traffic, limiter.Policy, error) {
	source, err := scenarios.Parse("s.yaml", []byte("apiVersion: ratelab/v1\nkind: Scenario\n"+body))
	if err != nil {
		return nil, nil, err
	}
	s, err := source.Resolve(nil)
	if err != nil {
		return nil, nil, err
	}
	var policy limiter.Policy = clienttest.Queue{Room: 1 << 40}
	config, err := s.Config()
	if err != nil {
		return nil, nil, err
	}
	if config != nil {
		policy = config.Policy
	}
	t, err := traffic.New(s, traffic.Options{Reads: policy.Reads})
	return t, policy, err
}

func mustBuild(t testing.TB, body string) (*sim.Traffic, limiter.Policy) {
	t.Helper()
	made, policy, err := build(body)
	if err != nil {
		t.Fatal(err)
	}
	return made, policy
}

func bind(t testing.TB, made *sim.Traffic, policy limiter.Policy) *limiter.Binding {
	t.Helper()
	binding, err := policy.Bind(made.Senders)
	if err != nil {
		t.Fatal(err)
	}
	return binding
}

func follow(t *testing.T, made *sim.Traffic, policy limiter.Policy, faults limiter.Faults) client.Outcome {
	t.Helper()
	outcome, err := client.Follow(t.Context(), made, faults, bind(t, made, policy))
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func sendTimes(made *sim.Traffic) (times []time.Duration) {
	for event := range made.Events {
		if event.Reaches() {
			times = append(times, event.At)
		}
	}
	return times
}

// atOnce is the keys of a stream that emits some events at time 0.
func atOnce(events int) string {
	return fmt.Sprintf("rate: %d/s, arrival: even, batch: %d, count: %d", events, events, events)
}

const twentyInFiveSeconds = `config:
  apiVersion: kuadrant.io/v1
  kind: RateLimitPolicy
  metadata: {name: p}
  spec:
    targetRef: {group: gateway.networking.k8s.io, kind: Gateway, name: g}
    limits: {all: {rates: [{limit: 20, window: 5s}]}}
`

// The wanted counts are those of client-go's own recorder.
func TestRecordersDropWhatClientGoDoes(t *testing.T) {
	const objects = `senders: 2000, pick: round-robin, attributes: {object.name: "w-{i}"}`
	const rotating = `client: controller-runtime, rate: 400/s, arrival: even, pick: round-robin, ` +
		`attributes: {object.name: "w-{i}"}, `
	for stream, want := range map[string][3]int64{ // sent, overflowed, filtered
		"client: {recorder: core}, rate: 10/s, arrival: even, count: 100":                 {25, 0, 75},
		"client: kubelet, rate: 1/10s, arrival: even, count: 360":                         {36, 0, 324},
		"client: kubelet, " + atOnce(2000) + ", " + objects:                               {1001, 999, 0},
		"client: {recorder: core}, rate: 200/s, arrival: even, count: 2000, " + objects:   {1060, 940, 0},
		"client: controller-manager, rate: 200/s, arrival: even, count: 2000, " + objects: {1230, 770, 0},
		"client: controller-runtime, rate: 200/s, arrival: even, count: 2000, " + objects: {2000, 0, 0},
		rotating + "senders: 4096, count: 110592":                                         {4096 * 25, 0, 4096 * 2},
		rotating + "senders: 4097, count: 110619":                                         {4097 * 27, 0, 0},
	} {
		made, policy := mustBuild(t, "streams: [{name: a, "+stream+"}]")
		f := follow(t, made, policy, limiter.Faults{}).Flows[0]
		got := [3]int64{f.Attempts, f.Fates[client.Overflowed], f.Fates[client.Filtered]}
		times := sendTimes(made)
		if got != want || int64(len(times)) != want[0] || !slices.IsSorted(times) || slices.Max(times) > made.End {
			t.Errorf("%s\ngot %v, and %d sent by %v; want %v", stream, got, len(times), made.End, want)
		}
	}
}

func TestStreamsShareAClientAndItsSpamFilter(t *testing.T) {
	for second, want := range map[string]int{
		"{user: a}":                 25,
		"{user: a, type: Normal}":   25,
		"{user: a, type: Warning}":  50,
		"{user: b}":                 50,
		"{user: a, source.host: n}": 50,
		"{user: a, namespace: x}":   50,
	} {
		made, _ := mustBuild(t, "duration: 10s\nstreams:\n"+
			"- {name: a, rate: 9/s, client: kubelet, attributes: {user: a}}\n"+
			"- {name: b, rate: 9/s, client: kubelet, attributes: "+second+"}")
		if got := len(sendTimes(made)); got != want {
			t.Errorf("with %s, %d were sent; want %d", second, got, want)
		}
	}
}

func TestRetries(t *testing.T) {
	for policy, want := range map[string][2]int64{ // attempts, failures
		"openai":                       {110, 30},
		"client-go":                    {50, 30}, // there is no Retry-After
		"{preset: openai, retries: 0}": {50, 30},
		"{retries: 2, backoff: 5s, maxBackoff: 5s, jitter: 0}": {90, 0},
		"{qps: 4, burst: 1}": {50, 0},
	} {
		made, limits := mustBuild(t, twentyInFiveSeconds+"streams: [{name: a, "+atOnce(50)+", client: "+policy+"}]")
		f := follow(t, made, limits, limiter.Faults{}).Flows[0]
		if got := [2]int64{f.Attempts, f.Lost()}; got != want || f.Emitted() != 50 {
			t.Errorf("%s: got %v of %d, want %v", policy, got, f.Emitted(), want)
		}
	}
}

func TestWorkersWaitForALateLimiterAndObeyRetryAfter(t *testing.T) {
	made, _ := mustBuild(t, "duration: 3s\nstreams: [{name: a, workers: 3, latency: 1s, client: client-go}]")
	outcome := follow(t, made, clienttest.Queue{Room: 1, RetryAfter: 4 * time.Second}, limiter.Faults{})
	// The third worker finds the queue full, and comes back after the others have stopped.
	want := []time.Duration{0, 0, 0, time.Second, 2 * time.Second, 4*time.Second + client.RejectionTime}
	if got := sendTimes(outcome.Attempts); !slices.Equal(got, want) || outcome.Attempts.End != 5*time.Second {
		t.Errorf("got %v until %v, want %v", got, outcome.Attempts.End, want)
	}
	if waits := &outcome.Flows[0].Waits; waits.Percentile(50) != time.Second || waits.Max != want[5] {
		t.Errorf("got waits of %v and up to %v", waits.Percentile(50), waits.Max)
	}
	if got := len(sendTimes(made)); got != 9 {
		t.Errorf("with no limit, the workers sent %d; want 9", got)
	}
}

// Every report rests on this: the attempts, replayed as plain traffic, get the verdicts that the clients saw.
func TestReplayingTheAttemptsGivesTheSameVerdicts(t *testing.T) {
	faults := limiter.Faults{
		Restarts: []limiter.Restart{{At: 7 * time.Second, Replica: 1}},
		Outages:  []limiter.Outage{{Length: time.Second, Every: 6 * time.Second, Stop: limiter.Forever, Reset: true}},
	}
	const buckets = "config: {limits: [{type: Server, qps: 90, burst: 20}, {type: User, qps: 9, burst: 5, " +
		"cacheSize: 3}]}\n"
	for seed := range 18 {
		made, policy := mustBuild(t, []string{twentyInFiveSeconds, buckets, ""}[seed%3]+fmt.Sprintf(`
duration: 30s
seed: %d
servers: {replicas: 2, balance: %s}
streams:
- {name: a, rate: 200/s, senders: 5, attributes: {user: "u{i}"}, latency: 9ms, client: {retries: 3, qps: 60}}
- {name: b, workers: 8, latency: {median: 20ms, p99: 90ms}, client: client-go}
- {name: c, rate: 20/s, senders: 9, attributes: {object.name: "o{i}"}, client: kubelet}
- {name: d, rate: 20/s}`, seed, []string{"round-robin", "random"}[seed%2]))
		faults := faults
		if seed%3 == 2 {
			policy, faults = clienttest.Queue{Room: 3, RetryAfter: time.Second}, limiter.Faults{}
		}
		outcome := follow(t, made, policy, faults)
		groups, err := client.Groups(outcome.Attempts, faults, bind(t, made, policy))
		if err != nil {
			t.Fatal(err)
		}
		var rejected [4]int64
		_, err = sim.Replay(t.Context(), outcome.Attempts, faults, groups, func(b *sim.Batch) error {
			for _, bits := range b.Rejected[1:] {
				b.Rejected[0].Or(bits)
			}
			for i := range b.Rejected[0].All {
				rejected[b.Events[i].Stream]++
			}
			return nil
		})
		for i, f := range outcome.Flows[:3] {
			if saw := f.Retried + f.Fates[client.Rejected]; err != nil || saw != rejected[i] || saw == 0 {
				t.Errorf("seed %d, stream %d: its client saw %d rejections, and the replay %d (%v)",
					seed, i, saw, rejected[i], err)
			}
		}
	}
}

func TestALateLimiterDecidesOpenLoopTraffic(t *testing.T) {
	// Two arrive for each one that is served, and the queue is longer than a batch.
	made, _ := mustBuild(t, "duration: 30s\nstreams: [{name: a, rate: 2000/s, arrival: even, latency: 1ms}]")
	made.Start = 20 * time.Second
	binding := bind(t, made, clienttest.Queue{Room: 10_000})
	groups, _ := client.Groups(made, limiter.Faults{}, binding)
	var rejected int64
	stats, err := sim.Replay(t.Context(), made, limiter.Faults{}, groups, func(b *sim.Batch) error {
		for i, d := range b.Decisions[0] {
			if b.Rejected[0].Has(i) {
				rejected++
			} else if wait := d.At - b.Events[i].At; wait != 10*time.Second {
				return fmt.Errorf("a request waited for %v", wait)
			}
		}
		return nil
	})
	if err != nil || rejected != 10_000 || stats[0].Numbers[0].Value != 20_000 {
		t.Errorf("got %d rejected, %v and %v", rejected, stats, err)
	}
	if _, err := client.Groups(made, limiter.Faults{Restarts: []limiter.Restart{{}}}, binding); err == nil {
		t.Error("a restart of a limiter that has no faults was accepted")
	}
}

func TestAClientThatWouldNeverFinishIsRefused(t *testing.T) {
	_, _, err := build("streams: [{name: a, " + atOnce(900) + ", client: {qps: 0.000001}}]")
	if !errors.Is(err, client.ErrTooLate) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkLoop includes making the events, and the toy limiter's own work.
func BenchmarkLoop(b *testing.B) {
	const server = "config: {limits: [{type: Server, qps: 9000, burst: 100}]}\n"
	for name, body := range map[string]string{
		"late":    "streams: [{name: a, rate: 10000/s, count: 1000000, latency: 90us}]",
		"retries": server + "streams: [{name: a, rate: 10000/s, count: 1000000, client: openai}]",
		"workers": server + "streams: [{name: a, workers: 100, count: 1000000, latency: 20ms}]",
	} {
		b.Run(name, func(b *testing.B) {
			made, policy := mustBuild(b, body)
			binding := bind(b, made, policy)
			groups, _ := client.Groups(made, limiter.Faults{}, binding)
			attempts := int64(1_000_000)
			for b.Loop() {
				if made.Clients == nil {
					_, _ = sim.Replay(b.Context(), made, limiter.Faults{}, groups)
				} else {
					outcome, _ := client.Follow(b.Context(), made, limiter.Faults{}, binding)
					attempts = outcome.Flows[0].Attempts
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(int64(b.N)*attempts), "ns/attempt")
		})
	}
}
