// Package quotas plans the rates of Kuadrant's policies.
package quotas

import (
	"context"
	"math"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant"
	"github.com/ratelab/ratelab/limiter/kuadrant/counter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/plan/sizing"
	"github.com/ratelab/ratelab/sim/tally"
)

// mostRounds bounds how often quotas are raised for floods. Raising one can
// shift another's windows, but that seldom goes past a second round.
const mostRounds = 12

// A Plan is a policy with new numbers, and the reasons for each.
type Plan struct {
	sizing.Plan
	Quotas []Quota `json:"quotas"`

	Serve  float64  `json:"serve,omitempty"` // the share of users that was asked for
	Served []Served `json:"served,omitempty"`
}

// Failure implements sizing.Result.
func (p *Plan) Failure() error {
	if p.Serve == 0 {
		return p.Shortfall()
	}
	// Some users were meant to lose requests, so only too many of them is a failure.
	lossesAllowed := p.Plan
	lossesAllowed.Lost = 0
	return lossesAllowed.Shortfall(p.underserved()...)
}

// planner sizes each rate of a Kuadrant policy.
type planner struct {
	*Plan
	traffic *sim.Traffic
	counts  *sizing.Counts
	current *kuadrant.Policies
	limits  []limiter.Limit
	sharing []*sizing.Sharing // by limit
}

// Make sizes each rate of the policies for the traffic, and keeps all else as it is.
func Make(ctx context.Context, t *sim.Traffic, current *kuadrant.Policies, o sizing.Options) (*Plan, error) {
	t = t.WithoutExemptions()
	if err := sizing.CheckEvidence(t, kuadrant.Kind); err != nil {
		return nil, err
	}
	candidate, err := tally.Bind(t, "the policy", current)
	if err != nil {
		return nil, err
	}
	t = withDeniedNoisy(t, candidate.Binding.Limits)
	p := &planner{
		Plan:    &Plan{Plan: sizing.Plan{Policy: current, Headroom: o.Headroom}, Serve: o.Serve},
		current: current, traffic: t, counts: sizing.NewCounts(t), limits: candidate.Binding.Limits,
	}
	if err := p.sizeForQuiet(ctx); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(p.Quotas, func(q Quota) bool { return q.Counters > 0 && q.Current > 0 && q.length > 0 }) {
		return nil, p.nothingToSize(candidate.Binding)
	}
	for again, round := true, 0; again && round < mostRounds; round++ {
		again, err = p.raiseForFloods(ctx)
		if err != nil {
			return nil, err
		}
	}
	if o.Serve > 0 {
		err = p.lowerToServe(ctx)
	} else {
		err = p.prove(ctx)
	}
	if err != nil {
		return nil, err
	}
	for i := range p.Quotas {
		p.Quotas[i].listCandidates(o.Curves)
	}
	if o.Curves {
		if err := p.followPeaks(ctx); err != nil {
			return nil, err
		}
	}
	p.sayFindings(candidate.Binding)
	return p.Plan, nil
}

// prove replays the traffic under the quotas as they stand.
func (p *planner) prove(ctx context.Context, sinks ...sim.Sink) error {
	if err := p.setPolicy(func(int) bool { return false }); err != nil {
		return err
	}
	return p.Prove(ctx, p.traffic, sinks...)
}

// denies reports whether a limit has a rate of 0, which is a decision and not a size.
func denies(l limiter.Limit) bool { return l.Capacity == 0 }

// withDeniedNoisy marks the requests that a limit denies as meant to be rejected.
func withDeniedNoisy(t *sim.Traffic, limits []limiter.Limit) *sim.Traffic {
	for _, l := range limits {
		if !denies(l) {
			continue
		}
		t = sizing.EditEach(t, func(e *limiter.Event) { e.Noisy = e.Noisy || l.Keys.Of[e.Sender] >= 0 })
	}
	return t
}

