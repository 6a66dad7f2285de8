package plan

import (
	"context"
	"math"
	"slices"
)

// drawCurves finds the least burst at rates around each limit's planned and current ones.
func (p *bucketPlanner) drawCurves(ctx context.Context, d *draft) error {
	const bucketsAtOnce = 4 << 20 // bounds the memory of a pass
	var gauges []*gauge
	var readers []reader
	held := 0
	for i, s := range d.sizings {
		for _, qps := range curveRates(&d.Buckets[i]) {
			if held += len(s.keys.Names); held > bucketsAtOnce {
				if err := readAll(ctx, p.traffic, readers); err != nil {
					return err
				}
				readers, held = nil, len(s.keys.Names)
			}
			g := newGauge(s.full.demand, qps, 0)
			gauges, readers = append(gauges, g), append(readers, g)
			d.Buckets[i].Curve = append(d.Buckets[i].Curve, Numbers{QPS: qps})
		}
	}
	if err := readAll(ctx, p.traffic, readers); err != nil {
		return err
	}
	for _, b := range d.Buckets {
		for i := range b.Curve {
			b.Curve[i].Burst, gauges = gauges[0].burst(), gauges[1:]
		}
	}
	return nil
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
