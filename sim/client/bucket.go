package client

import (
	"time"

	"github.com/ratelab/ratelab/sim"
)

// never bounds every time that a client computes, so that sums of them cannot overflow.
// It is past sim.MaxDuration, so traffic that reaches it is refused.
const never = 2 * sim.MaxDuration

// A bucket is a token bucket with the arithmetic of x/time/rate, which client-go uses. A rate.Limiter
// would take five times the memory for each object. The zero value is full.
type bucket struct {
	tokens  float64
	updated time.Duration // 1 ns past the last update, so that 0 means never
}

// afterTaking returns the tokens that would be left after taking one, and how long until that is no debt.
func (b *bucket) afterTaking(at time.Duration, qps float64, burst int) (tokens float64, wait time.Duration) {
	tokens = float64(burst)
	if b.updated > 0 {
		// The conversion keeps the compiler from fusing the two operations, which would round differently.
		tokens = min(tokens, b.tokens+float64((at+1-b.updated).Seconds()*qps))
	}
	tokens--
	if tokens < 0 {
		wait = time.Duration(min(-tokens/qps*float64(time.Second), float64(never)))
	}
	return tokens, wait
}

// allow takes a token if there is one.
func (b *bucket) allow(at time.Duration, qps float64, burst int) bool {
	tokens, wait := b.afterTaking(at, qps, burst)
	if wait == 0 {
		b.tokens, b.updated = tokens, at+1
	}
	return wait == 0
}

// throttle returns when a client may send a request that is ready at a time.
func (b *bucket) throttle(at time.Duration, c *sim.Client) time.Duration {
	if c.QPS == 0 {
		return at
	}
	tokens, wait := b.afterTaking(at, float64(float32(c.QPS)), c.Burst) // client-go keeps its QPS in a float32
	b.tokens, b.updated = tokens, at+1
	return min(at+wait, never)
}
