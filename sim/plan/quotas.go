package plan

import (
	"context"
	"math"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant"
	"github.com/ratelab/ratelab/sim"
)

// mostRounds bounds how often quotas are raised for floods. Raising one can
// shift another's windows, but that seldom goes past a second round.
const mostRounds = 12

// quotaPlanner sizes each rate of a Kuadrant policy.
type quotaPlanner struct {
	*Plan
	traffic *sim.Traffic
	census  *census
	limits  []limiter.Limit
	floods  []*floodMap // by limit
}

func planQuotas(ctx context.Context, t *sim.Traffic, current limiter.Policy, o Options) (*Plan, error) {
	candidate, err := sim.Bind(t, "the policy", current)
	if err != nil {
		return nil, err
	}
	t = withDeniedNoisy(t, candidate.Binding.Limits)
	p := &quotaPlanner{Plan: &Plan{Policy: current, Headroom: o.Headroom}, traffic: t, census: newCensus(t), limits: candidate.Binding.Limits}
	if err := p.sizeForQuiet(ctx); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(p.Quotas, func(q Quota) bool { return q.Least > 0 }) {
		return nil, p.nothingToSize(candidate.Binding)
	}
	for again, round := true, 0; again && round < mostRounds; round++ {
		if again, err = p.raiseForFloods(ctx); err != nil {
			return nil, err
		}
	}
	if err := p.setPolicy(func(int) bool { return false }); err != nil {
		return nil, err
	}
	w := p.newWake()
	if err := p.prove(ctx, t, w); err != nil {
		return nil, err
	}
	for i := range p.Quotas {
		p.Quotas[i].weigh(o.Curves)
	}
	p.find(w)
	return p.Plan, nil
}

// denies reports whether a limit has a rate of 0, which is a decision and not a size.
func denies(l limiter.Limit) bool {
	return slices.ContainsFunc(l.Rates, func(r limiter.Rate) bool { return r.Limit == 0 })
}

// withDeniedNoisy marks the requests that a limit denies as meant to be refused.
func withDeniedNoisy(t *sim.Traffic, limits []limiter.Limit) *sim.Traffic {
	for _, l := range limits {
		if !denies(l) {
			continue
		}
		t = t.Edited(func() func([]limiter.Event) {
			return func(events []limiter.Event) {
				for i := range events {
					events[i].Noisy = events[i].Noisy || l.Keys.Of[events[i].Sender] >= 0
				}
			}
		})
	}
	return t
}

// sizeForQuiet is the first pass. It finds the floods, and what the quiet requests need without them.
func (p *quotaPlanner) sizeForQuiet(ctx context.Context) error {
	readers := []reader{p.census}
	var meters []*meter
	for _, l := range p.limits {
		pause := DefaultHorizon
		for _, rate := range l.Rates {
			pause = max(pause, rate.Length)
		}
		floods, m := newFloodMap(l.Keys, p.traffic.Start, pause), p.newMeter(l)
		p.floods, meters, readers = append(p.floods, floods), append(meters, m), append(readers, floods, m)
	}
	if err := readAll(ctx, p.traffic, readers); err != nil {
		return err
	}
	for i, l := range p.limits {
		for rate := range l.Rates {
			p.Quotas = append(p.Quotas, newQuota(l, i, rate, meters[i].Needs(rate), p.Headroom))
		}
	}
	return nil
}

// setPolicy puts the quotas in force, but for the limits that are lifted.
func (p *quotaPlanner) setPolicy(lifted func(limit int) bool) (err error) {
	for _, q := range p.Quotas {
		if lifted(q.limit) {
			q.Limit = math.MaxInt64
		}
		if p.Policy, err = p.Policy.With(q.Name+"."+q.Window+".limit", q.Limit); err != nil {
			return err
		}
	}
	return nil
}

func (p *quotaPlanner) newWake() *wake {
	return newWake(p.traffic, p.traffic.Senders.Attributes(), p.floods)
}

// raiseForFloods makes room in each shared counter for as much of a flood as the
// other limits let through, and reports whether another round is needed.
func (p *quotaPlanner) raiseForFloods(ctx context.Context) (again bool, err error) {
	w, meters := p.newWake(), make([]*meter, len(p.limits))
	sinks := []sim.Sink{w.add}
	for i, l := range p.limits {
		if p.floods[i].has(isShared) {
			meters[i] = p.newMeter(l)
			sinks = append(sinks, func(b *sim.Batch) error {
				meters[i].admit(b.Events, func(event int) bool { return p.spends(b, event, i) })
				return nil
			})
		}
	}
	if len(sinks) == 1 && !w.possible() {
		return false, nil
	}
	// A refused request spends nothing, so a limit that is yet to be raised would keep the others from filling.
	if err := p.setPolicy(func(limit int) bool { return meters[limit] != nil && !p.floods[limit].has(isIgnored) }); err != nil {
		return false, err
	}
	if _, err := p.Replay(ctx, withWarmup(onOneReplica(p.traffic)), sinks...); err != nil {
		return false, err
	}
	again = w.shareHarmful()
	for i := range p.Quotas {
		if q := &p.Quotas[i]; meters[q.limit] != nil && q.raise(meters[q.limit].Needs(q.rate), p.Headroom) {
			again = true
		}
	}
	return again, nil
}

// spends reports whether a noisy request spends from a counter that a limit must leave room in.
func (p *quotaPlanner) spends(b *sim.Batch, event, limit int) bool {
	e := &b.Events[event]
	if !p.floods[limit].shares(e) {
		return false
	}
	for other, refused := range b.Refused {
		// A request that is refused for tokens still counts as a request.
		spares := p.limits[limit].Tokens || !p.limits[other].Tokens
		if spares && refused.Has(event) && !p.floods[other].shares(e) {
			return false
		}
	}
	return true
}

// A meter feeds a limit's gauge.
type meter struct {
	*kuadrant.Gauge
	keyOf []int32
}

func (p *quotaPlanner) newMeter(l limiter.Limit) *meter {
	return &meter{kuadrant.NewGauge(l, p.traffic.Start), l.Keys.Of}
}

// admit counts the quiet requests, and those of the noisy ones that are chosen by their index.
func (m *meter) admit(events []limiter.Event, chosen func(int) bool) {
	for i := range events {
		e := &events[i]
		if key := m.keyOf[e.Sender]; key >= 0 && e.Reaches() && (!e.Noisy || chosen(i)) {
			m.Admit(e, key)
		}
	}
}

func (m *meter) read(events []limiter.Event) { m.admit(events, func(int) bool { return false }) }

func (*meter) again() bool { return false }
