package client

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/ratelab/ratelab/sim"
)

// RejectionTime is how long a rejection takes to reach the client.
const RejectionTime = time.Millisecond

// retryDelay returns how long a client waits after some rejected attempts, and whether it tries again at all.
func retryDelay(p *sim.RetryPolicy, attempts int, retryAfter time.Duration, random *rand.Rand) (time.Duration, bool) {
	switch {
	case attempts > p.Retries:
		return 0, false
	case p.RetryAfter && retryAfter > 0:
		return min(retryAfter, never), true
	case p.NeedsRetryAfter:
		return 0, false
	}
	return time.Duration(backoff(p, attempts-1) * (1 - p.Jitter*random.Float64())), true
}

// backoff returns the nanoseconds before a retry, counted from 0, without its jitter.
func backoff(p *sim.RetryPolicy, retry int) float64 {
	return min(math.Ldexp(float64(p.Backoff), retry), float64(min(p.MaxBackoff, never)))
}
