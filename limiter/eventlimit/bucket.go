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
	atLeast  time.Duration // the same, rounded down past any doubt
	atMost   time.Duration // and rounded up
	ample    time.Duration // a bucket this near to full certainly holds a token
}

func newShape(l Limit) *shape {
	perToken := 1e9 / l.Rate()
	// The limiter's float64 count of tokens is coarser the larger the burst.
	rounding := perToken * float64(l.Burst) * 0x1p-50
	return &shape{
		limit: rate.Limit(l.Rate()), burst: int(l.Burst), perToken: perToken,
		atLeast: time.Duration(perToken - rounding),
		atMost:  time.Duration(perToken+rounding) + fullMarginPerToken,
		ample:   time.Duration(float64(l.Burst-1)*(perToken-rounding)) - dryMargin,
	}
}

// maxDeferred is how many admitted events a bucket may hold back from its limiter.
const maxDeferred = 5

// A bucket is a rate.Limiter that is asked only when the answer is in doubt.
// The zero bucket is full.
//
// A full bucket has no memory, so whatever was spent before it last filled
// need never reach the limiter. Spending is therefore deferred while a token is
// certainly there, and dropped if the bucket fills before anyone needs its state.
type bucket struct {
	fullAt   time.Duration // from this on it is certainly full
	dryUntil time.Duration // before this it certainly has no token
	pending  int32         // how many of deferred are in use
	started  bool          // limiter is this bucket's own
	deferred [maxDeferred]time.Duration
	limiter  *rate.Limiter
}

// renew makes the bucket as good as a new one.
func (b *bucket) renew() { b.fullAt, b.started = 0, false }

// take spends a token if there is one.
func (b *bucket) take(s *shape, at time.Duration) bool {
	return b.takeFromFull(s, at) || at >= b.dryUntil && b.takeFromPartial(s, at)
}

func (b *bucket) takeFromFull(s *shape, at time.Duration) bool {
	if at < b.fullAt {
		return false
	}
	b.fullAt, b.dryUntil, b.deferred[0], b.pending = at+s.atMost, never, at, 1
	return true
}

func (b *bucket) takeFromPartial(s *shape, at time.Duration) bool {
	if b.fullAt-at <= s.ample && b.pending < maxDeferred {
		b.deferred[b.pending] = at
		b.pending++
	} else if b.settle(s); !b.limiter.AllowN(epoch.Add(at), 1) {
		missing := 1 - b.limiter.TokensAt(epoch.Add(at))
		b.dryUntil = at + time.Duration(missing*s.perToken) - dryMargin
		return false
	}
	b.fullAt += s.atMost
	b.dryUntil += s.atLeast
	return true
}

// settle tells the limiter of the deferred events.
func (b *bucket) settle(s *shape) {
	if !b.started {
		if b.limiter == nil {
			b.limiter = new(rate.Limiter)
		}
		// Overwriting in place keeps evictions from allocating.
		*b.limiter, b.started = *rate.NewLimiter(s.limit, s.burst), true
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
