package sim

import "github.com/ratelab/ratelab/limiter"

// Throttled is the finding for a recording whose latencies were stretched by the very limiter that is replayed.
func Throttled() limiter.Finding {
	return limiter.Finding{
		Rule: "log-throttled", Headline: limiter.AmongCaveats,
		Caveat: "The log was itself throttled, so the prediction is likely too high.",
		Message: "The log was itself throttled, so the prediction is likely too high: its durations may include time " +
			"spent in queues. A log from a calmer hour predicts better.",
	}
}
