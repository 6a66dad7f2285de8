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
	backoff := min(math.Ldexp(float64(p.Backoff), attempts-1), float64(min(p.MaxBackoff, never)))
	return time.Duration(backoff * (1 - p.Jitter*random.Float64())), true
}
