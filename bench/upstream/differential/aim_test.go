package differential

import (
	"math"
	"math/rand/v2"
	"time"

	"golang.org/x/time/rate"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
)

// Offsets from an instant at which a verdict turns: right beside it, and at the edges of ratelab's margins.
var (
	nearby  = []time.Duration{-1, 0, 1}
	margins = []time.Duration{-1001, -1000, -999, -3, -2, -1, 0, 1, 2, 3, 999, 1000, 1001}
)

// An aim follows one limit's buckets, evictions and restarts aside, so that
// events can land on the instants at which they gain a token or fill. Chance
// alone would almost never hit those.
type aim struct {
	random  *rand.Rand
	limit   eventlimit.Limit
	keyOf   []int32
	buckets map[[2]int32]*rate.Limiter // by replica and key
	now     time.Duration
}

var origin = time.Unix(0, 0)

// A pace returns how long after the last event the next one comes to a bucket.
type pace func(bucket *rate.Limiter) time.Duration

// aimedEvents strings together spells, each with one pace and one set of senders.
func aimedEvents(random *rand.Rand, t *trial, count int) []limiter.Event {
	limit := oneOf(random, t.limits...)
	a := &aim{
		random: random, limit: limit, keyOf: limit.Type.Keys(t.traffic.Senders).Of,
		buckets: map[[2]int32]*rate.Limiter{},
	}
	events := make([]limiter.Event, 0, count)
	for len(events) < count {
		next, length := a.spell(count)
		first, spread := random.IntN(len(t.senders)), oneOf(random, 1, 1, 2, 4, len(t.senders))
		replicas := oneOf(random, 1, t.traffic.Replicas)
		for range min(length, count-len(events)) {
			event := limiter.Event{
				Sender:  int32((first + random.IntN(spread)) % len(t.senders)),
				Replica: uint8((first + random.IntN(replicas)) % t.traffic.Replicas),
			}
			bucket := a.bucket(event)
			a.now = min(a.now+max(0, next(bucket)), sim.MaxDuration)
			event.At = a.now
			if t.senders[event.Sender][limiter.APIAttribute] == limiter.ExemptAPI {
				event.Observed = limiter.Exempt
			} else {
				bucket.AllowN(origin.Add(a.now), 1)
			}
			events = append(events, event)
		}
	}
	return events
}

func (a *aim) bucket(event limiter.Event) *rate.Limiter {
	id := [2]int32{int32(event.Replica), a.keyOf[event.Sender]}
	if a.buckets[id] == nil {
		a.buckets[id] = rate.NewLimiter(rate.Limit(a.limit.Rate()), int(a.limit.Burst))
	}
	return a.buckets[id]
}

// spell picks a pace, and how many events keep to it.
func (a *aim) spell(most int) (next pace, length int) {
	random, burst, perToken := a.random, float64(a.limit.Burst), 1e9/a.limit.Rate()
	length = int(anySize(random, oneOf(random, 8, 8, 8, 8, 100, 100, float64(most)/2)))
	every := func(gap time.Duration) pace { return func(*rate.Limiter) time.Duration { return gap } }
	whenHolding := func(tokens float64) pace {
		offsets := oneOf(random, nearby, nearby, margins, []time.Duration{oneOf(random, nearby...)},
			[]time.Duration{time.Duration(random.IntN(2400) - 1200), 0})
		return func(bucket *rate.Limiter) time.Duration {
			missing := min(tokens, burst) - bucket.TokensAt(origin.Add(a.now))
			return time.Duration(missing*perToken) + oneOf(random, offsets...)
		}
	}
	switch random.IntN(12) {
	case 0: // ties
		return every(0), length
	case 1, 2: // ties that about drain a full bucket
		return every(0), min(int(a.limit.Burst), most/4) + random.IntN(4) - 1
	case 3, 4: // saturation: each token is taken as it comes
		return whenHolding(1), length
	case 5:
		return whenHolding(float64(2 + random.IntN(6))), length
	case 6, 7:
		return whenHolding(burst), oneOf(random, 1, 1, length)
	case 8: // the refill rate itself, so that rounding adds up
		return every(time.Duration(perToken) + oneOf(random, nearby...)), length
	case 9:
		return func(*rate.Limiter) time.Duration { return time.Duration(random.IntN(3)) }, length
	case 10:
		mean := perToken * math.Pow(2, 5*random.Float64()-3)
		return func(*rate.Limiter) time.Duration { return time.Duration(mean * random.ExpFloat64()) }, length
	default: // idle, for up to a year
		return every(time.Duration(anySize(random, float64(sim.MaxDuration/10)))), 1
	}
}
