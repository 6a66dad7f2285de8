package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/apf/config"
	"github.com/ratelab/ratelab/limiter/apf/engine"
	"github.com/ratelab/ratelab/limiter/apf/work"
)

const ms = time.Millisecond

// fixed returns a config of one level that neither lends nor borrows.
func fixed(seats, queues, length int) *config.Config {
	return &config.Config{Levels: []config.Level{
		{Nominal: seats, Least: seats, Most: seats, Queues: queues, HandSize: 1, QueueLength: length},
	}}
}

func class(flow uint64, seats int) engine.Class {
	return engine.Class{Flow: flow, Work: work.Estimate{Seats: seats}, WaitLimit: 15 * time.Second}
}

func stock(t testing.TB) (c *config.Config, low engine.Class) {
	c, err := config.New(nil, config.DefaultSeats)
	if err != nil {
		t.Fatal(err)
	}
	low = class(0, 1)
	low.Level, _ = c.Level("workload-low")
	return c, low
}

// run drives the engine as a loop of clients does, and returns the decisions by request.
func run(e *engine.Engine, events []limiter.Event) []engine.Decision {
	var all []engine.Decision
	for i := range events {
		e.Arrive(int32(i), &events[i])
		all = append(all, e.Decisions()...)
	}
	for e.Next() != limiter.Forever {
		e.Advance(e.Next())
		all = append(all, e.Decisions()...)
	}
	slices.SortFunc(all, func(a, b engine.Decision) int { return int(a.ID - b.ID) })
	return all
}

func TestDecisions(t *testing.T) {
	impatient, lingering := class(0, 1), class(0, 1)
	impatient.WaitLimit = 50 * ms
	lingering.Work.FinalSeats, lingering.Work.Linger = 4, 5*ms
	classes := []engine.Class{class(0, 1), class(1, 1), class(0, 2), impatient, lingering, {Level: engine.Bypass}}
	const a, b, wide, hasty, write, stream = 0, 1, 2, 3, 4, 5

	// Requests arrive 1 ms apart from time 0, and execute for 100 ms.
	for _, test := range []struct {
		name    string
		config  *config.Config
		senders []int32
		want    string
	}{
		{"no queues", fixed(2, 0, 0), []int32{a, a, a, stream}, "0s 1ms concurrency-limit@2ms 3ms"},
		{"no queues and no seats serves one", fixed(0, 0, 0), []int32{a, a}, "0s concurrency-limit@1ms"},
		{"queues and no seats serves none", fixed(0, 1, 1), []int32{a, a}, "time-out@15s queue-full@1ms"},
		{"a full queue", fixed(1, 2, 1), []int32{a, a, a, b}, "0s 200ms queue-full@2ms 100ms"},
		{"a quiet flow passes a busy one", fixed(1, 2, 9), []int32{a, a, a, b}, "0s 200ms 300ms 100ms"},
		{"a wait runs out mid-queue", fixed(1, 1, 9), []int32{a, a, hasty, a}, "0s 100ms time-out@52ms 200ms"},
		{"a spare seat lifts the length limit", fixed(3, 1, 1), []int32{wide, wide, wide, a}, "0s 100ms 200ms 200ms"},
		{"too wide runs alone", fixed(1, 1, 9), []int32{a, wide, a}, "0s 100ms 200ms"},
		{"a write lingers", fixed(4, 1, 9), []int32{write, a}, "0s 105ms"},
		{"a narrowed write lingers longer", fixed(2, 1, 9), []int32{write, a}, "0s 110ms"},
	} {
		var events []limiter.Event
		for i, sender := range test.senders {
			events = append(events, limiter.Event{At: time.Duration(i) * ms, Latency: 100 * ms, Sender: sender})
		}
		var got []string
		for _, d := range run(engine.New(test.config, classes, engine.Options{}), events) {
			got = append(got, strings.TrimPrefix(fmt.Sprint(d.Reason, "@", d.At), "served@"))
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %s, want %s", test.name, got, test.want)
		}
	}
}

