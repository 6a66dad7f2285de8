package traffic

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ratelab/ratelab/internal/secret"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/scenarios"
	"github.com/ratelab/ratelab/sim"
)

const keyHeader = "request.headers.x-api-key"

func apiKey(i int) string { return fmt.Sprintf("sk-live-Zq8vT3xKp9%04dWm2", i) }

// recordedTraffic has three events from each sender. Some senders have no user, and some a key's pseudonym.
func recordedTraffic(senders int) *sim.Traffic {
	namespaces, users, keys := limiter.Column{}, limiter.Column{}, limiter.Column{Field: secret.FieldOf(keyHeader)}
	add := func(c *limiter.Column, value string) {
		c.IDs, c.Values = append(c.IDs, int32(len(c.Values))), append(c.Values, value)
	}
	for i := range senders {
		add(&namespaces, fmt.Sprintf("team-%d-prod", i))
		add(&users, fmt.Sprint("u", i%30))
		add(&keys, []string{apiKey(i), secret.Pseudonym(apiKey(i))}[i%2])
		if i%50 == 0 {
			users.IDs[i] = limiter.Unset
		}
	}
	events := make([]limiter.Event, 3*senders)
	for i := range events {
		events[i] = limiter.Event{At: time.Duration(i), Sender: int32(i % senders), Stream: uint16(i / 7 % 2)}
	}
	columns := map[string]limiter.Column{"namespace": namespaces, "user": users, keyHeader: keys}
	return &sim.Traffic{
		Senders: &limiter.Senders{Count: senders, Columns: columns}, Streams: []string{"a", "b"},
		Replicas: 1, End: time.Duration(len(events)), Open: sim.Stored(events),
	}
}

func randomMatch(random *rand.Rand, senders int) Selector {
	i := random.IntN(senders)
	choices := []Selector{
		{"namespace": fmt.Sprintf("team-%d-prod", i)},
		{"Namespace": fmt.Sprintf("team-%d*", i)},
		{"namespace": fmt.Sprintf("*%d-prod", i)},
		{"namespace": fmt.Sprintf("team**%d*", i), "stream": "b"},
		{"namespace": "team-*", "user": fmt.Sprint("u", i%30)},
		{"user": ""},
		{"user": "*"},
		{"stream": "a"},
		{keyHeader: apiKey(i)},
		{keyHeader: secret.Pseudonym(apiKey(i))},
	}
	return choices[random.IntN(len(choices))]
}

func TestEachEventGoesToTheFirstStreamThatMatchesIt(t *testing.T) {
	const senders = 300
	recorded := recordedTraffic(senders)
	events := readAll(recorded, sim.BatchSize)
	for seed := range uint64(10) {
		// The wanted events come from trying every stream on every event that is still free.
		random, want := rand.New(rand.NewPCG(seed, 0)), slices.Clone(events)
		var streams []scenarios.Stream
		for len(streams) < 4*unindexedSelectors {
			s := scenarios.Stream{Name: fmt.Sprint("s", len(streams)), Match: randomMatch(random, senders)}
			s.Start, s.Noisy = time.Duration(random.IntN(len(events))), random.IntN(2) == 0
			s.Stop = s.Start + time.Duration(random.IntN(len(events)))
			if s.Match["user"] == "*" || s.Match["stream"] == "a" { // or it would leave the others nothing
				s.Stop = s.Start + 20
			}
			chosen, err := Selector(s.Match).bind(recorded)
			if err != nil {
				t.Fatal(err)
			}
			taken := false
			for i, event := range events {
				if want[i] == event && s.Start <= event.At && event.At < s.Stop && chosen.has(&event) {
					want[i].Stream, want[i].Noisy, taken = uint16(2+len(streams)), s.Noisy, true
				}
			}
			if taken {
				streams = append(streams, s)
			}
		}
		matched, err := matchEvents(recorded, streams)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if !slices.Equal(readAll(matched, 100), want) {
			t.Errorf("seed %d: some event is in the wrong stream", seed)
		}
		for attribute, want := range map[string]string{"namespace": "matches no recorded event",
			"zone": "no attribute"} {
			last := scenarios.Stream{Name: "last", Match: Selector{attribute: "none"}, Stop: limiter.Forever}
			_, err := matchEvents(recorded, append(slices.Clip(streams), last))
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("seed %d: got %v, want %q", seed, err, want)
			}
		}
	}
}
