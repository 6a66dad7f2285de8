package store

import (
	"cmp"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

func randomEvent(r *rand.Rand, hasUsage bool) limiter.Event {
	event := limiter.Event{
		At: time.Duration(r.Int64N(2000)-1000) << 50, Tokens: limiter.NoTokens,
		Sender: r.Int32N(sim.MaxSenders), Stream: uint16(r.IntN(sim.MaxStreams + 1)), RejectedBy: uint16(r.Uint32()),
		Replica: uint8(r.IntN(sim.MaxReplicas)), Observed: limiter.Verdict(r.IntN(8)), Noisy: r.IntN(2) == 0,
	}
	if hasUsage {
		event.Latency, event.Tokens = time.Duration(r.Int64N(int64(sim.MaxDuration))), r.Int32()
	}
	return event
}

func reversed[T int32 | uint16 | uint8](count int) []T {
	numbers := make([]T, count)
	for i := range numbers {
		numbers[i] = T(count - 1 - i)
	}
	return numbers
}

func TestEventsComeBackWholeAndSorted(t *testing.T) {
	if fields := reflect.TypeFor[limiter.Event]().NumField(); fields != 9 {
		t.Fatalf("an Event now has %d fields: store the new one, and add it to randomEvent", fields)
	}
	const count = 20_000
	renumbering := &Renumbering{
		Senders: reversed[int32](sim.MaxSenders), Streams: reversed[uint16](sim.MaxStreams + 1),
		Replicas: reversed[uint8](sim.MaxReplicas), Origin: -time.Hour,
	}
	for _, firstWithUsage := range []int{0, 9000, count} {
		random := rand.New(rand.NewPCG(1, 2))
		want := make([]limiter.Event, count)
		for i := range want {
			want[i] = randomEvent(random, i >= firstWithUsage)
		}
		var events Events
		for batch := range slices.Chunk(want, 777) {
			events.Add(batch...)
		}
		events.Sort()
		slices.SortStableFunc(want, func(a, b limiter.Event) int { return cmp.Compare(a.At, b.At) })
		events.Renumber(renumbering)
		for i := range want {
			event := &want[i]
			event.At -= renumbering.Origin
			event.Sender, event.Stream = renumbering.Senders[event.Sender], renumbering.Streams[event.Stream]
			event.Replica = renumbering.Replicas[event.Replica]
		}

		var got []limiter.Event
		read, buffer := events.Open(), make([]limiter.Event, 5000)
		for n := read(buffer); n > 0; n = read(buffer) {
			got = append(got, buffer[:n]...)
		}
		if !slices.Equal(got, want) {
			t.Errorf("with usage from event %d on, the events differ", firstWithUsage)
		}
	}
}
