package plan

import (
	"context"
	"fmt"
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
	p := &quotaPlanner{Plan: &Plan{Policy: current, Headroom: o.Headroom}, traffic: t, census: newCensus(t), limits: candidate.Binding.Limits}
	if err := p.sizeForQuiet(ctx); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(p.Quotas, func(q Quota) bool { return q.Least > 0 }) {
		return nil, nothingToSize(t, candidate.Binding)
	}
	for again, round := true, 0; again && round < mostRounds; round++ {
		if again, err = p.raiseForFloods(ctx); err != nil {
			return nil, err
		}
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

func nothingToSize(t *sim.Traffic, binding *limiter.Binding) error {
	why := "check that its attributes match the limits' predicates and counters; `ratelab run` shows what each limit covers"
	if len(binding.LeftOut) > 0 {
		why = t.LeftOut(binding.LeftOut[0]).Message
	} else if len(binding.Failures.Values) > 0 {
		why = "an expression fails: " + binding.Failures.Values[0]
	}
	return fmt.Errorf("no limit counts any quiet request of %s, so there is nothing to size them on\n  %s", t.Name, why)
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
	if err := p.census.check(p.traffic); err != nil {
		return err
	}
	for i, l := range p.limits {
		for rate := range l.Rates {
			p.Quotas = append(p.Quotas, newQuota(l, i, rate, meters[i].Needs(rate), p.Headroom))
		}
	}
	return p.setPolicy()
}

func (p *quotaPlanner) setPolicy() (err error) {
	for _, q := range p.Quotas {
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
		if p.floods[i].any(isShared) {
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
	if _, err := p.Replay(ctx, withWarmup(onOneReplica(p.traffic)), sinks...); err != nil {
		return false, err
	}
	again = w.shareHarmful()
	for i := range p.Quotas {
		if q := &p.Quotas[i]; meters[q.limit] != nil && q.raise(meters[q.limit].Needs(q.rate), p.Headroom) {
			again = true
		}
	}
	return again, p.setPolicy()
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
