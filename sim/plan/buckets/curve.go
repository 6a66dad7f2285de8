package buckets

import (
	"context"
	"math"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/plan/buckets/backlog"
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
			b.Curve = append(b.Curve, backlog.Numbers{QPS: qps})
		}
		for part := range slices.Chunk(b.Curve, max(1, backlogsAtOnce/keys)) {
			if held+keys*len(part) > backlogsAtOnce {
				if err := sizing.ReadAll(ctx, p.traffic, finders...); err != nil {
					return err
				}
				finders, held = nil, 0
			}
			held += keys * len(part)
			finders = append(finders, backlog.NewCurveFinder(s.full.Demand, part))
		}
	}
	return sizing.ReadAll(ctx, p.traffic, finders...)
}

// curveRates spreads rates by equal ratios, with more at the knee, where the least burst falls steeply.
func curveRates(b *Bucket) []int64 {
	const steps = 8
	rates := []int64{b.Least.QPS, int64(b.Limit.QPS)}
	if b.Current != nil {
		rates = append(rates, int64(b.Current.QPS))
	}
	low, high := float64(slices.Min(rates))/2, float64(slices.Max(rates))*2
	add := func(qps float64) { rates = append(rates, int64(min(max(1, math.Round(qps)), backlog.MaxSetting))) }
	for step := range steps + 1 {
		add(low * math.Pow(high/low, float64(step)/steps))
	}
	for _, ratio := range []float64{0.8, 0.93, 1.04, 1.12, 1.3} {
		add(ratio * float64(b.Least.QPS))
	}
	slices.Sort(rates)
	return slices.Compact(rates)
}
