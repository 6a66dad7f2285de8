package chart

import (
	"cmp"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

// Curves describes a figure of one quantity against another, in one or more panels.
type Curves struct {
	Title    string // the finding
	Subtitle string
	Caveats  []string
	Panels   []CurvePanel
}

// A CurvePanel is one pair of axes.
type CurvePanel struct {
	Heading string
	X, Y    Axis
	Lines   []Line
	Marks   []Mark // the first is the prominent one
}

// An Axis finds its own range.
type Axis struct {
	Label string // with its unit
	Log   bool   // where every value is above 0
	Share bool   // values run from 0 to 1, and read as percentages
}

// A Line joins its points from left to right.
type Line struct {
	Name   string
	Points []Point
	Dashed bool // a reference, such as a limit
}

// A Point that has Met its expectations is shaded.
type Point struct {
	X, Y float64
	Met  bool
}

// A Mark is a named point.
type Mark struct {
	Name string
	X, Y float64
}

// A line of more points than this is drawn without its dots.
const mostDots = 40

// Figure lays out the panels two abreast.
func (c Curves) Figure(o Options) Figure {
	g := &grid{abreast: 1, width: 860, heights: []vg.Length{340}}
	if len(c.Panels) > 1 {
		g.abreast, g.width, g.heights = 2, 520, []vg.Length{250}
	}
	for _, p := range c.Panels {
		g.stacks = append(g.stacks, stack{panels: []*panel{p.panel()}})
	}
	if len(g.stacks) == 0 {
		g.stacks = []stack{{panels: []*panel{CurvePanel{}.panel()}}}
	}
	return newFigure(o, c.Title, c.Subtitle, c.Caveats, g)
}

func (c CurvePanel) panel() *panel {
	p := &panel{heading: c.Heading, detail: c.Y.Label}
	if c.Heading == "" {
		p.heading, p.detail = c.Y.Label, ""
	}
	colors := []color.RGBA{blue, green, pink, sky, orange}
	if c.Y.Share {
		colors = []color.RGBA{orange, ink, pink, sky} // shares are of rejections, which are orange everywhere
	}
	var xs, ys []float64
	var met []stretch
	for i, line := range c.Lines {
		points := slices.DeleteFunc(slices.Clone(line.Points), func(p Point) bool { return !finite(p.X, p.Y) })
		if len(points) == 0 {
			continue
		}
		slices.SortStableFunc(points, func(a, b Point) int { return cmp.Compare(a.X, b.X) })
		s := series{stroke: limitStroke}
		if !line.Dashed {
			s = series{stroke: solid(colors[0], 1.5), dots: len(points) <= mostDots}
			if i == 0 {
				s.stroke.Width = 3 // so that it still shows where another runs along it
			}
			colors = append(colors[1:], colors[0])
		}
		for _, point := range points {
			s.points, xs, ys = append(s.points, plotter.XY{X: point.X, Y: point.Y}), append(xs, point.X), append(ys, point.Y)
		}
		if met = append(met, metStretches(points)...); line.Name != "" {
			p.add(s, line.Name, "")
		} else {
			p.series = append(p.series, s)
		}
	}
	for _, m := range c.Marks {
		if finite(m.X, m.Y) {
			p.marks, xs, ys = append(p.marks, m), append(xs, m.X), append(ys, m.Y)
		}
	}
	if len(xs) == 0 {
		p.blank, xs, ys = "Nothing to draw", []float64{0}, []float64{0}
	}
	p.x, p.y = c.X.spanning(xs, false), c.Y.spanning(ys, true)
	if p.y.log {
		p.detail = withLogNote(p.detail)
	}
	if p.x.log {
		p.x.label = withLogNote(p.x.label)
	}
	if len(met) > 0 {
		p.shade(band{metShade, met}, "expectations met", "")
	}
	return p
}

func finite(x, y float64) bool { return plotter.CheckFloats(x, y) == nil }

func withLogNote(label string) string {
	if open, hasUnit := strings.CutSuffix(label, ")"); hasUnit {
		return open + ", log scale)"
	}
	return strings.TrimSpace(label + " (log scale)")
}

// metStretches reaches from each run of met points a little towards its neighbours, so that a lone one shows.
func metStretches(points []Point) (stretches []stretch) {
	const reach = 0.15
	for i, point := range points {
		if !point.Met {
			continue
		}
		to := point.X + (points[min(i+1, len(points)-1)].X-point.X)*reach
		if i > 0 && points[i-1].Met {
			stretches[len(stretches)-1].to = to
		} else {
			stretches = append(stretches, stretch{point.X - (point.X-points[max(i-1, 0)].X)*reach, to})
		}
	}
	return stretches
}

// spanning returns an axis that holds the values, with a little air around them.
func (a Axis) spanning(values []float64, fromZero bool) axis {
	low, high := slices.Min(values), slices.Max(values)
	result := axis{label: a.Label, log: a.Log && low > 0}
	if a.Share {
		result.unit = shares
	} else if !slices.ContainsFunc(values, func(v float64) bool { return v != math.Trunc(v) }) {
		result.unit = counts
	}
	switch {
	case result.log:
		air := max(math.Pow(high/low, 0.04), 1.1)
		result.min, result.max = low/air, high*air
	case fromZero && low == 0 && high == 0:
		result.max = 1
	case fromZero:
		result.min, result.max = min(0, low*headroom), max(0, high*headroom)
	default:
		air := cmp.Or((high-low)*0.02, math.Abs(high)/2, 1)
		result.min, result.max = low-air, high+air
	}
	return result
}
