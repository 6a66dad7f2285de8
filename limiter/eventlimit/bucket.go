package eventlimit

import (
	"math"
	"time"

	"golang.org/x/time/rate"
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

const never = time.Duration(math.MinInt64)

// shape is what all the buckets of one limit share.
type shape struct {
	limit    rate.Limit
	burst    int
	perToken float64       // nanoseconds to refill one token
	refill   time.Duration // the same, rounded up past any doubt
	ample    time.Duration // a bucket this near to full certainly holds a token; negative if none does
}

func newShape(l Limit) *shape {
	s := &shape{limit: rate.Limit(l.Rate()), burst: int(l.Burst), perToken: 1e9 / l.Rate()}
	s.refill = time.Duration(s.perToken) + fullMarginPerToken
	s.ample = time.Duration(float64(l.Burst-1)*s.perToken*(1-1e-9)) - dryMargin
	return s
}

// maxDeferred is how many admitted events a bucket may hold back from its limiter.
const maxDeferred = 4

// A bucket is a rate.Limiter that is asked only when the answer is in doubt.
// The zero bucket is full.
//
// A full bucket has no memory, so whatever was spent before it last filled
// need never reach the limiter. Spending is therefore deferred while a token is
// certainly there, and dropped if the bucket fills before anyone needs its state.
type bucket struct {
	dryUntil time.Duration // before this it certainly has no token
	fullAt   time.Duration // from this on it is certainly full
	pending  int32         // how many of deferred are in use
	current  bool          // limiter holds the state from before the deferred events; if not, that state is full
	deferred [maxDeferred]time.Duration
	limiter  rate.Limiter
}

// refill makes the bucket full, as a new one is.
func (b *bucket) refill() { b.dryUntil, b.fullAt = never, never }

// take spends a token if there is one.
func (b *bucket) take(s *shape, at time.Duration) bool {
	if at >= b.fullAt {
		b.fullAt, b.deferred[0], b.pending, b.current = at+s.refill, at, 1, false
		return true
	}
	return at >= b.dryUntil && b.takeFromPartial(s, at)
}

func (b *bucket) takeFromPartial(s *shape, at time.Duration) bool {
	if b.fullAt-at <= s.ample && b.pending < maxDeferred {
		b.deferred[b.pending] = at
		b.pending++
		b.fullAt += s.refill
		return true
	}
	b.settle(s)
	now := epoch.Add(at)
	if b.limiter.AllowN(now, 1) {
		b.fullAt += s.refill
		return true
	}
	tokens := b.limiter.TokensAt(now)
	b.dryUntil = at + time.Duration((1-tokens)*s.perToken) - dryMargin
	return false
}

// settle tells the limiter of the deferred events.
func (b *bucket) settle(s *shape) {
	if !b.current {
		b.limiter, b.current = *rate.NewLimiter(s.limit, s.burst), true //nolint:govet // a new limiter's lock is free, and the copy avoids an allocation
	}
	for _, at := range b.deferred[:b.pending] {
		b.limiter.AllowN(epoch.Add(at), 1)
	}
	b.pending = 0
}

// tokens returns how many tokens the bucket holds.
func (b *bucket) tokens(s *shape, at time.Duration) float64 {
	if at >= b.fullAt {
		return float64(s.burst)
	}
	b.settle(s)
	return b.limiter.TokensAt(epoch.Add(at))
}
