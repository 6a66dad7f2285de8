package cluster

import (
	"math"
	"slices"

	"github.com/ratelab/ratelab/limiter/eventlimit"
)

const (
	// DefaultRequests is the budget when there is no config to go by.
	DefaultRequests = 1000

	// requestsPerToken lets a bucket be emptied by a server that answers only a seventh faster than it refills.
	requestsPerToken = 8
	// measuringRequests are for narrowing the limits once they have been reached.
	measuringRequests = 400
	// maxRequestsToReach is the most that a probe spends unasked on reaching one of a config's limits.
	maxRequestsToReach = 20_000
)

// serverLimitOf returns the lowest qps and burst of a config's Server limits.
func serverLimitOf(config eventlimit.Policy) (qps, burst float64, limited bool) {
	qps, burst = math.Inf(1), math.Inf(1)
	for _, l := range config {
		if l.Type == eventlimit.Server {
			qps, burst, limited = min(qps, l.Rate()), min(burst, float64(l.Burst)), true
		}
	}
	return qps, burst, limited
}

// requestsToReach returns how many requests may be needed to empty a keyed limit's
// bucket. That is +Inf if it cannot be done while staying below the Server limit.
func requestsToReach(l eventlimit.Limit, config eventlimit.Policy) float64 {
	qps, burst, _ := serverLimitOf(config)
	qps, burst = qps*serverShare, burst*serverShare
	unhindered, beyondBurst := requestsPerToken*float64(l.Burst), float64(l.Burst)+1-burst
	switch {
	case beyondBurst <= 0:
		return unhindered
	case l.Rate() >= qps:
		return math.Inf(1)
	}
	const margin = 1.25
	return max(unhindered, margin*(burst+qps*beyondBurst/(qps-l.Rate())))
}

// budgetFor returns the types of a config that a probe tries to reach, and the requests that it may need.
// If the user has set the most requests, that is the budget, and otherwise most is 0.
func budgetFor(config eventlimit.Policy, most int) (wanted []eventlimit.Type, requests int) {
	for _, l := range config {
		needed := requestsToReach(l, config)
		if l.Type == eventlimit.Server || needed > float64(max(most, maxRequestsToReach)) {
			continue
		}
		if !slices.Contains(wanted, l.Type) {
			wanted = append(wanted, l.Type)
		}
		requests = max(requests, int(needed)+measuringRequests)
	}
	if len(wanted) > 0 && most > 0 {
		return wanted, most
	}
	return wanted, requests
}
