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
	Beside  *Panel // if set, it is drawn to the left, and the pair takes a row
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
	g := &Grid{Abreast: 1, Width: 860, Heights: []vg.Length{340}}
	for _, p := range c.Panels {
		if p.Beside != nil {
			g.Stacks = append(g.Stacks, Stack{Panels: []*Panel{p.Beside}})
		}
		g.Stacks = append(g.Stacks, Stack{Panels: []*Panel{p.panel()}})
	}
	if len(g.Stacks) > 1 {
		g.Abreast, g.Width, g.Heights = 2, 540, []vg.Length{230}
	}
	if len(g.Stacks) == 0 {
		g.Stacks = []Stack{{Panels: []*Panel{CurvePanel{}.panel()}}}
	}
	return NewFigure(o, c.Title, c.Subtitle, c.Caveats, g)
}

func (c CurvePanel) panel() *Panel {
	p := &Panel{Heading: c.Heading, Detail: c.Y.Label}
	if c.Heading == "" {
		p.Heading, p.Detail = c.Y.Label, ""
	}
	colors := []color.RGBA{Blue, Green, Pink, Sky, Orange}
	if c.Y.Share {
		colors = []color.RGBA{Orange, Ink, Pink, Sky} // shares are of rejections, which are orange everywhere
	}
	var xs, ys []float64
	var met []Stretch
	for i, line := range c.Lines {
		points := slices.DeleteFunc(slices.Clone(line.Points), func(p Point) bool { return !finite(p.X, p.Y) })
		if len(points) == 0 {
			continue
		}
		slices.SortStableFunc(points, func(a, b Point) int { return cmp.Compare(a.X, b.X) })
		s := Series{Stroke: LimitStroke}
		if !line.Dashed {
			s = Series{Stroke: Solid(colors[0], 1.5), Dots: len(points) <= mostDots}
			if i == 0 {
				s.Stroke.Width = 3 // so that it still shows where another runs along it
			}
			colors = append(colors[1:], colors[0])
		}
		for _, point := range points {
			s.Points, xs, ys = append(s.Points, plotter.XY{X: point.X, Y: point.Y}), append(xs, point.X),
				append(ys, point.Y)
		}
		met = append(met, metStretches(points)...)
		if line.Name != "" {
			p.Add(s, line.Name, "")
		} else {
			p.Series = append(p.Series, s)
		}
	}
	for _, m := range c.Marks {
		if finite(m.X, m.Y) {
			p.marks, xs, ys = append(p.marks, m), append(xs, m.X), append(ys, m.Y)
		}
	}
	if len(xs) == 0 {
		p.Blank, xs, ys = "Nothing to draw", []float64{0}, []float64{0}
	}
	p.X, p.Y = c.X.spanning(xs, false), c.Y.spanning(ys, true)
	if p.Y.Log {
		p.Detail = withLogNote(p.Detail)
	}
	if p.X.Log {
		p.X.Label = withLogNote(p.X.Label)
	}
	if len(met) > 0 {
		p.Shade(Band{metShade, met}, "expectations met", "")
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
func metStretches(points []Point) (stretches []Stretch) {
	const reach = 0.15
	for i, point := range points {
		if !point.Met {
			continue
		}
		to := point.X + (points[min(i+1, len(points)-1)].X-point.X)*reach
		if i > 0 && points[i-1].Met {
			stretches[len(stretches)-1].To = to
		} else {
			stretches = append(stretches, Stretch{point.X - (point.X-points[max(i-1, 0)].X)*reach, to})
		}
	}
	return stretches
}

// spanning returns an axis that holds the values, with a little air around them.
func (a Axis) spanning(values []float64, fromZero bool) Scale {
	low, high := slices.Min(values), slices.Max(values)
	result := Scale{Label: a.Label, Log: a.Log && low > 0}
	if a.Share {
		result.Unit = Shares
	} else if !slices.ContainsFunc(values, func(v float64) bool { return v != math.Trunc(v) }) {
		result.Unit = Counts
	}
	switch {
	case result.Log:
		air := max(math.Pow(high/low, 0.04), 1.1)
		result.Min, result.Max = low/air, high*air
	case fromZero && low == 0 && high == 0:
		result.Max = 1
	case fromZero:
		result.Min, result.Max = min(0, low*headroom), max(0, high*headroom)
	default:
		air := cmp.Or((high-low)*0.02, math.Abs(high)/2, 1)
		result.Min, result.Max = low-air, high+air
	}
	return result
}