func TestReplicasShareNothing(t *testing.T) {
	e := engine.New(fixed(1, 0, 0), []engine.Class{class(0, 1)}, engine.Options{Replicas: 2})
	got := run(e, []limiter.Event{{Latency: ms}, {Latency: ms, Replica: 1}, {Latency: ms, Replica: 1}})
	if got[0].Reason != engine.Served || got[1].Reason != engine.Served || got[2].Reason != engine.ConcurrencyLimit {
		t.Errorf("got %+v", got)
	}
}

func TestRetryAfter(t *testing.T) {
	events := []limiter.Event{{Latency: time.Hour}}
	for at := time.Duration(0); at < time.Minute; at += 100 * ms {
		events = append(events, limiter.Event{At: at})
	}
	events = append(events, limiter.Event{At: 30 * time.Minute})
	var got []time.Duration
	for _, d := range run(engine.New(fixed(1, 0, 0), []engine.Class{class(0, 1)}, engine.Options{}), events) {
		got = append(got, d.RetryAfter/time.Second)
	}
	if want := []time.Duration{0, 1, 2, 4, 8, 16, 32, 31}; !slices.Equal(slices.Compact(got), want) {
		t.Errorf("got %d, want %d", slices.Compact(got), want)
	}
}

func TestBorrowing(t *testing.T) {
	c, low := stock(t)
	e := engine.New(c, []engine.Class{low}, engine.Options{Uptime: 27 * time.Second})
	e.Advance(ms)
	idle := map[string]float64{ // as on a real server
		"workload-low": 56, "workload-high": 114, "node-high": 170, "system": 117, "global-default": 56,
		"leader-election": 58, "catch-all": 30,
	}
	for _, s := range e.Stats() {
		if got := s.Timeline[0].Limit; got != idle[s.Level.Name] {
			t.Errorf("idle, %s has %v seats", s.Level.Name, got)
		}
	}
	dispatched := map[time.Duration]int{}
	for _, d := range run(e, slices.Repeat([]limiter.Event{{At: ms, Latency: time.Minute}}, 200)) {
		dispatched[d.At]++
	}
	if dispatched[ms] != 56 || dispatched[3*time.Second] != 144 {
		t.Errorf("a burst should wait for the next round of lending, but was dispatched at %v", dispatched)
	}
}

func TestUptimeCountsAsIdleTime(t *testing.T) {
	c, low := stock(t)
	limit := func(uptime, start time.Duration) float64 {
		e := engine.New(c, []engine.Class{low}, engine.Options{Uptime: uptime})
		for range 300 {
			e.Arrive(0, &limiter.Event{At: start, Latency: time.Minute})
		}
		e.Advance(start + 2*time.Second)
		timeline := e.Stats()[low.Level].Timeline
		return timeline[len(timeline)-1].Limit
	}
	if before, within := limit(9900*ms, 0), limit(0, 9900*ms); before != within {
		t.Errorf("the limit is %v after idling before time 0, but %v after idling since", before, within)
	}
}

// traffic returns Poisson arrivals that want the given number of seats on average.
func traffic(t testing.TB, requests int, seats float64) (*engine.Engine, []limiter.Event) {
	c, low := stock(t)
	random := rand.New(rand.NewPCG(1, 2))
	classes := make([]engine.Class, 20)
	for i := range classes {
		classes[i] = low
		classes[i].Flow = random.Uint64()
	}
	events := make([]limiter.Event, requests)
	var now time.Duration
	for i := range events {
		now += time.Duration(random.ExpFloat64() * float64(ms))
		latency := time.Duration(random.ExpFloat64() * seats * float64(ms))
		events[i] = limiter.Event{At: now, Latency: latency, Sender: random.Int32N(20)}
	}
	return engine.New(c, classes, engine.Options{}), events
}

