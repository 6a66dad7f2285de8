package timeline

import (
	"image/color"
	"slices"
	"time"

	"gonum.org/v1/plot/plotter"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/tally"
)

// A timeline has at most so many columns that each is wide enough to see, and
// room for at least so many that one still looks like a column.
const (
	mostColumns  = 600
	leastColumns = 5
)

// A view is a result as it is drawn: in columns of one or more of its bins.
type view struct {
	*tally.Result
	noun              string
	columns, binsEach int
	columnWidth       time.Duration
	x                 chart.Scale
	colored           []string // the limits that get lineColors, the same in each config
}

func newView(r *tally.Result) view {
	bins := len(r.Timeline.Events.Peak)
	t := view{Result: r, noun: r.Noun(), binsEach: (bins + mostColumns - 1) / mostColumns}
	t.columns, t.columnWidth = (bins+t.binsEach-1)/t.binsEach, time.Duration(r.Timeline.Bin)*time.Duration(t.binsEach)
	t.x = chart.Scale{Unit: chart.Seconds, Min: inSeconds(r.Timeline.Start)}
	t.x.Max = t.columnStart(max(t.columns, leastColumns))
	return t
}

func (t view) columnStart(column int) float64 {
	return t.x.Min + float64(column)*t.columnWidth.Seconds()
}

func (t view) hasVerdicts() bool { return !t.Profile() || t.Comparison != nil }

func (t view) colorOf(limit string) color.RGBA {
	if i := slices.Index(t.colored, limit); i >= 0 {
		return chart.LineColors[i]
	}
	return chart.AxisGrey
}

func inSeconds(s sim.Seconds) float64 { return time.Duration(s).Seconds() }

// perSecond starts a panel of rates.
func (t view) perSecond(heading, noun string) *chart.Panel {
	p := &chart.Panel{Heading: heading, Detail: noun + "s per second", X: t.x}
	if t.columnWidth > time.Second {
		p.Detail += ", peak of each " + words.Clock(t.columnWidth)
	}
	return p
}

func (t view) blank(heading, why string) *chart.Panel {
	return &chart.Panel{Heading: heading, Blank: why, X: t.x}
}

// peaks returns the count of the busiest second in each column.
func (t view) peaks(s tally.Series) []int64 { return t.regroup(s.Peak, slices.Max) }

func (t view) regroup(bins []int64, combine func([]int64) int64) (columns []int64) {
	for group := range slices.Chunk(bins, t.binsEach) {
		columns = append(columns, combine(group))
	}
	return columns
}

// steps makes a series that holds each value for the width of its column.
func (t view) steps(columns []int64) chart.Series {
	return chart.Steps(t.x.Min, t.columnWidth.Seconds(), columns)
}

// level makes the dashed line of a limit.
func (t view) level(y float64) chart.Series {
	return chart.Series{Points: plotter.XYs{{X: t.x.Min, Y: y}, {X: t.x.Max, Y: y}}, Stroke: chart.LimitStroke}
}

// limitNamed returns nil if the result has no such limit.
func (t view) limitNamed(name string) *tally.LimitResult {
	if i := slices.IndexFunc(t.Limits, func(l tally.LimitResult) bool { return l.Name == name }); i >= 0 {
		return &t.Limits[i]
	}
	return nil
}
