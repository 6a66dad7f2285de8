package traffic

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
)

func build(body string, o Options) (*sim.Traffic, error) {
	source, err := scenarios.Parse("s.yaml", []byte("apiVersion: ratelab/v1\nkind: Scenario\n"+body))
	if err != nil {
		return nil, err
	}
	s, err := source.Resolve(nil)
	if err != nil {
		return nil, err
	}
	o.Reads = func(string) bool { return true }
	return New(s, o)
}

func generate(t *testing.T, body string, o Options) (*sim.Traffic, []limiter.Event) {
	t.Helper()
	traffic, err := build(body, o)
	if err != nil {
		t.Fatal(err)
	}
	return traffic, readAll(traffic, sim.BatchSize)
}

func readAll(traffic *sim.Traffic, size int) (events []limiter.Event) {
	read, buf := traffic.Open(), make([]limiter.Event, size)
	for n := read(buf); n > 0; n = read(buf) {
		events = append(events, buf[:n]...)
	}
	return events
}

func field[T any](events []limiter.Event, get func(limiter.Event) T) string {
	values := make([]T, len(events))
	for i, event := range events {
		values[i] = get(event)
	}
	return strings.Trim(fmt.Sprint(values), "[]")
}

func TestEvenArrivals(t *testing.T) {
	for stream, want := range map[string]string{
		"rate: 3/s, stop: 1.5s":         "0s 333.333333ms 666.666666ms 1s 1.333333333s",
		"rate: 0.3/s, start: 1s":        "1s 4.333333333s 7.666666666s",
		"rate: 30/m, stop: 6s":          "0s 2s 4s",
		"rate: 2/s, batch: 2, count: 5": "0s 0s 1s 1s 2s",
		"rate: 0/s":                     "",
		"rate: [{at: 0s, rate: 0/s}, {at: 4s, rate: 8/s}], count: 5":  "0s 1s 1.414213562s 1.732050807s 2s",
		"rate: [{at: 2s, rate: 1/s}, {at: 2s, rate: 10/s}], count: 5": "0s 1s 2s 2.1s 2.2s",
		"rate: [{at: 1s, rate: 1/s}, {at: 3s, rate: 0/s}]":            "0s 1s",
	} {
		_, events := generate(t, "duration: 10s\nstreams: [{name: a, arrival: even, "+stream+"}]", Options{})
		if got := field(events, func(e limiter.Event) time.Duration { return e.At }); got != want {
			t.Errorf("%s: got %s, want %s", stream, got, want)
		}
	}
}

func TestEvenArrivalsNeverDrift(t *testing.T) {
	_, events := generate(t, "duration: 30d\nstreams: [{name: a, arrival: even, rate: 7/h}]", Options{Scale: 1.1})
	for k, event := range events {
		if want := time.Duration(int64(k) * 36000e9 / 77); event.At != want {
			t.Fatalf("event %d is at %d, want %d", k, event.At, want)
		}
	}
	if len(events) != 5544 {
		t.Errorf("%d events", len(events))
	}
}

func expectCount(t *testing.T, what string, events []limiter.Event, want float64, counted func(limiter.Event) bool) {
	t.Helper()
	got := len(slices.DeleteFunc(slices.Clone(events), func(e limiter.Event) bool { return !counted(e) }))
	if math.Abs(float64(got)-want) > 4*math.Sqrt(want) {
		t.Errorf("%s: %d events, want about %.0f", what, got, want)
	}
}

