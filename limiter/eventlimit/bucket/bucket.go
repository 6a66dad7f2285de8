package eventlimit

import (
	"time"

	"golang.org/x/time/rate"

	"github.com/ratelab/ratelab/limiter"
)

// Times are offsets from a fixed instant. One with a monotonic reading makes
// time.Time's arithmetic cheapest; its value affects no verdict.
var epoch = time.Now()

// Shortcuts apply only outside these margins; every closer call goes to
// x/time/rate, whose rounding is upstream's.
const (
	dryMargin          = time.Microsecond
	fullMarginPerToken = 2 * time.Nanosecond
)

// shape is what all the buckets of one limit share. A bucket's debt is the time that it needs to fill.
type shape struct {
	limit    rate.Limit
	burst    int
	perToken float64       // nanoseconds to refill one token
	slack    time.Duration // rounds a debt up past any doubt
	cost     time.Duration // the debt of one token, so rounded
	ample    time.Duration // with no more debt than this, a token is certainly there
	dry      time.Duration // with more than this, there certainly is none
}

func newShape(l Limit) *shape {
	s := &shape{limit: rate.Limit(l.Rate()), burst: int(l.Burst), perToken: 1e9 / l.Rate()}
	// The limiter's float64 count of tokens is coarser the larger the burst.
	s.slack = time.Duration(s.perToken*float64(l.Burst)*0x1p-50) + fullMarginPerToken
	s.cost = time.Duration(s.perToken) + s.slack
	lastToken := time.Duration(float64(l.Burst-1) * s.perToken)
	s.ample = max(0, lastToken-s.slack-dryMargin)
	s.dry = lastToken + 2*(maxDeferred+2)*s.slack + dryMargin // each deferred event has rounded the debt up
	return s
}

// maxDeferred is how many admitted events a bucket may hold back from its
// limiter. It makes a bucket three cache lines long.
const maxDeferred = 20

// told marks, in bucket.state, that the limiter has heard of some spending since the bucket was last full.
const told = 1 << 8

// A bucket is a rate.Limiter that is asked only when the answer is in doubt.
// The zero bucket is full.
//
// A full bucket has no memory, so whatever was spent before it last filled
// need never reach the limiter. Spending is therefore deferred while a token is
// certainly there, and dropped if the bucket fills before anyone needs its state.
type bucket struct {
	fullAt   time.Duration // from this on it is certainly full
	state    int64         // how many of deferred are in use, plus told
	limiter  *rate.Limiter
	deferred [maxDeferred + 1]time.Duration // the last is written but never used
}

// A turn sends an event to a bucket: twice the bucket's index, plus 1 if the
// bucket has just passed to a new key and so starts full.
type turn int32

// noTurn is for an event that does not reach the limiter.
const noTurn turn = -1

// spend takes a token for each of up to 64 events, and returns a bit for each that found none.
//
// Whether a bucket is full, ample or dry is as good as random, so the loop uses
// masks (all ones for true) where branches would be mispredicted.
func (s *shape) spend(buckets []bucket, events []limiter.Event, turns []turn) (refused uint64) {
	turns = turns[:len(events)]
	for i, t := range turns {
		if t == noTurn {
			continue
		}
		b, at := &buckets[t>>1], events[i].At
		debt := b.fullAt&(time.Duration(t&1)-1) - at
		partial := -debt >> 63
		debt &= partial
		state := b.state & int64(partial)
		pending := time.Duration(uint8(state))
		dry := (s.dry - debt) >> 63
		if doubt := (s.ample - debt) | (maxDeferred - 1 - pending); doubt&^dry < 0 {
			if !b.ask(s, at) {
				refused |= 1 << (i & 63)
			}
			continue
		}
		b.deferred[pending] = at
		b.state = state + 1 + int64(dry)
		b.fullAt = at + debt + s.cost&^dry
		refused |= uint64(dry&1) << (i & 63)
	}
	return refused
}

// ask puts an event to the limiter, and takes the debt afresh from it.
func (b *bucket) ask(s *shape, at time.Duration) bool {
	now := epoch.Add(at)
	allowed := b.settled(s).AllowN(now, 1)
	b.fullAt = at + time.Duration((float64(s.burst)-b.limiter.TokensAt(now))*s.perToken) + s.slack
	return allowed
}

// settled returns the limiter, once it has heard of the deferred events.
func (b *bucket) settled(s *shape) *rate.Limiter {
	if b.limiter == nil {
		b.limiter = new(rate.Limiter)
	}
	if b.state&told == 0 {
		*b.limiter = *rate.NewLimiter(s.limit, s.burst) // in place, so as not to allocate
	}
	for _, at := range b.deferred[:uint8(b.state)] {
		b.limiter.AllowN(epoch.Add(at), 1)
	}
	b.state = told
	return b.limiter
}

// tokens returns how many tokens the bucket holds.
func (b *bucket) tokens(s *shape, at time.Duration) float64 {
	if at >= b.fullAt {
		return float64(s.burst)
	}
	return b.settled(s).TokensAt(epoch.Add(at))
}
