package chart

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A sheet is the canvas that a figure is being drawn on. Its origin is at the bottom left.
type sheet struct {
	draw.Canvas
	typesetter
	timelines []Region // those drawn so far
}

func newSheet(canvas vg.Canvas, p page, t typesetter) *sheet {
	return &sheet{Canvas: draw.Canvas{Canvas: canvas, Rectangle: vg.Rectangle{Max: p.extent()}}, typesetter: t}
}

// Which point of a line's width is put at the given x.
const (
	flushLeft  = 0
	centred    = 0.5
	flushRight = 1
)

// write draws a line with the middle of its height at y.
func (s *sheet) write(line textLine, x, y, align vg.Length) {
	if line.text == "" {
		return
	}
	s.SetColor(line.font.color)
	s.FillString(line.font.face(), vg.Point{X: x - line.width*align, Y: y - line.font.size*0.35}, line.text)
}

func (s *sheet) writeLines(lines []textLine, left, top vg.Length) {
	for _, line := range lines {
		s.write(line, left, top-line.font.lineHeight()/2, flushLeft)
		top -= line.font.lineHeight()
	}
}

func (s *sheet) fill(r vg.Rectangle, c color.Color) {
	s.SetColor(c)
	s.Fill(r.Path())
}

// rule draws a level or upright line on whole pixels, so that it is sharp.
func (s *sheet) rule(style draw.LineStyle, x0, y0, x1, y1 vg.Length) {
	s.StrokeLine2(style, snap(x0)+0.5, snap(y0)-0.5, snap(x1)+0.5, snap(y1)-0.5)
}

func snap(l vg.Length) vg.Length { return vg.Length(math.Round(float64(l))) }

// The corners of a dot that looks round, and of a diamond.
const (
	round   = 20
	diamond = 4
)

func (s *sheet) dot(at vg.Point, radius vg.Length, corners int, c color.Color) {
	outline := make([]vg.Point, corners)
	for i := range outline {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(corners))
		outline[i] = at.Add(vg.Point{X: vg.Length(cos), Y: vg.Length(sin)}.Scale(radius))
	}
	s.FillPolygon(c, outline)
}
