package buckets

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// drawCurves finds the least burst at rates around each limit's planned and current ones,
// and follows its busiest key.
func (p *planner) drawCurves(ctx context.Context, plan *Plan) error {
	const backlogsAtOnce = 8 << 20 // bounds the memory of a pass
	var finders []sizing.Reader
	held := 0
	for i := range plan.Buckets {
		b := &plan.Buckets[i]
		if b.Least.QPS == 0 { // it was not measured
			continue
		}
		s := p.sizings[b.Limit.Type]
		b.peaks = sizing.NewPeaks(p.traffic, limiter.Limit{Keys: s.keys}, peakInterval(p.Horizon))
		finders = append(finders, b.peaks)
		keys := len(s.keys.Names)
		for _, qps := range curveRates(b) {
			b.Curve = append(b.Curve, Numbers{QPS: qps})
		}
		for part := range slices.Chunk(b.Curve, max(1, backlogsAtOnce/keys)) {
			if held+keys*len(part) > backlogsAtOnce {
				if err := sizing.ReadAll(ctx, p.traffic, finders...); err != nil {
					return err
				}
				finders, held = nil, 0
			}
			held += keys * len(part)
			finders = append(finders, newCurveFinder(s.full.demand, part))
		}
	}
	return sizing.ReadAll(ctx, p.traffic, finders...)
}

// A curveFinder fills in the least burst at several rates, in one pass.
type curveFinder struct {
	demand
	curve          []Numbers
	refills, peaks []uint64        // by rate
	last           []time.Duration // by key
	backlogs       []uint64        // by key, then rate
}

func newCurveFinder(d demand, curve []Numbers) *curveFinder {
	keys := len(d.keys.Names)
	t := &curveFinder{
		demand: d, curve: curve, peaks: make([]uint64, len(curve)),
		last: make([]time.Duration, keys), backlogs: make([]uint64, keys*len(curve)),
	}
	for _, n := range curve {
		t.refills = append(t.refills, refillAt(n.QPS))
	}
	return t
}

func (t *curveFinder) Read(events []limiter.Event) {
	events = sizing.Since(events, t.start)
	refills, peaks := t.refills, t.peaks[:len(t.refills)]
	for i := range events {
		e := &events[i]
		if !t.includes(e) {
			continue
		}
		key := int(t.keys.Of[e.Sender])
		backlogs, gap := t.backlogs[key*len(refills):][:len(refills)], uint64(e.At-t.last[key])
		t.last[key] = e.At
		for rate, refill := range refills {
			high, regained := bits.Mul64(refill, gap)
			missing, borrow := bits.Sub64(backlogs[rate], regained, 0)
			_, borrow = bits.Sub64(0, high, borrow)
			backlogs[rate] = missing&(borrow-1) + token
			if backlogs[rate] > peaks[rate] {
				peaks[rate] = backlogs[rate]
			}
		}
	}
}

func (t *curveFinder) Again() bool {
	for i := range t.curve {
		t.curve[i].Burst = burstFor(t.peaks[i], t.curve[i].QPS)
	}
	return false
}

// curveRates spreads rates by equal ratios, with more at the knee, where the least burst falls steeply.
func curveRates(b *Bucket) []int64 {
	const steps = 8
	rates := []int64{b.Least.QPS, int64(b.Limit.QPS)}
	if b.Current != nil {
		rates = append(rates, int64(b.Current.QPS))
	}
	low, high := float64(slices.Min(rates))/2, float64(slices.Max(rates))*2
	add := func(qps float64) { rates = append(rates, int64(min(max(1, math.Round(qps)), maxSetting))) }
	for step := range steps + 1 {
		add(low * math.Pow(high/low, float64(step)/steps))
	}
	for _, ratio := range []float64{0.8, 0.93, 1.04, 1.12, 1.3} {
		add(ratio * float64(b.Least.QPS))
	}
	slices.Sort(rates)
	return slices.Compact(rates)
}
