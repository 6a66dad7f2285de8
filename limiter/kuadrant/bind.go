package kuadrant

import (
	"fmt"
	"slices"
	"sync"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/counter"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// Bind implements limiter.Policy. The limits make one group, since a rejection by one spares the others.
func (p *Policies) Bind(senders *limiter.Senders) (*limiter.Binding, error) {
	r, err := p.resolved.get(p.Set, senders)
	if err != nil {
		return nil, err
	}
	binding := &limiter.Binding{
		Kind: Kind, Skipped: slices.Clone(r.skipped), Findings: slices.Clone(r.findings),
		Diagnose: r.reasons.diagnose, WhyUncovered: r.reasons.whyUncovered,
	}
	var counters []counter.Limit
	for i, l := range r.limits {
		own := p.rates[l.Index]
		rate := own[counter.Tightest(own)]
		counters = append(counters, counter.Limit{
			Rates: own, Keys: len(r.keys[i].Names), Tokens: l.CountsTokens(), Keyed: len(l.Counters) > 0,
		})
		binding.Limits = append(binding.Limits, limiter.Limit{
			Setting: p.setting(l), Keys: r.keys[i], Tokens: l.CountsTokens(),
			PerSecond: rate.PerSecond(), Capacity: float64(rate.Limit), Window: rate.Window,
		})
	}
	if limits := binding.Limits; len(limits) > 0 {
		binding.Groups = []limiter.GroupSpec{{
			ID:     fmt.Sprint(r.id, p.rates),
			Limits: limits,
			New:    func(replicas int) limiter.Group { return counter.NewGroup(counters, r.refs, replicas) },
		}}
	}
	if slices.ContainsFunc(r.limits, (*policy.Limit).CountsTokens) {
		binding.Usage = &limiter.Usage{Pointers: r.usagePointers, Diagnose: diagnoseUsage}
		binding.Detail = &limiter.Detail{Columns: detailColumns, New: func(replicas int) limiter.DetailGroup {
			ledger := counter.Ledger{Group: counter.NewGroup(counters, r.refs, replicas)}
			return &detailGroup{Ledger: ledger, limits: binding.Limits}
		}}
	}
	return binding, nil
}

// A resolutionCache holds the latest resolution, which serves every point of a sweep.
type resolutionCache struct {
	mu      sync.Mutex
	senders *limiter.Senders
	latest  *resolution
}

func (c *resolutionCache) get(s *policy.Set, senders *limiter.Senders) (*resolution, error) {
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