func TestRandomDrawsFollowTheirDistributions(t *testing.T) {
	_, events := generate(t, `duration: 200s
servers: {replicas: 4, balance: random}
streams:
- {name: a, senders: 50, pick: zipf, tokens: {median: 400, p99: 4000}, latency: 2s,
   rate: [{at: 50s, rate: 0/s}, {at: 150s, rate: 2000/s}]}`, Options{})
	expectCount(t, "before the ramp", events, 0, func(e limiter.Event) bool { return e.At < 50*time.Second })
	expectCount(t, "its first half", events, 25000, func(e limiter.Event) bool { return e.At < 100*time.Second })
	expectCount(t, "all", events, 200000, func(e limiter.Event) bool { return e.Latency == 2*time.Second })
	n, harmonic := float64(len(events)), 0.0
	for i := range 50 {
		harmonic += 1 / float64(i+1)
	}
	for i := range int32(50) {
		expectCount(t, fmt.Sprint("sender ", i), events, n/harmonic/float64(i+1),
			func(e limiter.Event) bool { return e.Sender == i })
	}
	expectCount(t, "over the median", events, n/2, func(e limiter.Event) bool { return e.Tokens > 400 })
	expectCount(t, "over the p99", events, n/100, func(e limiter.Event) bool { return e.Tokens > 4000 })
	expectCount(t, "replica 3", events, n/4, func(e limiter.Event) bool { return e.Replica == 3 })
}

func TestStreamsAreIndependentAndMergeInOrder(t *testing.T) {
	const own = "- {name: own, rate: 300/s, senders: 9, batch: 3}\n"
	_, alone := generate(t, "duration: 20s\nstreams:\n"+own, Options{})
	body := "duration: 20s\nstreams:\n" + own
	for i := range 6 {
		body += fmt.Sprintf("- {name: s%d, rate: %d/s, arrival: even}\n", i, 10+i%2*190)
	}
	traffic, all := generate(t, body, Options{})
	if !slices.IsSortedFunc(all, func(a, b limiter.Event) int {
		return int(a.At-b.At)*8 + int(a.Stream) - int(b.Stream)
	}) {
		t.Error("the events are not in order of time and then stream")
	}
	if !slices.Equal(all, readAll(traffic, 7)) {
		t.Error("the size of the reader's buffer changes the events")
	}
	if got := slices.DeleteFunc(all, func(e limiter.Event) bool { return e.Stream != 0 }); len(alone) == 0 ||
		!slices.Equal(got, alone) {
		t.Error("adding streams changed the first")
	}
}

func TestBalance(t *testing.T) {
	for balance, want := range map[string]string{"sticky": "0 0 1 1 2 2 0 0", "round-robin": "0 1 2 0 1 2 0 1"} {
		_, events := generate(t, "servers: {replicas: 3, balance: "+balance+"}\n"+
			`streams: [{name: a, rate: 1/s, count: 8, senders: 8, pick: round-robin, attributes: {user: "u{i/2}"}}]`,
			Options{})
		if got := field(events, func(e limiter.Event) uint8 { return e.Replica }); got != want {
			t.Errorf("%s: got %s, want %s", balance, got, want)
		}
	}
}

func TestAttributesRepeatOnlyWhereTheyShould(t *testing.T) {
	traffic, _ := generate(t, `duration: 1s
params: {n: 7}
streams: [{name: a, rate: 1/s, senders: 100, attributes: {x: "{i%4}-{i/3%2}", y: "{i%${n*0.5}+1}/{i}"}}]`, Options{})
	for i := range int32(100) {
		x, _ := traffic.Senders.Columns["x"].Value(i)
		y, _ := traffic.Senders.Columns["y"].Value(i)
		if x != fmt.Sprint(i%4, "-", i/3%2) || y != fmt.Sprint(i%4+1, "/", i) {
			t.Fatalf("sender %d has %q and %q", i, x, y)
		}
	}
}

func TestAScenarioOnTopOfARecording(t *testing.T) {
	recorded, _ := generate(t, `duration: 8s
streams: [{name: log, rate: 1/s, arrival: even, senders: 2, pick: round-robin,
  attributes: {namespace: "ns{i}"}}]`, Options{})
	recorded, err := Window(recorded, 2*time.Second, 7*time.Second)
	if err != nil {
		t.Fatal(err)
	}
	traffic, events := generate(t, `trace: {files: [log.csv]}
streams:
- {name: odd, match: {namespace: ns1}, start: 2s}
- {name: storm, rate: 1/h, arrival: even, start: 1s}`, Options{Recorded: recorded, Scale: 2})
	got := field(events, func(e limiter.Event) string { return fmt.Sprint(traffic.Streams[e.Stream], "@", e.At) })
	if want := "log@0s log@500ms log@1s log@1.5s log@2s storm@2s odd@2.5s log@3s"; got != want ||
		traffic.Start != time.Second {
		t.Errorf("got %s from %s, want %s", got, traffic.Start, want)
	}
}

