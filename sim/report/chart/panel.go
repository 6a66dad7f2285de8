package chart

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Panel is one pair of axes and what is drawn between them, back to front.
type Panel struct {
	Heading, Detail string // above it; between them they name the unit of y
	X, Y            Scale
	Bands           []Band
	Series          []Series
	Restarts        []float64
	marks           []Mark
	Labels          []Label
	Blank           string // why there is nothing to see

	Subject   string // what the panel is about, if it is about one thing among several
	Redundant bool   // it adds nothing to the others, so is drawn only on request
}

// A Band shades stretches of x.
type Band struct {
	Color     color.RGBA
	Stretches []Stretch
}

// A Stretch is a range of x.
type Stretch struct{ From, To float64 }

// A Series is a line, the area under it, or both.
type Series struct {
	Points  plotter.XYs
	Stepped bool
	Stroke  draw.LineStyle
	Fill    color.Color
	Dots    bool
}

// End returns the height of the last point.
func (r Series) End() float64 { return r.Points[len(r.Points)-1].Y }

// Add draws a series, and names it where it ends.
func (p *Panel) Add(s Series, name, note string) {
	p.Series = append(p.Series, s)
	l := Label{Name: name, Note: note, Y: s.End(), Stroke: s.Stroke}
	if s.Stroke.Width == 0 {
		l.Fill = s.Fill
	}
	p.Labels = append(p.Labels, l)
}

// Shade draws a band, and names it at the top.
func (p *Panel) Shade(b Band, name, note string) {
	p.Bands = append(p.Bands, b)
	p.Labels = append(p.Labels, Label{Name: name, Note: note, Y: math.Inf(1), Fill: b.Color})
}

// Reach returns the range of y that the series need, which always holds 0.
func (p *Panel) Reach() (low, high float64) {
	for _, s := range p.Series {
		least, most := plotter.Range(plotter.YValues{XYer: s.Points})
		low, high = min(low, least), max(high, most)
	}
	return low, high
}

// The room that a panel needs around its data.
const (
	headingRoom   = 34
	xTickRoom     = 20
	xLabelRoom    = 18
	yTickGap      = 7
	leastYSpacing = 19
)

func (p *Panel) yTicks(height vg.Length) []plot.Tick {
	if p.Blank != "" {
		return nil
	}
	return p.Y.ticks(height, func(string) vg.Length { return min(max(leastYSpacing, height/8), max(height/2.8, 12)) })
}

// yTickRoom returns the width that the ticks of y need.
func (p *Panel) yTickRoom(t typesetter, height vg.Length) (room vg.Length) {
	for _, tick := range p.yTicks(height) {
		room = max(room, t.whole(tick.Label, smallFont).width)
	}
	return room + yTickGap
}

// draw puts the data in the given rectangle, and the text around it, within cell.
func (p *Panel) draw(s *sheet, cell, data vg.Rectangle) {
	p.drawHeading(s, cell, data.Max.Y+14)
	scales := plot.New()
	p.X.apply(&scales.X)
	p.Y.apply(&scales.Y)
	canvas := draw.Canvas{Canvas: s.Canvas.Canvas, Rectangle: data}
	x, y := scales.Transforms(&canvas)

	for _, b := range p.Bands {
		for _, stretch := range b.Stretches {
			left := min(x(max(stretch.From, p.X.Min)), data.Max.X-2)
			s.fill(box(left, data.Min.Y, max(x(min(stretch.To, p.X.Max)), left+2), data.Max.Y), b.Color)
		}
	}
	for _, tick := range p.yTicks(data.Size().Y) {
		s.rule(Solid(gridGrey, 1), data.Min.X, y(tick.Value), data.Max.X, y(tick.Value))
		s.write(s.whole(tick.Label, smallFont), data.Min.X-yTickGap, y(tick.Value), flushRight)
	}
	p.drawXAxis(s, cell, data, x)
	var drawn [][]vg.Point
	for _, one := range p.Series {
		drawn = append(drawn, one.draw(s, canvas, scales))
	}
	for _, at := range p.Restarts {
		s.rule(RestartStroke, x(at), data.Min.Y, x(at), data.Max.Y)
	}
	if p.Blank != "" {
		s.write(s.fit(p.Blank, subtitleFont, data.Size().X), canvas.Center().X, canvas.Center().Y, centred)
	}
	drawMarks(s, p.marks, data, drawn, func(m Mark) vg.Point { return vg.Point{X: x(m.X), Y: y(m.Y)} })
	drawLabels(s, p.Labels, box(data.Max.X, data.Min.Y-4, cell.Max.X, data.Max.Y+4), func(value float64) vg.Length {
		return y(min(max(value, p.Y.Min), p.Y.Max))
	})
}

// drawHeading gives the detail, which holds the unit, its room first.
func (p *Panel) drawHeading(s *sheet, cell vg.Rectangle, y vg.Length) {
	const gap = 8
	width := cell.Size().X - gap
	detail := s.fit(p.Detail, subtitleFont, max(width*0.6, width-s.fit(p.Heading, headingFont, width).width))
	heading := s.fit(p.Heading, headingFont, width-detail.width+0.01)
	s.write(heading, cell.Min.X, y, flushLeft)
	s.write(detail, cell.Min.X+heading.width+gap, y, flushLeft)
}

func (p *Panel) drawXAxis(s *sheet, cell, data vg.Rectangle, x func(float64) vg.Length) {
	floor := data.Min.Y
	s.rule(Solid(AxisGrey, 1), data.Min.X, floor, data.Max.X, floor)
	for _, tick := range p.X.ticks(data.Size().X, func(label string) vg.Length {
		return s.whole(label, smallFont).width + 30
	}) {
		at, text := x(tick.Value), s.whole(tick.Label, smallFont)
		s.rule(Solid(AxisGrey, 1), at, floor, at, floor-4)
		s.write(text, min(max(at, cell.Min.X+text.width/2), cell.Max.X-text.width/2), floor-13, centred)
	}
	s.write(s.fit(p.X.Label, labelFont, data.Size().X), (data.Min.X+data.Max.X)/2, floor-xTickRoom-xLabelRoom/2,
		centred)
}

// draw returns the places of the points.
func (r Series) draw(s *sheet, canvas draw.Canvas, scales *plot.Plot) []vg.Point {
	line := plotter.Line{XYs: r.Points, LineStyle: r.Stroke, FillColor: r.Fill}
	if r.Stepped {
		line.StepStyle = plotter.PostStep
	}
	line.Plot(canvas, scales)
	x, y := scales.Transforms(&canvas)
	places := make([]vg.Point, len(r.Points))
	for i, point := range r.Points {
		places[i] = (vg.Point{X: x(point.X), Y: y(point.Y)})
		if r.Dots {
			s.dot(places[i], r.Stroke.Width+1, round, r.Stroke.Color)
		}
	}
	return places
}

// An axis reaches this far beyond its highest value.
const headroom = 1.08

// ShareY gives panels of one kind the same scale, where they have the same unit.
func ShareY(row []*Panel) {
	for _, p := range row {
		p.Y = Scale{Unit: Counts, Max: headroom}
		for _, other := range row {
			if low, high := other.Reach(); other.Detail == p.Detail {
				p.Y.Min, p.Y.Max = min(p.Y.Min, low*headroom), max(p.Y.Max, high*headroom)
			}
		}
	}
}
