// Package buckets plans the token buckets of EventRateLimit.
package buckets

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/plan/buckets/backlog"
	"github.com/ratelab/ratelab/sim/plan/sizing"
	"github.com/ratelab/ratelab/sim/tally"
)

// Options are what a user may ask of the plan. The fields mean what those of sizing.Options do.
type Options struct {
	Headroom float64
	Types    []eventlimit.Type
	Horizon  time.Duration
	Ceiling  float64
	Curves   bool
}

// exact reports whether the user asked for the minimum that admits the given traffic alone.
func (o Options) exact() bool { return len(o.Types) > 0 && o.Headroom == 1 }

// A Plan is a set of limits, with the reasons for each number.
type Plan struct {
	sizing.Plan
	Horizon sim.Seconds `json:"horizon"`
	Buckets []Bucket    `json:"buckets"`

	SmallFloods []string `json:"smallFloods,omitempty"` // the streams of floods that are no larger than routine work
	Routine     *Routine `json:"routine,omitempty"`     // unset for the exact minimum

	// FloodThreshold is the flood from one new namespace, in events a second, at
	// which others begin to lose events. It is unset with no Server limit.
	FloodThreshold *int64 `json:"floodThreshold"`
	MostStored     int64  `json:"mostStored,omitempty"` // events in etcd; 0 when nothing bounds them
}

// Failure implements sizing.Result.
func (p *Plan) Failure() error {
	if r := p.Routine; r != nil && r.RejectedByCeiling > 0 {
		return p.Shortfall("has a ceiling that rejects " + words.Share(r.RejectedByCeiling, r.Events) +
			" of routine work")
	}
	return p.Shortfall()
}

// A Bucket says how one EventRateLimit limit got its numbers.
type Bucket struct {
	Limit   eventlimit.Limit  `json:"limit"`
	Current *eventlimit.Limit `json:"current,omitempty"`

	QPSFrom   Source `json:"qpsFrom"`
	BurstFrom Source `json:"burstFrom"`

	Needs
}

// A Source is what decided a number.
type Source string

// The sources.
const (
	FromTraffic  Source = "traffic"  // its busiest interval
	FromMeanRate Source = "meanRate" // the busiest key's, over the whole traffic
	FromRoutine  Source = "routine"
	FromCeiling  Source = "ceiling"
	FromCurrent  Source = "current"
)

// Kept reports whether the limit is the user's own, unchanged.
func (b *Bucket) Kept() bool { return b.QPSFrom == FromCurrent && b.BurstFrom == FromCurrent }

// planner plans EventRateLimit's limits.
type planner struct {
	Options
	traffic *sim.Traffic
	current eventlimit.Policy
	counts  *sizing.Counts
	sizings map[eventlimit.Type]*typeSizing // for each type that the traffic can answer for and the plan may want
	pending []sizing.Reader                 // they join the next pass
	routine *routineWork                    // nil for the exact minimum
}

// Make sizes limits for the traffic. Every type in the current limits, which may be none, is in the plan too.
func Make(ctx context.Context, t *sim.Traffic, current eventlimit.Policy, o Options) (*Plan, error) {
	o.Horizon = cmp.Or(o.Horizon, sizing.DefaultHorizon)
	p := &planner{
		Options: o, traffic: t, current: current,
		counts: sizing.NewCounts(t), sizings: map[eventlimit.Type]*typeSizing{},
	}
	if err := p.checkCeiling(); err != nil {
		return nil, err
	}
	if err := p.checkEvidence(); err != nil {
		return nil, err
	}
	if err := p.firstPass(ctx); err != nil {
		return nil, err
	}
	plan, err := p.draftContainingFloods(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.replayRoutine(ctx, plan); err != nil {
		return nil, err
	}
	if err := p.findFloodThreshold(ctx, plan); err != nil {
		return nil, err
	}
	if o.Curves {
		if err := p.drawCurves(ctx, plan); err != nil {
			return nil, err
		}
	}
	return plan, p.sayFindings(ctx, plan)
}

// firstPass counts the events, and starts on the types that are sure to be wanted.
func (p *planner) firstPass(ctx context.Context) (err error) {
	t := p.traffic
	for _, typ := range p.candidateTypes() {
		if !t.Senders.HasNoColumnFor(typ.Attributes()...) {
			p.sizings[typ] = &typeSizing{typ: typ, keys: typ.Keys(t.Senders)}
		}
	}
	wanted := p.available(p.wantedTypes())
	if len(wanted) == 0 {
		return fmt.Errorf("%s has none of the attributes that --types %v key on. %s", t.Name, p.Types, t.HowToRecord)
	}
	p.pending = []sizing.Reader{p.counts}
	for _, s := range append(wanted, p.sizings[eventlimit.Server]) {
		p.begin(s)
	}
	p.pending, err = sizing.ReadOnce(ctx, t, p.pending)
	if err != nil {
		return err
	}
	for _, s := range p.sizings {
		s.sharing = p.counts.Sharing(s.keys)
	}
	if err := p.counts.CheckQuiet(t); err != nil || p.exact() {
		return err
	}
	p.routine, err = newRoutineWork(t.Replicas, p.Horizon)
	return err
}

// draft sizes some types, adds the current limits of the others, and proves the result.
func (p *planner) draft(ctx context.Context, sized []*typeSizing) (*Plan, error) {
	// Server is measured even if it is not sized, to say how low a ceiling may be.
	measured := append(slices.Clone(sized), p.sizings[eventlimit.Server])
	peaks, err := p.measure(ctx, measured)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Plan: sizing.Plan{Headroom: p.Headroom}, Horizon: sim.Seconds(p.Horizon)}
	var limits eventlimit.Policy
	for _, typ := range p.inOrder(sized) {
		buckets, err := p.bucketsOf(ctx, typ, slices.Contains(sized, p.sizings[typ]))
		if err != nil {
			return nil, err
		}
		for _, b := range buckets {
			plan.Buckets = append(plan.Buckets, b)
			limits = append(limits, b.Limit)
		}
	}
	plan.Policy = limits
	if err := plan.Prove(ctx, p.traffic, peaks.Add); err != nil {
		return nil, err
	}
	peaks.Describe(p.traffic, clientIdentity...)
	return plan, p.setAsideSmallFloods(ctx, plan, measured)
}

