package differential

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
)

// A trial is one random config with traffic made to trouble it.
type trial struct {
	limits   []eventlimit.Limit
	senders  []map[string]string
	events   []limiter.Event
	restarts []limiter.Restart
	traffic  *sim.Traffic
}

func newTrial(seed uint64) *trial {
	random := rand.New(rand.NewPCG(seed, 0))
	t := &trial{}
	for range oneOf(random, 1, 1, 2, 3, 4, 6) {
		t.limits = append(t.limits, randomLimit(random))
	}
	events, senders := 5000, oneOf(random, 1, 2, 3, 5, 8, 20, 100)
	if seed%50 == 0 { // enough to fill a default cache, drain a large burst and cross batches
		events, senders = 100_000, oneOf(random, 1, 3, 3*eventlimit.DefaultCacheSize)
	}
	for range senders {
		t.senders = append(t.senders, randomSender(random, senders))
	}
	t.traffic = &sim.Traffic{Senders: columns(t.senders), Replicas: oneOf(random, 1, 1, 1, 2, 3)}
	t.events = aimedEvents(random, t, events)
	t.traffic.End, t.traffic.Open = t.events[events-1].At, sim.Stored(t.events)
	for range oneOf(random, 0, 0, 1, 4) {
		at := oneOf(random, t.events...).At + oneOf(random, nearby...)
		t.restarts = append(t.restarts, limiter.Restart{At: max(0, at), Replica: random.IntN(t.traffic.Replicas)})
	}
	return t
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// anySize returns a positive number that is as likely to have few digits as many.
func anySize(random *rand.Rand, most float64) int64 { return int64(math.Pow(most, random.Float64())) }

func randomLimit(random *rand.Rand) eventlimit.Limit {
	return eventlimit.Limit{
		Type: oneOf(random, eventlimit.Types...),
		QPS: oneOf(random,
			oneOf[int32](random, 1, 2, 10, 50, 5000, 1e6, 1e9), // a token takes whole nanoseconds
			oneOf[int32](random, 3, 7, 11, 60, 999, 4999),      // or does not
			int32(anySize(random, math.MaxInt32)),
			1<<24+int32(anySize(random, 1<<26))|1, // float32 rounds it
			oneOf[int32](random, 5e8+1, 1e9-1, 1e9+65, 2e9, math.MaxInt32),
		),
		Burst: oneOf(random,
			1, 1+random.Int32N(3), 1+random.Int32N(12), 1+random.Int32N(45), int32(anySize(random, 2000)),
			oneOf[int32](random, 25, 100, 20_000, 1<<24+1, math.MaxInt32),
		),
		CacheSize: oneOf[int32](random, 0, 0, 1, 2, 3, 7, 50, math.MaxInt32),
	}
}

// randomSender draws from so few values that keys are shared, and that
// different attributes often join into the same key.
func randomSender(random *rand.Rand, senders int) map[string]string {
	attributes := map[string]string{}
	for _, name := range eventlimit.SourceAndObject.Attributes() {
		if random.IntN(3) == 0 {
			attributes[name] = oneOf(random, "", "a", "a", "b", "ab")
		}
	}
	for _, name := range []string{"namespace", "user"} {
		if random.IntN(8) > 0 {
			attributes[name] = oneOf(random, "", "a", "A", fmt.Sprint(random.IntN(senders)),
				fmt.Sprint(random.IntN(senders)), fmt.Sprint(random.IntN(senders)))
		}
	}
	if senders > 1 && random.IntN(30) == 0 {
		attributes[limiter.APIAttribute] = limiter.ExemptAPI
	}
	return attributes
}

func columns(senders []map[string]string) *limiter.Senders {
	table := &limiter.Senders{Count: len(senders), Columns: map[string]limiter.Column{}}
	for _, name := range eventlimit.Attributes {
		var column limiter.Column
		for _, attributes := range senders {
			id := int32(limiter.Unset)
			if value, set := attributes[name]; set {
				id, column.Values = int32(len(column.Values)), append(column.Values, value)
			}
			column.IDs = append(column.IDs, id)
		}
		table.Columns[name] = column
	}
	return table
}