// sizeForQuiet is the first pass. It finds what the quiet requests need without the floods.
func (p *planner) sizeForQuiet(ctx context.Context) error {
	readers := []sizing.Reader{p.counts}
	var spends []*spendCounter
	for _, l := range p.limits {
		spend := p.newSpendCounter(l)
		spends = append(spends, spend)
		readers = append(readers, spend)
	}
	if err := sizing.ReadAll(ctx, p.traffic, readers...); err != nil {
		return err
	}
	span := p.traffic.End - p.traffic.Start
	for i, l := range p.limits {
		p.sharing = append(p.sharing, p.counts.Sharing(l.Keys))
		for rate, r := range p.current.Rates(l.Name) {
			p.Quotas = append(p.Quotas, newQuota(l, r, i, rate, spends[i].Needs(rate), p.Headroom, span))
		}
	}
	return nil
}

// setPolicy puts the quotas in force, but for the limits that are lifted.
func (p *planner) setPolicy(lifted func(limit int) bool) (err error) {
	for _, q := range p.Quotas {
		if lifted(q.limit) {
			q.Limit = math.MaxInt64
		}
		p.Policy, err = p.Policy.With(q.Name+"."+q.Window+".limit", q.Limit)
		if err != nil {
			return err
		}
	}
	return nil
}

// raiseForFloods makes room in each shared counter for as much of a flood as the
// other limits let through, and reports whether another round is needed.
func (p *planner) raiseForFloods(ctx context.Context) (again bool, err error) {
	spends := make([]*spendCounter, len(p.limits))
	var sinks []sim.Sink
	for i, l := range p.limits {
		if !p.sharing[i].AnyShared(p.counts.Flooders) {
			continue
		}
		spends[i] = p.newSpendCounter(l)
		sinks = append(sinks, func(b *sim.Batch) error {
			spends[i].admit(b.Events, func(event int) bool { return p.spends(b, event, i) })
			return nil
		})
	}
	if len(sinks) == 0 {
		return false, nil
	}
	// A rejected request spends nothing, so a limit that is yet to be raised would keep the others from filling.
	lifted := func(limit int) bool { return spends[limit] != nil && !p.sharing[limit].AnyAlone(p.counts.Flooders) }
	if err := p.setPolicy(lifted); err != nil {
		return false, err
	}
	if _, err := p.Replay(ctx, sizing.WithWarmup(sizing.OnOneReplica(p.traffic)), sinks...); err != nil {
		return false, err
	}
	for i := range p.Quotas {
		q := &p.Quotas[i]
		if spends[q.limit] != nil && q.raise(spends[q.limit].Needs(q.rate), p.Headroom) {
			again = true
		}
	}
	return again, nil
}

// spends reports whether a noisy request spends from a counter that a limit must leave room in.
func (p *planner) spends(b *sim.Batch, event, limit int) bool {
	sender := b.Events[event].Sender
	if !p.sharing[limit].Shared(sender) {
		return false
	}
	for other, rejected := range b.Rejected {
		// A request that is rejected for tokens still counts as a request.
		spares := p.limits[limit].Tokens || !p.limits[other].Tokens
		if spares && rejected.Has(event) && !p.sharing[other].Shared(sender) {
			return false
		}
	}
	return true
}

// A spendCounter finds the most that each of a limit's counters spends in a window.
type spendCounter struct {
	*counter.Demand
	keyOf []int32
}

func (p *planner) newSpendCounter(l limiter.Limit) *spendCounter {
	limit := counter.Limit{Rates: p.current.Rates(l.Name), Keys: len(l.Keys.Names), Tokens: l.Tokens}
	return &spendCounter{counter.NewDemand(limit, p.traffic.Start), l.Keys.Of}
}

// admit counts the quiet requests, and those of the noisy ones that are chosen by their index.
func (c *spendCounter) admit(events []limiter.Event, chosen func(int) bool) {
	for i := range events {
		e := &events[i]
		if key := c.keyOf[e.Sender]; key >= 0 && e.Reaches() && (!e.Noisy || chosen(i)) {
			c.Admit(e, key)
		}
	}
}

// Read implements Reader, for the quiet requests alone.
func (c *spendCounter) Read(events []limiter.Event) { c.admit(events, func(int) bool { return false }) }

// Again implements Reader.
func (*spendCounter) Again() bool { return false }
