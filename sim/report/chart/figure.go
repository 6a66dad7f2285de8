package chart

import (
	"cmp"
	"io"
	"math"

	"gonum.org/v1/plot/vg"
)

// A Figure is a picture, ready to be written.
type Figure interface {
	Write(w io.Writer, format Format) error
	// Inline draws the figure for a web page.
	Inline() (Inline, error)
	// Narrow returns the figure laid out for a phone.
	Narrow() Figure
}

// Inline is a figure as part of a web page.
type Inline struct {
	SVG       string // an svg element, with all text escaped
	Width     int    // in pixels
	Timelines []Region
}

// A Region is where the columns of one result's Moments lie, in percent of the figure from its top left corner.
type Region struct{ Left, Top, Width, Height float64 }

// A body is what a figure shows under its title. One vg.Length is one pixel at the natural size.
type body interface {
	// size returns the room it takes with its data at a share of their natural size.
	size(squeeze vg.Length) vg.Point
	draw(s *sheet, area vg.Rectangle)
	narrow() body
}

const (
	margin = 20
	// Data can be squeezed to this share of their natural size before the text must shrink too.
	tightest = 0.55
)

type figure struct {
	title, subtitle string
	caveats         []string
	size            Size
	body            body
}

// NewFigure puts a title over a body. Options.Title replaces the finding.
func NewFigure(o Options, finding, subtitle string, caveats []string, b body) Figure {
	return &figure{title: cmp.Or(o.Title, finding), subtitle: subtitle, caveats: caveats, size: o.Size, body: b}
}

func (f *figure) Narrow() Figure {
	return NewFigure(Options{}, f.title, f.subtitle, f.caveats, f.body.narrow())
}

// A page is a figure's size in pixels, and how many of them make 72 of its own units.
type page struct {
	Size
	dpi int
}

func (p page) extent() vg.Point {
	return vg.Point{X: vg.Length(p.width), Y: vg.Length(p.height)}.Scale(vg.Inch / vg.Length(p.dpi))
}

// page magnifies a figure that is asked to be large, and squeezes one that is
// asked to be small. With no size asked for, zoom is the magnification.
func (f *figure) page(t typesetter, zoom vg.Length) page {
	needs := func(share vg.Length) vg.Point {
		size := f.body.size(share)
		return vg.Point{X: size.X + 2*margin, Y: size.Y + heightOf(f.header(t, size.X)) + 2*margin}
	}
	natural, size := needs(1), f.size
	if size == (Size{}) {
		zoom = min(zoom, maxPixels/max(natural.X, natural.Y))
		size = Size{int(math.Ceil(float64(natural.X * zoom))), int(math.Ceil(float64(natural.Y * zoom)))}
	}
	fit := func(needed vg.Point) vg.Length {
		return min(vg.Length(size.width)/needed.X, vg.Length(size.height)/needed.Y)
	}
	scale := max(fit(natural), min(1, fit(needs(tightest))))
	return page{size, max(1, int(scale*vg.Inch))}
}

func (f *figure) header(t typesetter, width vg.Length) []textLine {
	lines := append(t.wrap(f.title, titleFont, width, 3), t.wrap(f.subtitle, subtitleFont, width, 2)...)
	for _, caveat := range f.caveats {
		lines = append(lines, t.wrap(caveat, caveatFont, width, 2)...)
	}
	return lines
}

func (f *figure) draw(s *sheet) {
	area := inset(s.Rectangle, margin, margin, margin, margin)
	header := f.header(s.typesetter, area.Size().X)
	s.writeLines(header, area.Min.X, area.Max.Y)
	area.Max.Y -= heightOf(header)
	f.body.draw(s, area)
}

func inset(r vg.Rectangle, left, top, right, bottom vg.Length) vg.Rectangle {
	return box(r.Min.X+left, r.Min.Y+bottom, r.Max.X-right, r.Max.Y-top)
}

func box(left, bottom, right, top vg.Length) vg.Rectangle {
	return vg.Rectangle{Min: vg.Point{X: left, Y: bottom}, Max: vg.Point{X: right, Y: top}}
}

func overlap(a, b vg.Rectangle) bool {
	return a.Min.X < b.Max.X && b.Min.X < a.Max.X && a.Min.Y < b.Max.Y && b.Min.Y < a.Max.Y
}