// bucketsOf returns the plan's limits of one type. A config may have several.
func (p *planner) bucketsOf(ctx context.Context, typ eventlimit.Type, sized bool) ([]Bucket, error) {
	current := p.currentOf(typ)
	switch {
	case !sized:
		var kept []Bucket
		for _, l := range current {
			kept = append(kept, keptBucket(l))
		}
		return kept, nil
	case typ == eventlimit.Server && p.Ceiling > 0:
		return []Bucket{p.ceilingBucket()}, nil
	case typ == eventlimit.Server && len(p.Types) == 0:
		return p.keepOrRaiseServer(ctx)
	}
	b, err := p.sizedBucket(p.sizings[typ])
	return []Bucket{b}, err
}

func keptBucket(l eventlimit.Limit) Bucket {
	return Bucket{Limit: l, Current: &l, QPSFrom: FromCurrent, BurstFrom: FromCurrent}
}

// sizedBucket takes the most that anything needs, and adds the headroom.
func (p *planner) sizedBucket(s *typeSizing) (Bucket, error) {
	b := Bucket{Current: p.tightestCurrent(s.typ), Needs: *s.needs}
	var least backlog.Numbers
	least, b.QPSFrom, b.BurstFrom = s.needs.most()
	n := least.Times(p.Headroom)

	var cacheSize int64
	if s.typ != eventlimit.Server {
		cacheSize = max(sizing.WithHeadroom(s.needs.MostKeys, p.Headroom), eventlimit.DefaultCacheSize)
		for _, l := range p.currentOf(s.typ) {
			cacheSize = max(cacheSize, int64(l.Buckets()))
		}
	}
	if max(n.QPS, n.Burst, cacheSize) > backlog.MaxSetting {
		return b, fmt.Errorf("--headroom %v takes %s (at least %s) past %d, the most that kube-apiserver takes\n"+
			"  fix: use less headroom", p.Headroom, s.typ, least, backlog.MaxSetting)
	}
	b.Limit = eventlimit.Limit{Type: s.typ, QPS: int32(n.QPS), Burst: int32(n.Burst), CacheSize: int32(cacheSize)}
	return b, nil
}

func (p *planner) currentOf(typ eventlimit.Type) []eventlimit.Limit {
	return slices.DeleteFunc(slices.Clone(p.current), func(l eventlimit.Limit) bool { return l.Type != typ })
}

// tightestCurrent returns the current limit of a type that has the lowest qps, or nil.
func (p *planner) tightestCurrent(typ eventlimit.Type) *eventlimit.Limit {
	current := p.currentOf(typ)
	if len(current) == 0 {
		return nil
	}
	return new(slices.MinFunc(current, func(a, b eventlimit.Limit) int { return int(a.QPS - b.QPS) }))
}

// rejectedBy returns what the limit of one of the plan's buckets did in a
// replay. It is empty if the traffic lacks the limit's attributes.
func rejectedBy(plan *Plan, bucket int, r *tally.Result) tally.LimitResult {
	name := plan.Policy.Settings()[bucket].Name
	for _, l := range r.Limits {
		if l.Name == name {
			return l
		}
	}
	return tally.LimitResult{}
}

// Replayed returns what the limit of one of the plan's buckets did in the proof.
func (p *Plan) Replayed(bucket int) tally.LimitResult { return rejectedBy(p, bucket, p.Proof) }

// hasAny reports whether a sender sets any of the attributes.
func hasAny(senders *limiter.Senders, sender int32, attributes []string) bool {
	return slices.ContainsFunc(attributes, func(name string) bool {
		_, set := senders.Columns[name].Value(sender)
		return set
	})
}
