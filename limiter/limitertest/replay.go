package limitertest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/bitset"
	"github.com/ratelab/ratelab/limiter"
)

const (
	replicas   = 2
	eventCount = 3000
	maxLatency = 50 * time.Millisecond
)

// newTraffic has ties, pauses, exempt events and responses with no usage. It is the same on every call.
func newTraffic(senders int) []limiter.Event {
	random := rand.New(rand.NewPCG(1, 2))
	events := make([]limiter.Event, eventCount)
	var at time.Duration
	for i := range events {
		switch {
		case i%700 == 699:
			at += time.Second
		case random.IntN(4) > 0:
			at += time.Duration(random.Int64N(int64(4 * time.Millisecond)))
		}
		events[i] = limiter.Event{
			At: at, Latency: time.Duration(random.Int64N(int64(maxLatency))), Tokens: random.Int32N(52) - 1,
			Sender: int32(random.IntN(senders)), Replica: uint8(random.IntN(replicas)),
		}
		if random.IntN(8) == 0 {
			events[i].Observed = limiter.Admitted + limiter.Verdict(random.IntN(4))
		}
	}
	return events
}

// A decision is an event, and the numbers of the limits that rejected it.
type decision struct {
	limiter.Event
	rejectedBy []int
}

// A replay is a new group under test.
type replay struct {
	limiter.Group
	limits []limiter.Limit
}

func start(spec limiter.GroupSpec) replay { return replay{spec.New(replicas), spec.Limits} }

// decide passes the events as one batch.
func (r replay) decide(events []limiter.Event) []decision {
	return r.decideInParts(events, func() int { return len(events) })
}

// decideInParts passes one batch in several calls, as the engine does when a fault cuts it.
func (r replay) decideInParts(events []limiter.Event, nextSize func() int) []decision {
	rejected := make([]bitset.Bits, len(r.limits))
	for limit := range rejected {
		rejected[limit] = bitset.New(len(events))
	}
	for first := 0; first < len(events); {
		end := min(len(events), first+nextSize())
		r.Decide(events[:end], first, rejected)
		first = end
	}
	decisions := make([]decision, len(events))
	for i, event := range events {
		decisions[i].Event = event
		for limit := range rejected {
			if rejected[limit].Has(i) {
				decisions[i].rejectedBy = append(decisions[i].rejectedBy, limit)
			}
		}
	}
	return decisions
}

// remaining lists what each key of a limit may still spend.
func (r replay) remaining(at time.Duration, limit, replica int) []float64 {
	left := make([]float64, len(r.limits[limit].Keys.Names))
	for key := range left {
		left[key] = r.Remaining(at, limit, replica, int32(key))
	}
	return left
}

// isUnspent reports whether every key of a limit has its whole capacity.
func (r replay) isUnspent(at time.Duration, limit, replica int) bool {
	isSpent := func(left float64) bool { return left != r.limits[limit].Capacity }
	return !slices.ContainsFunc(r.remaining(at, limit, replica), isSpent)
}

func (r replay) enforceAll(on bool) {
	for limit := range r.limits {
		r.Enforce(limit, on)
	}
}

// compare names the first event on which two replays differ.
func compare(what string, got, want []decision) error {
	for i := range want {
		if !slices.Equal(got[i].rejectedBy, want[i].rejectedBy) {
			return fmt.Errorf("%s, sender %d's event at %s on replica %d is rejected by the limits %v, not %v",
				what, want[i].Sender, want[i].At, want[i].Replica, got[i].rejectedBy, want[i].rejectedBy)
		}
	}
	return nil
}

func anyRejected(decisions []decision, limit int) bool {
	return slices.ContainsFunc(decisions, func(d decision) bool { return slices.Contains(d.rejectedBy, limit) })
}

func onReplica(decisions []decision, replica uint8) []decision {
	return slices.DeleteFunc(slices.Clone(decisions), func(d decision) bool { return d.Replica != replica })
}

// halves cuts the traffic in two. Every response of the first half ends before
// the returned time, at which the second half starts.
func halves(events []limiter.Event) (first, second []limiter.Event, at time.Duration) {
	middle := len(events) / 2
	second = slices.Clone(events[middle:])
	for i := range second {
		second[i].At += maxLatency
	}
	return events[:middle], second, second[0].At
}
