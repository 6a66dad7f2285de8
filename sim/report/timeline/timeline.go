package chart

import (
	"image/color"
	"slices"
	"time"

	"gonum.org/v1/plot/plotter"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/tally"
)

// A timeline has at most so many columns that each is wide enough to see, and
// room for at least so many that one still looks like a column.
const (
	mostColumns  = 600
	leastColumns = 5
)

// A timeline is a result as it is drawn: in columns of one or more of its bins.
type timeline struct {
	*tally.Result
	noun              string
	columns, binsEach int
	columnWidth       time.Duration
	x                 Scale
	colored           []string // the limits that get lineColors, the same in each config
}

func newTimeline(r *tally.Result) timeline {
	bins := len(r.Timeline.Events.Peak)
	t := timeline{Result: r, noun: r.Noun(), binsEach: (bins + mostColumns - 1) / mostColumns}
	t.columns, t.columnWidth = (bins+t.binsEach-1)/t.binsEach, time.Duration(r.Timeline.Bin)*time.Duration(t.binsEach)
	t.x = Scale{Unit: Seconds, Min: inSeconds(r.Timeline.Start)}
	t.x.Max = t.columnStart(max(t.columns, leastColumns))
	return t
}

func (t timeline) columnStart(column int) float64 {
	return t.x.Min + float64(column)*t.columnWidth.Seconds()
}

func (t timeline) hasVerdicts() bool { return !t.Profile() || t.Comparison != nil }

func (t timeline) colorOf(limit string) color.RGBA {
	if i := slices.Index(t.colored, limit); i >= 0 {
		return LineColors[i]
	}
	return AxisGrey
}

func inSeconds(s sim.Seconds) float64 { return time.Duration(s).Seconds() }

// perSecond starts a panel of rates.
func (t timeline) perSecond(heading, noun string) *Panel {
	p := &Panel{Heading: heading, Detail: noun + "s per second", X: t.x}
	if t.columnWidth > time.Second {
		p.Detail += ", peak of each " + words.Clock(t.columnWidth)
	}
	return p
}

func (t timeline) blank(heading, why string) *Panel {
	return &Panel{Heading: heading, Blank: why, X: t.x}
}

// peaks returns the count of the busiest second in each column.
func (t timeline) peaks(s tally.Series) []int64 { return t.regroup(s.Peak, slices.Max) }

func (t timeline) regroup(bins []int64, combine func([]int64) int64) (columns []int64) {
	for group := range slices.Chunk(bins, t.binsEach) {
		columns = append(columns, combine(group))
	}
	return columns
}

func sum(counts []int64) (total int64) {
	for _, n := range counts {
		total += n
	}
	return total
}

// steps makes a series that holds each value for the width of its column.
func (t timeline) steps(columns []int64) Series {
	s := Series{Stepped: true}
	for i, value := range columns {
		if i == 0 || value != columns[i-1] {
			s.Points = append(s.Points, plotter.XY{X: t.columnStart(i), Y: float64(value)})
		}
	}
	s.Points = append(s.Points, plotter.XY{X: t.columnStart(len(columns)), Y: s.End()})
	return s
}

// level makes the dashed line of a limit.
func (t timeline) level(y float64) Series {
	return Series{Points: plotter.XYs{{X: t.x.Min, Y: y}, {X: t.x.Max, Y: y}}, Stroke: LimitStroke}
}

// limitNamed returns nil if the result has no such limit.
func (t timeline) limitNamed(name string) *tally.LimitResult {
	if i := slices.IndexFunc(t.Limits, func(l tally.LimitResult) bool { return l.Name == name }); i >= 0 {
		return &t.Limits[i]
	}
	return nil
}
