package buckets

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/plan/buckets/backlog"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// Needs are what a limit of one type must allow, before any headroom.
type Needs struct {
	Least      backlog.Numbers       `json:"least,omitzero"`     // for the traffic alone
	QPSSetBy   *backlog.PeakInterval `json:"qpsSetBy,omitempty"` // unset when no qps could be lower
	BurstSetBy *backlog.PeakInterval `json:"burstSetBy,omitempty"`
	QuietOnly  *backlog.Numbers      `json:"quietOnly,omitempty"` // set when a flood changed Least

	// The exact minimum goes by neither of these two floors.
	MeanRate *MeanRate        `json:"meanRate,omitempty"`
	Routine  *backlog.Numbers `json:"routine,omitempty"`

	// Within a horizon; counted only if the default cache might not do.
	MostKeys   int64       `json:"mostKeys,omitempty"`
	MostKeysAt sim.Seconds `json:"mostKeysAt,omitempty"`

	Curve []backlog.Numbers `json:"curve,omitempty"` // the least burst at each qps
	peaks *sizing.Peaks
}

// A MeanRate is that of the key with the most quiet events.
type MeanRate struct {
	Key       string  `json:"key"`
	PerSecond float64 `json:"perSecond"`
}

// qps returns the least that keeps up with the rate for ever.
func (m *MeanRate) qps() int64 { return int64(math.Ceil(m.PerSecond)) }

// most returns the numbers that meet every need, and which need decided each.
func (n *Needs) most() (most backlog.Numbers, qpsFrom, burstFrom Source) {
	most, qpsFrom, burstFrom = n.Least, FromTraffic, FromTraffic
	if n.MeanRate != nil && n.MeanRate.qps() > most.QPS {
		most.QPS, qpsFrom = n.MeanRate.qps(), FromMeanRate
	}
	if n.Routine != nil && n.Routine.QPS > most.QPS {
		most.QPS, qpsFrom = n.Routine.QPS, FromRoutine
	}
	if n.Routine != nil && n.Routine.Burst > most.Burst {
		most.Burst, burstFrom = n.Routine.Burst, FromRoutine
	}
	return most, qpsFrom, burstFrom
}

// A typeSizing is the work of finding one type's needs.
type typeSizing struct {
	typ     eventlimit.Type
	keys    *limiter.Keys
	sharing *sizing.Sharing

	distinct *backlog.DistinctKeys // nil when the default cache must do
	quiet    *backlog.Search       // nil until the type is wanted
	full     *backlog.Search       // also admits the floods that share a bucket; the same as quiet if there are none
	needs    *Needs                // nil until it is measured
}

// begin has the next pass start on a type's quiet events.
func (p *planner) begin(s *typeSizing) {
	if s.quiet != nil {
		return
	}
	s.quiet = backlog.NewSearch(backlog.Demand{Keys: s.keys, Start: p.traffic.Start}, 1, p.Horizon)
	p.pending = append(p.pending, s.quiet)
	if s.typ != eventlimit.Server && sizing.WithHeadroom(int64(len(s.keys.Names)),
		p.Headroom) > eventlimit.DefaultCacheSize {
		s.distinct = backlog.NewDistinctKeys(s.keys, p.traffic.Start, p.Horizon)
		p.pending = append(p.pending, s.distinct)
	}
}

// measure finds the needs of the types that have none yet. The counters that it
// returns fill in their peak intervals during the next replay.
func (p *planner) measure(ctx context.Context, sizings []*typeSizing) (backlog.PeakCounters, error) {
	var fresh []*typeSizing
	for _, s := range sizings {
		if s.full != nil {
			continue
		}
		fresh = append(fresh, s)
		p.begin(s)
		s.full = s.quiet
		if s.sharing.AnyShared(p.counts.Flooders) {
			s.full = s.quiet.WithFloods(s.sharing)
			p.pending = append(p.pending, s.full)
		}
	}
	if err := sizing.ReadAll(ctx, p.traffic, p.pending...); err != nil {
		return nil, err
	}
	p.pending = nil
	var peaks backlog.PeakCounters
	for _, s := range fresh {
		if err := p.setNeeds(ctx, s); err != nil {
			return nil, err
		}
		var counters backlog.PeakCounters
		s.needs.QPSSetBy, s.needs.BurstSetBy, counters = s.full.Peaks(p.traffic)
		peaks = append(peaks, counters...)
	}
	return peaks, nil
}

func (p *planner) setNeeds(ctx context.Context, s *typeSizing) (err error) {
	n := &Needs{}
	s.needs = n
	n.Least, err = backlog.ExactNumbers(ctx, p.traffic, p.counts, s.typ, s.full)
	if err != nil {
		return err
	}
	if s.full != s.quiet {
		quiet, err := backlog.ExactNumbers(ctx, p.traffic, p.counts, s.typ, s.quiet)
		if err != nil {
			return err
		}
		if quiet != n.Least {
			n.QuietOnly = &quiet
		}
	}
	if s.distinct != nil {
		n.MostKeys, n.MostKeysAt = s.distinct.Most, sim.Seconds(s.distinct.MostAt)
	}
	if p.exact() {
		return nil
	}
	n.MeanRate = p.meanRate(s)
	n.Routine, err = p.routine.least(ctx, s.typ)
	return err
}

func (p *planner) meanRate(s *typeSizing) *MeanRate {
	// Less than a second says nothing of a rate for each second.
	span := max(p.traffic.End-p.traffic.Start, time.Second)
	counts := p.counts.QuietByKey(s.keys)
	most := slices.Max(counts)
	return &MeanRate{Key: s.keys.Names[slices.Index(counts, most)], PerSecond: float64(most) / span.Seconds()}
}
