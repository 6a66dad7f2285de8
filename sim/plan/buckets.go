package plan

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
)

// A Bucket says how one EventRateLimit limit got its numbers.
type Bucket struct {
	Limit   eventlimit.Limit  `json:"limit"`
	Current *eventlimit.Limit `json:"current,omitempty"`

	Least     Numbers  `json:"least"`               // before headroom
	QuietOnly *Numbers `json:"quietOnly,omitempty"` // with headroom; set when a flood changed the numbers
	Uncapped  *Numbers `json:"uncapped,omitempty"`  // set when the ceiling changed them

	QPSSetBy   *Moment `json:"qpsSetBy,omitempty"` // unset when no qps could be lower
	BurstSetBy *Moment `json:"burstSetBy"`

	MostKeys   int64       `json:"mostKeys,omitempty"` // within a horizon; counted only if the default cache might not do
	MostKeysAt sim.Seconds `json:"mostKeysAt,omitempty"`

	Curve []Numbers `json:"curve,omitempty"` // the least burst at each qps
}

// clientIdentity tells a flooding client from its neighbours.
var clientIdentity = []string{"namespace", "user"}

type bucketPlanner struct {
	Options
	traffic *sim.Traffic
	current eventlimit.Policy
	census  *census
	sizings map[eventlimit.Type]*sizing // for each type that may be planned
	pending []reader                    // they join the next pass
}

// A sizing is the work on one type.
type sizing struct {
	typ    eventlimit.Type
	keys   *limiter.Keys
	floods *floodMap
	crowd  *crowd // nil when the default cache must do
	quiet  *gauge // nil until the type is wanted
	full   *gauge // also admits the shared floods; the same as quiet if there are none
}

func planBuckets(ctx context.Context, t *sim.Traffic, current eventlimit.Policy, o Options) (*Plan, error) {
	if o.Ceiling > 0 && o.Ceiling < float64(t.Replicas) {
		return nil, fmt.Errorf("--ceiling %v/s leaves %s less than 1/s each, the lowest qps there is", o.Ceiling, limiter.Count(int64(t.Replicas), "replica"))
	}
	p := &bucketPlanner{Options: o, traffic: t, current: current, census: newCensus(t), sizings: map[eventlimit.Type]*sizing{}}
	if err := p.survey(ctx); err != nil {
		return nil, err
	}
	d, err := p.draftContaining(ctx)
	if err != nil {
		return nil, err
	}
	if o.Curves {
		if err := p.drawCurves(ctx, d); err != nil {
			return nil, err
		}
	}
	return d.Plan, p.find(ctx, d)
}

// survey is the first pass. It finds the floods, and starts on the types that are sure to be wanted.
func (p *bucketPlanner) survey(ctx context.Context) error {
	t := p.traffic
	p.pending = []reader{p.census}
	for _, typ := range p.candidateTypes() {
		if !t.Senders.Lacks(typ.Attributes()...) {
			s := &sizing{typ: typ, keys: typ.Keys(t.Senders)}
			s.floods = newFloodMap(s.keys, t.Start, p.Horizon)
			p.sizings[typ], p.pending = s, append(p.pending, s.floods)
		}
	}
	if len(p.sizings) == 0 {
		return fmt.Errorf("%s has none of the attributes that --types %v key on. %s", t.Name, p.Types, t.HowToRecord)
	}
	for _, s := range p.available(p.askedTypes()) {
		p.begin(s)
	}
	var err error
	if p.pending, err = readOnce(ctx, t, p.pending); err != nil {
		return err
	}
	return p.census.check(t)
}

func (p *bucketPlanner) begin(s *sizing) {
	if s.quiet != nil {
		return
	}
	s.quiet = newGauge(demand{keys: s.keys, start: p.traffic.Start}, 1, p.Horizon)
	p.pending = append(p.pending, s.quiet)
	if s.typ != eventlimit.Server && withHeadroom(int64(len(s.keys.Names)), p.Headroom) > eventlimit.DefaultCacheSize {
		s.crowd = newCrowd(s.keys, p.traffic.Start, p.Horizon)
		p.pending = append(p.pending, s.crowd)
	}
}

// A draft is a plan for one choice of types.
type draft struct {
	*Plan
	sizings []*sizing // by bucket
	wake    *wake
}

