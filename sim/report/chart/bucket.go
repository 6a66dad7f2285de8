package chart

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/plotter"

	"github.com/ratelab/ratelab/limiter"
)

// bucket draws the level of the bucket or counter in focus, a line for each replica.
func (t timeline) bucket() *panel {
	if t.Focus == nil {
		return t.blank("Bucket", "No limit was applied")
	}
	limit := &t.Limits[t.Focus.Limit]
	capacity, things := limit.Limit.Capacity, t.noun+"s"
	if limit.Limit.Tokens {
		things = "tokens"
	}
	p := &panel{x: t.x, limit: limit, heading: "Counter of " + FocusName(t.Result)}
	top, note, name := limit.Name+" limit", limit.Terms, "left"
	value := func(remaining float64) float64 { return remaining }
	switch rates := limit.Limit.Rates; len(rates) {
	case 0:
		p.heading, p.detail = "Bucket of "+FocusName(t.Result), "tokens left"
		top, note, name = "burst", limiter.Decimal(capacity, 0), "tokens left"
	case 1:
		p.detail, name = things+" counted in the window", "spent"
		value = func(remaining float64) float64 { return capacity - remaining }
	default:
		// What remains is the least under any of the rates, so it does not tell one window's spend.
		p.detail = things + " left under the tightest rate"
	}

	levels, names := t.Focus.Remaining, []string{name}
	colors := append([]color.RGBA{green}, sky, pink, vermilion)
	if len(levels) > len(colors) {
		names = []string{fmt.Sprintf("most used of %d", len(levels)), fmt.Sprintf("least used of %d", len(levels))}
		levels = [][]float64{envelope(levels, math.Min), envelope(levels, math.Max)}
	} else if len(levels) > 1 {
		names = nil
		for replica := range levels {
			names = append(names, fmt.Sprintf("replica %d", replica))
		}
	}
	for i, level := range levels {
		s := series{points: t.lows(level, capacity, value), stroke: solid(colors[i], 1.5)}
		if len(levels) == 1 && len(limit.Limit.Rates) < 2 {
			s.fill = tint(colors[i])
		}
		p.add(s, names[i], "")
	}
	p.add(t.level(capacity), top, note)
	return p
}

// lows follows the lowest level within each column, so that a brief dip still shows.
func (t timeline) lows(levels []float64, capacity float64, value func(float64) float64) (points plotter.XYs) {
	each := (len(levels) + mostColumns - 1) / mostColumns
	low := capacity
	for steps := range slices.Chunk(levels, each) {
		if least := slices.Min(steps); !math.IsInf(least, 0) {
			low = least
		}
		points = append(points, plotter.XY{X: t.x.min + float64(len(points)*each)*t.Focus.Step.Seconds(), Y: value(low)})
	}
	return append(points, plotter.XY{X: min(t.x.max, t.x.min+float64(len(levels))*t.Focus.Step.Seconds()), Y: value(low)})
}

func envelope(levels [][]float64, pick func(a, b float64) float64) []float64 {
	edge := slices.Clone(levels[0])
	for _, level := range levels {
		for i := range edge {
			edge[i] = pick(edge[i], level[i])
		}
	}
	return edge
}

// replicasInUse counts the replicas on which the key in focus spent anything: only they add to what it may send.
func (t timeline) replicasInUse() (n int) {
	for _, level := range t.Focus.Remaining {
		if slices.Min(level) < t.Limits[t.Focus.Limit].Limit.Capacity {
			n++
		}
	}
	return max(1, n)
}