func TestStatedLimitsAreRefusedAtOnce(t *testing.T) {
	many := "duration: 1s\nstreams:\n"
	for i := range sim.MaxStreams + 1 {
		many += fmt.Sprintf("- {name: s%d, rate: 1/s}\n", i)
	}
	for body, want := range map[string]string{
		"duration: 3660d\nstreams: [{name: a, rate: 1/h}]":                        "10 years",
		"duration: 1s\nstreams: [{name: a, rate: 1/s, senders: 5000001}]":         "5 million senders",
		"duration: 1s\nservers: {replicas: 65}\nstreams: [{name: a, rate: 1/s}]":  "64 replicas",
		"duration: 365d\nstreams: [{name: a, rate: 10000/s}]":                     "10^11",
		"duration: 1s\nstreams: [{name: a, rate: 1e308/ns, count: 5}]":            "10^11",
		"duration: 1s\nstreams: [{name: a, rate: 1/s, batch: 90000000000000000}]": "10^11",
		"streams: [{name: a, rate: 1/s}]":                                         "no duration",
		many:                                                                      "10,000 streams",
	} {
		if _, err := build(body, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %s", body, err, want)
		}
	}
}

func FuzzSelector(f *testing.F) {
	f.Add("namespace=ci,user=system:node:*")
	f.Fuzz(func(t *testing.T, text string) {
		if selector, err := ParseSelector(text); err == nil && len(selector) == 0 {
			t.Errorf("%q selects everything", text)
		}
	})
}

// FuzzScenario checks that whatever is accepted gives events in order and in range.
func FuzzScenario(f *testing.F) {
	f.Add("duration: 1m\nparams: {n: 3}\n" +
		"streams: [{name: a, rate: '${n*2}/s', senders: 4, batch: 2, pick: zipf, attributes: {user: 'u{i%2}'}}]")
	f.Add("duration: 1d\nservers: {replicas: 2}\n" +
		"streams: [{name: a, arrival: even, rate: [{at: 1s, rate: 5/h}, {at: 2m, rate: 0/s}]}]\n" +
		"faults: [{unenforced: 1s}]\nexpect: [{maxRejected: 1%}]")
	f.Fuzz(func(t *testing.T, body string) {
		if !strings.Contains(body, "duration") || strings.Contains(body, "trace") {
			t.Skip("finding the end would read every event")
		}
		traffic, err := build(body, Options{})
		if err != nil {
			return
		}
		buf, previous := make([]limiter.Event, 500), time.Duration(0)
		for _, event := range buf[:traffic.Open()(buf)] {
			if event.At < previous || event.At > traffic.End || int(event.Sender) >= traffic.Senders.Count {
				t.Fatalf("%+v follows %s, in traffic that ends at %s", event, previous, traffic.End)
			}
			previous = event.At
		}
	})
}

func TestThePeakOfALongScenarioHasEveryStreamAtOnce(t *testing.T) {
	const streams = `
servers: {replicas: 2, balance: random}
streams:
- {name: steady, rate: 1000/s}
- {name: late, rate: 3000/s, start: 10m, stop: 11m, arrival: even}
- {name: never, rate: 0/s}
`
	short, err := build("duration: 20m"+streams, Options{})
	if err != nil || short.OpenPeak != nil {
		t.Fatalf("a short scenario has a peak, or failed: %v", err)
	}
	long, err := build("duration: 1h"+streams, Options{})
	if err != nil {
		t.Fatal(err)
	}
	events := make([]limiter.Event, 40_000)
	var late, onSecondReplica float64
	for _, event := range events[:long.OpenPeak()(events)] {
		late, onSecondReplica = late+float64(event.Stream), onSecondReplica+float64(event.Replica)
	}
	end := events[len(events)-1].At.Seconds()
	if math.Abs(late-30_000) > 500 || math.Abs(onSecondReplica-20_000) > 500 || math.Abs(end-10) > 0.3 {
		t.Errorf("%v events are late ones, %v go to the second replica, and they end at %v s",
			late, onSecondReplica, end)
	}
}
