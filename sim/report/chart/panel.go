package chart

import (
	"image/color"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/ratelab/ratelab/sim/tally"
)

// A panel is one pair of axes and what is drawn between them, back to front.
type panel struct {
	heading, detail string // above it; between them they name the unit of y
	x, y            axis
	bands           []band
	series          []series
	restarts        []float64
	marks           []Mark
	labels          []label
	blank           string // why there is nothing to see

	limit     *tally.LimitResult // set when the panel is about one limit
	redundant bool               // it adds nothing to the others, so is drawn only on request
}

// A band shades stretches of x.
type band struct {
	color     color.RGBA
	stretches []stretch
}

type stretch struct{ from, to float64 }

// A series is a line, the area under it, or both.
type series struct {
	points  plotter.XYs
	stepped bool
	stroke  draw.LineStyle
	fill    color.Color
	dots    bool
}

func (r series) end() float64 { return r.points[len(r.points)-1].Y }

// add draws a series, and names it where it ends.
func (p *panel) add(s series, name, note string) {
	p.series = append(p.series, s)
	l := label{name: name, note: note, y: s.end(), stroke: s.stroke}
	if s.stroke.Width == 0 {
		l.fill = s.fill
	}
	p.labels = append(p.labels, l)
}

// shade draws a band, and names it at the top.
func (p *panel) shade(b band, name, note string) {
	p.bands = append(p.bands, b)
	p.labels = append(p.labels, label{name: name, note: note, y: math.Inf(1), fill: b.color})
}

// reach returns the range of y that the series need, which always holds 0.
func (p *panel) reach() (low, high float64) {
	for _, s := range p.series {
		least, most := plotter.Range(plotter.YValues{XYer: s.points})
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

func (p *panel) yTicks(height vg.Length) []plot.Tick {
	if p.blank != "" {
		return nil
	}
	return p.y.ticks(height, func(string) vg.Length { return min(max(leastYSpacing, height/8), max(height/2.8, 12)) })
}

// yTickRoom returns the width that the ticks of y need.
func (p *panel) yTickRoom(t typesetter, height vg.Length) (room vg.Length) {
	for _, tick := range p.yTicks(height) {
		room = max(room, t.whole(tick.Label, smallFont).width)
	}
	return room + yTickGap
}

// draw puts the data in the given rectangle, and the text around it, within cell.
func (p *panel) draw(s *sheet, cell, data vg.Rectangle) {
	p.drawHeading(s, cell, data.Max.Y+14)
	scales := plot.New()
	p.x.apply(&scales.X)
	p.y.apply(&scales.Y)
	canvas := draw.Canvas{Canvas: s.Canvas.Canvas, Rectangle: data}
	x, y := scales.Transforms(&canvas)

	for _, b := range p.bands {
		for _, stretch := range b.stretches {
			left := min(x(max(stretch.from, p.x.min)), data.Max.X-2)
			s.fill(box(left, data.Min.Y, max(x(min(stretch.to, p.x.max)), left+2), data.Max.Y), b.color)
		}
	}
	for _, tick := range p.yTicks(data.Size().Y) {
		s.rule(solid(gridGrey, 1), data.Min.X, y(tick.Value), data.Max.X, y(tick.Value))
		s.write(s.whole(tick.Label, smallFont), data.Min.X-yTickGap, y(tick.Value), flushRight)
	}
	p.drawXAxis(s, cell, data, x)
	var drawn [][]vg.Point
	for _, one := range p.series {
		drawn = append(drawn, one.draw(s, canvas, scales))
	}
	for _, at := range p.restarts {
		s.rule(restartStroke, x(at), data.Min.Y, x(at), data.Max.Y)
	}
	if p.blank != "" {
		s.write(s.fit(p.blank, subtitleFont, data.Size().X), canvas.Center().X, canvas.Center().Y, centred)
	}
	drawMarks(s, p.marks, data, drawn, func(m Mark) vg.Point { return vg.Point{X: x(m.X), Y: y(m.Y)} })
	drawLabels(s, p.labels, box(data.Max.X, data.Min.Y-4, cell.Max.X, data.Max.Y+4), func(value float64) vg.Length {
		return y(min(max(value, p.y.min), p.y.max))
	})
}

// drawHeading gives the detail, which holds the unit, its room first.
func (p *panel) drawHeading(s *sheet, cell vg.Rectangle, y vg.Length) {
	const gap = 8
	width := cell.Size().X - gap
	detail := s.fit(p.detail, subtitleFont, max(width*0.6, width-s.fit(p.heading, headingFont, width).width))
	heading := s.fit(p.heading, headingFont, width-detail.width+0.01)
	s.write(heading, cell.Min.X, y, flushLeft)
	s.write(detail, cell.Min.X+heading.width+gap, y, flushLeft)
}

func (p *panel) drawXAxis(s *sheet, cell, data vg.Rectangle, x func(float64) vg.Length) {
	floor := data.Min.Y
	s.rule(solid(axisGrey, 1), data.Min.X, floor, data.Max.X, floor)
	for _, tick := range p.x.ticks(data.Size().X, func(label string) vg.Length { return s.whole(label, smallFont).width + 30 }) {
		at, text := x(tick.Value), s.whole(tick.Label, smallFont)
		s.rule(solid(axisGrey, 1), at, floor, at, floor-4)
		s.write(text, min(max(at, cell.Min.X+text.width/2), cell.Max.X-text.width/2), floor-13, centred)
	}
	s.write(s.fit(p.x.label, labelFont, data.Size().X), (data.Min.X+data.Max.X)/2, floor-xTickRoom-xLabelRoom/2, centred)
}

// draw returns the places of the points.
func (r series) draw(s *sheet, canvas draw.Canvas, scales *plot.Plot) []vg.Point {
	line := plotter.Line{XYs: r.points, LineStyle: r.stroke, FillColor: r.fill}
	if r.stepped {
		line.StepStyle = plotter.PostStep
	}
	line.Plot(canvas, scales)
	x, y := scales.Transforms(&canvas)
	places := make([]vg.Point, len(r.points))
	for i, point := range r.points {
		if places[i] = (vg.Point{X: x(point.X), Y: y(point.Y)}); r.dots {
			s.dot(places[i], r.stroke.Width+1, round, r.stroke.Color)
		}
	}
	return places
}
