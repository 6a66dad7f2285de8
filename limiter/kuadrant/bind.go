package kuadrant

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/ratelab/ratelab/limiter"
)

// Bind implements limiter.Policy. The limits make one group, since a refusal by one spares the others.
func (p *Policies) Bind(senders *limiter.Senders) (*limiter.Binding, error) {
	r, err := p.resolved.get(p.Set, senders)
	if err != nil {
		return nil, err
	}
	binding := &limiter.Binding{
		Kind: Kind, Skipped: slices.Clone(r.skipped), Findings: slices.Clone(r.findings),
		Diagnose: func(events []int64) []limiter.Finding { return failureFindings(r.failures, events) },
	}
	var rates [][]Rate
	var keyed []bool
	for i, l := range r.limits {
		own := p.rates[l.Index]
		rate := own[Tightest(own)]
		rates = append(rates, own)
		keyed = append(keyed, len(l.Counters) > 0)
		binding.Limits = append(binding.Limits, limiter.Limit{
			Setting: p.setting(l), Keys: r.keys[i], Tokens: l.CountsTokens(),
			PerSecond: perSecond(rate), Capacity: float64(rate.Limit), Window: rate.Window,
		})
	}
	if limits := binding.Limits; len(limits) > 0 {
		binding.Groups = []limiter.GroupSpec{{
			ID:     fmt.Sprint(r.id, p.rates),
			Limits: limits,
			New:    func(replicas int) limiter.Group { return newGroup(limits, rates, keyed, r.refs, replicas) },
		}}
	}
	return binding, nil
}

func perSecond(r Rate) float64 {
	switch {
	case r.Limit == 0:
		return 0
	case r.Length == 0:
		return math.Inf(1)
	}
	return float64(r.Limit) / r.Length.Seconds()
}

// Tightest returns which rate allows the least per second.
func Tightest(rates []Rate) int {
	best := 0
	for i, r := range rates {
		if perSecond(r) < perSecond(rates[best]) {
			best = i
		}
	}
	return best
}

// A resolutionCache holds the latest resolution, which serves every point of a sweep.
type resolutionCache struct {
	mu      sync.Mutex
	senders *limiter.Senders
	latest  *resolution
}

func (c *resolutionCache) get(s *Set, senders *limiter.Senders) (*resolution, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.senders != senders {
		r, err := resolve(s, senders)
		if err != nil {
			return nil, err
		}
		c.senders, c.latest = senders, r
	}
	return c.latest, nil
}