func TestStatsAddUp(t *testing.T) {
	e, events := traffic(t, 100_000, 900)
	decisions := run(e, events)
	var demanded, held, waited float64
	var waits []time.Duration
	var rejected [engine.TimeOut + 1]int64
	for i, d := range decisions {
		demanded += events[i].Latency.Seconds()
		waited += d.Wait.Seconds()
		if d.Reason != engine.Served {
			rejected[d.Reason]++
			continue
		}
		held += events[i].Latency.Seconds()
		waits = append(waits, d.Wait)
	}
	slices.Sort(waits)
	s := e.Stats()[decisions[0].Level]
	if s.Requests != int64(len(events)) || s.Rejected != rejected || rejected[engine.QueueFull] == 0 ||
		s.Waits.Count != int64(len(waits)) || s.Waits.Longest != waits[len(waits)-1] {
		t.Errorf("got %d requests, %v rejected and %d waits; want %v rejected",
			s.Requests, s.Rejected, s.Waits.Count, rejected)
	}
	near := func(what string, got, want, tolerance float64) {
		if math.Abs(got-want) > want*tolerance {
			t.Errorf("%s: got %v, want %v", what, got, want)
		}
	}
	near("demanded", s.SeatSecondsDemanded, demanded, 1e-9)
	near("held", s.SeatSecondsHeld, held, 1e-9)
	for _, q := range []float64{0.0001, 0.05, 0.5, 0.99} {
		near(fmt.Sprint("quantile ", q), s.Waits.Quantile(q).Seconds(),
			waits[int(math.Ceil(q*float64(len(waits))))-1].Seconds(), 0.02)
	}
	var area float64
	var end time.Duration
	for _, sample := range s.Timeline {
		if sample.Start != end || float64(sample.PeakDemand) < sample.Demand {
			t.Fatalf("after %v: %+v", end, sample)
		}
		area, end = area+sample.Demand*(sample.End-sample.Start).Seconds(), sample.End
	}
	near("demand over time", area, held+waited, 1e-9)
}

func TestYearsOfSilence(t *testing.T) {
	c, low := stock(t)
	e := engine.New(c, []engine.Class{low}, engine.Options{})
	const later = 50*365*24*time.Hour + time.Second
	burst := func(at time.Duration) []limiter.Event {
		return slices.Repeat([]limiter.Event{{At: at, Latency: 12 * time.Second}}, 200)
	}
	got := run(e, slices.Concat(burst(time.Second), burst(later)))
	if got[199].Wait != 9*time.Second || got[399].Wait != 9*time.Second {
		t.Errorf("both bursts should wait for a round of lending: %+v, %+v", got[199], got[399])
	}
	run(e, []limiter.Event{{At: later, Latency: later}})
	if n := len(e.Stats()[0].Timeline); n > 1024 {
		t.Errorf("the timeline has %d samples", n)
	}
}

func TestNoAllocationForEachRequest(t *testing.T) {
	e, events := traffic(t, 200_000, 900)
	// The first half, which is not measured, grows the lists to the size of what is in flight.
	allocations := testing.AllocsPerRun(1, func() {
		for i := range events[:100_000] {
			e.Arrive(int32(i), &events[i])
			e.Decisions()
		}
		events = events[100_000:]
	})
	if allocations > 10 {
		t.Errorf("%v allocations for 100,000 requests", allocations)
	}
}

func BenchmarkEngine(b *testing.B) {
	for _, seats := range []float64{20, 900} {
		b.Run(fmt.Sprint("demand=", seats), func(b *testing.B) {
			e, events := traffic(b, 1<<16, seats)
			var lap time.Duration
			for i := 0; b.Loop(); i++ {
				event := events[i%len(events)]
				event.At += lap
				if (i+1)%len(events) == 0 {
					lap = event.At
				}
				e.Arrive(int32(i), &event)
				e.Decisions()
			}
		})
	}
}
