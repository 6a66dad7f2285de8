package bench

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/tally"
	"github.com/ratelab/ratelab/sim/traffic"
)

var growthLimits = eventlimit.Policy{
	{Type: eventlimit.Server, QPS: 50, Burst: 100}, {Type: eventlimit.Namespace, QPS: 5, Burst: 10},
}

// oneEventEach is a trace with an event from each of many namespaces, 10 ms apart.
func oneEventEach(namespaces int) *sim.Traffic {
	const gap = 10 * time.Millisecond
	var column limiter.Column
	var events []limiter.Event
	for i := range int32(namespaces) {
		column.Values, column.IDs = append(column.Values, fmt.Sprintf("n%06d", i)), append(column.IDs, i)
		events = append(events, limiter.Event{At: time.Duration(i) * gap, Sender: i, Tokens: limiter.NoTokens})
	}
	return &sim.Traffic{
		Senders: &limiter.Senders{Count: namespaces, Columns: map[string]limiter.Column{"namespace": column}},
		Streams: []string{"trace"}, Replicas: 1, End: time.Duration(namespaces) * gap, Open: sim.Stored(events),
	}
}

// forEachSize reports the time for each item, which stays level if growth is linear.
func forEachSize(b *testing.B, sizes []int, run func(b *testing.B, size int)) {
	for _, size := range sizes {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			run(b, size)
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/item")
		})
	}
}

// BenchmarkManyFaults has one outage for each event, and a restart for every thousand.
func BenchmarkManyFaults(b *testing.B) {
	forEachSize(b, []int{1_000, 10_000}, func(b *testing.B, size int) {
		recorded := oneEventEach(size)
		var faults limiter.Faults
		for i := range size {
			start := time.Duration(i) * 10 * time.Millisecond
			faults.Outages = append(
				faults.Outages,
				limiter.Outage{Start: start, Length: 5 * time.Millisecond, Stop: limiter.Forever},
			)
			if i%1000 == 0 {
				faults.Restarts = append(faults.Restarts, limiter.Restart{At: start})
			}
		}
		candidate, err := tally.Bind(recorded, "limits", growthLimits)
		if err != nil {
			b.Fatal(err)
		}
		for b.Loop() {
			if _, err := tally.Run(b.Context(), recorded, faults, []tally.Candidate{candidate}); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkManyMatches shares a trace out among streams, with ten namespaces for each stream.
func BenchmarkManyMatches(b *testing.B) {
	for name, stream := range map[string]func(i int) string{
		"exact":    func(i int) string { return fmt.Sprintf("match: {namespace: n%06d}", i) },
		"wildcard": func(i int) string { return fmt.Sprintf(`match: {namespace: "*n%05d*"}`, i) },
		"by time":  func(i int) string { return fmt.Sprintf(`match: {namespace: "*"}, stop: %dms`, 100*(i+1)) },
	} {
		b.Run(name, func(b *testing.B) {
			forEachSize(b, []int{200, 2_000}, func(b *testing.B, size int) {
				options := traffic.Options{Recorded: oneEventEach(10 * size), Reads: func(string) bool { return true }}
				scenario := scenarioOfStreams(b, size, stream)
				for b.Loop() {
					if _, err := traffic.New(scenario, options); err != nil {
						b.Fatal(err)
					}
				}
			})
		})
	}
}

func scenarioOfStreams(b *testing.B, count int, stream func(i int) string) *scenarios.Scenario {
	text := []byte("apiVersion: ratelab/v1\nkind: Scenario\ntrace: {files: [unread.csv]}\nstreams:\n")
	for i := range count {
		text = fmt.Appendf(text, "- {name: s%d, %s}\n", i, stream(i))
	}
	source, err := scenarios.Parse("growth.yaml", text)
	if err != nil {
		b.Fatal(err)
	}
	scenario, err := source.Resolve(nil)
	if err != nil {
		b.Fatal(err)
	}
	return scenario
}