// draft sizes and proves the types that the floods call for, and some extra ones.
func (p *bucketPlanner) draft(ctx context.Context, extra ...eventlimit.Type) (*draft, error) {
	for {
		d := &draft{Plan: &Plan{Headroom: p.Headroom, Horizon: sim.Seconds(p.Horizon)}, sizings: p.choose(extra)}
		if err := p.size(ctx, d); err != nil {
			return nil, err
		}
		if w := p.newWake(d); w.possible() {
			if _, err := d.Replay(ctx, onOneReplica(p.traffic), w.add); err != nil {
				return nil, err
			}
			if w.shareHarmful() {
				continue
			}
		}
		p.applyCeiling(d)
		d.wake = p.newWake(d)
		witnesses := p.witness(d)
		err := d.prove(ctx, p.traffic, d.wake, witnesses.add)
		witnesses.describe(p.traffic)
		return d, err
	}
}

func (p *bucketPlanner) newWake(d *draft) *wake {
	floods := make([]*floodMap, len(d.sizings))
	for i, s := range d.sizings {
		// Below its least qps, a limit's losses are the ceiling's doing.
		if b := d.Buckets[i]; int64(b.Limit.QPS) >= b.Least.QPS {
			floods[i] = s.floods
		}
	}
	return newWake(p.traffic, clientIdentity, floods)
}

func (p *bucketPlanner) size(ctx context.Context, d *draft) error {
	for _, s := range d.sizings {
		p.begin(s)
		if s.full = s.quiet; s.floods.has(isShared) {
			// What proved a qps too low for the quiet events still does.
			s.full = newGauge(demand{s.keys, p.traffic.Start, s.floods}, s.quiet.qps, p.Horizon)
			s.full.tooMuch = s.quiet.tooMuch
			p.pending = append(p.pending, s.full)
		}
	}
	if err := readAll(ctx, p.traffic, p.pending); err != nil {
		return err
	}
	p.pending = nil
	for _, s := range d.sizings {
		b, err := p.bucket(ctx, s)
		if err != nil {
			return err
		}
		d.Buckets = append(d.Buckets, b)
	}
	d.setPolicy()
	return nil
}

func (d *draft) setPolicy() {
	var limits eventlimit.Policy
	for _, b := range d.Buckets {
		limits = append(limits, b.Limit)
	}
	d.Policy = limits
}

func (p *bucketPlanner) bucket(ctx context.Context, s *sizing) (b Bucket, err error) {
	if b.Least, err = p.tight(ctx, s.typ, s.full); err != nil {
		return b, err
	}
	if s.full != s.quiet {
		quiet, err := p.tight(ctx, s.typ, s.quiet)
		if err != nil {
			return b, err
		}
		if quiet != b.Least {
			b.QuietOnly = new(quiet.times(p.Headroom))
		}
	}
	var cacheSize int64
	if s.crowd != nil {
		b.MostKeys, b.MostKeysAt = s.crowd.most, sim.Seconds(s.crowd.mostAt)
	}
	if s.typ != eventlimit.Server {
		cacheSize = max(withHeadroom(b.MostKeys, p.Headroom), eventlimit.DefaultCacheSize)
	}
	n := b.Least.times(p.Headroom)
	if max(n.QPS, n.Burst, cacheSize) > maxSetting {
		return b, fmt.Errorf("--headroom %v takes %s (at least %d/s, burst %d) past %d, the most that kube-apiserver takes\n  fix: use less headroom",
			p.Headroom, s.typ, b.Least.QPS, b.Least.Burst, maxSetting)
	}
	b.Limit = eventlimit.Limit{Type: s.typ, QPS: int32(n.QPS), Burst: int32(n.Burst), CacheSize: int32(cacheSize)}
	for _, l := range p.current {
		if l.Type == s.typ && (b.Current == nil || l.QPS < b.Current.QPS) {
			b.Current = &l
		}
	}
	return b, nil
}

func (n Numbers) times(headroom float64) Numbers {
	return Numbers{withHeadroom(n.QPS, headroom), withHeadroom(n.Burst, headroom)}
}

// applyCeiling gives each replica its share of the ceiling, and a burst to match.
func (p *bucketPlanner) applyCeiling(d *draft) {
	const eventLife = int64(time.Hour / time.Second)
	share := math.Floor(p.Ceiling / float64(p.traffic.Replicas))
	for i := range d.Buckets {
		b := &d.Buckets[i]
		l := &b.Limit
		if l.Type != eventlimit.Server {
			continue
		}
		if share > 0 && share < float64(l.QPS) {
			b.Uncapped = &Numbers{int64(l.QPS), int64(l.Burst)}
			l.QPS = int32(share)
			l.Burst = min(l.Burst, int32(max(1, burstCap(int64(share), p.Horizon))))
		}
		d.MostStored = int64(p.traffic.Replicas) * (int64(l.Burst) + int64(l.Rate())*eventLife)
	}
	d.setPolicy()
}
