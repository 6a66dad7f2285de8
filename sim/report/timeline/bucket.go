package timeline

import (
	"fmt"
	"image/color"
	"math"
	"slices"
	"time"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/report/chart"
)

// More replicas than have colours here are drawn as their extremes.
var replicaColors = []color.RGBA{chart.Sky, chart.Pink, chart.Ink}

// bucket draws the level of the bucket or counter that is shown in detail, a line for each replica.
func (t view) bucket() *chart.Panel {
	if t.KeyDetail == nil {
		return t.blank("Bucket", "No limit was applied")
	}
	limit := &t.Limits[t.KeyDetail.Limit]
	capacity := limit.Limit.Capacity
	p := &chart.Panel{X: t.x, Subject: limit.Name, Heading: "Bucket of " + t.keyName(), Detail: "tokens left"}
	name, extreme, ceiling, note := "tokens left", "least", "burst", words.Decimal(capacity, 0)
	value := func(remaining float64) float64 { return remaining }
	if limit.Limit.Window != "" {
		things := t.noun + "s"
		if limit.Limit.Tokens {
			things = "tokens"
		}
		p.Heading, p.Detail = "Counter of "+t.keyName(), things+" counted in the window"
		name, extreme, ceiling, note = "spent", "peak", limit.Name+" limit", allowance(&limit.Limit)
		value = func(remaining float64) float64 { return capacity - remaining }
	}
	width := t.KeyDetail.Step * 2
	if t.columnWidth > time.Second {
		width, p.Detail = t.columnWidth, p.Detail+", "+extreme+" of each "+words.Clock(t.columnWidth)
	}

	levels, names := t.levelsByReplica()
	if len(levels) > len(replicaColors) {
		names = []string{fmt.Sprintf("most used of %d", len(levels)), fmt.Sprintf("least used of %d", len(levels))}
		levels = [][]float64{envelope(levels, math.Min), envelope(levels, math.Max)}
	}
	for i, level := range levels {
		s := chart.Series{
			Points: t.joinPoints(t.lows(level, width), width, value), Stroke: chart.Solid(t.colorOf(limit.Name), 1.5),
		}
		s.Dots = len(level) == 1 // traffic of one instant
		if len(levels) > 1 {
			// Each is thinner than the one beneath, so that replicas that run alike all show.
			s.Stroke = chart.Solid(replicaColors[i], 0.75+vg.Length(len(levels)-1-i)*1.75)
			name = names[i]
		} else {
			s.Fill = chart.Tint(s.Stroke.Color)
		}
		p.Add(s, name, "")
	}
	slices.Reverse(p.Labels) // lines that end level are named from the top in their order
	p.Add(t.level(capacity), ceiling, note)
	return p
}

// allowance writes what a limit with a window allows.
func allowance(l *limiter.Limit) string { return words.Decimal(l.Capacity, 0) + " in " + l.Window }

// levelsByReplica leaves out the replicas that the key never reached.
func (t view) levelsByReplica() (levels [][]float64, names []string) {
	for replica, level := range t.KeyDetail.Remaining {
		if slices.Min(level) < t.Limits[t.KeyDetail.Limit].Limit.Capacity {
			levels, names = append(levels, level), append(names, fmt.Sprintf("replica %d", replica))
		}
	}
	if len(levels) == 0 {
		return t.KeyDetail.Remaining[:1], nil
	}
	return levels, names
}

// lows returns the lowest level within each stretch of the width, so that a brief dip still shows.
func (t view) lows(levels []float64, width time.Duration) (lows []float64) {
	known := t.Limits[t.KeyDetail.Limit].Limit.Capacity
	for step, level := range levels {
		if !math.IsInf(level, 0) {
			known = level
		}
		if column := int((t.KeyDetail.Step*time.Duration(step) + t.KeyDetail.Step/2) / width); column < len(lows) {
			lows[column] = min(lows[column], known)
		} else {
			lows = append(lows, known)
		}
	}
	return lows
}

// joinPoints joins the middles of the stretches, and leaves out the points inside a level run.
func (t view) joinPoints(lows []float64, width time.Duration, value func(float64) float64) plotter.XYs {
	end := inSeconds(t.Timeline.End)
	points := plotter.XYs{{X: t.x.Min, Y: value(lows[0])}}
	for i, low := range lows {
		if low != lows[max(i-1, 0)] || low != lows[min(i+1, len(lows)-1)] {
			points = append(points, plotter.XY{X: min(end, t.x.Min+(float64(i)+0.5)*width.Seconds()), Y: value(low)})
		}
	}
	return append(points, plotter.XY{X: end, Y: value(lows[len(lows)-1])})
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

func (t view) keyName() string {
	limit := t.Limits[t.KeyDetail.Limit]
	if limit.Keys == 1 && t.KeyDetail.Key == "" {
		return "the " + chart.Brief(limit.Name) + " limit"
	}
	return chart.Brief(limit.Name) + " “" + chart.Brief(t.KeyDetail.Key) + "”"
}
