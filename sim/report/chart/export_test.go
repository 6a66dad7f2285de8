package chart

import (
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/recorder"
)

// A Word is a line of text as it was drawn.
type Word struct {
	Text string
	Box  vg.Rectangle
}

// Record draws a figure, and returns what was drawn. It is for the tests that also need package timeline.
func Record(f Figure, viewerHasFonts bool) (words []Word, shapes []vg.Path, page vg.Rectangle) {
	t := typesetter{viewerHasFonts: viewerHasFonts}
	var canvas recorder.Canvas
	s := newSheet(&canvas, f.(*figure).page(t, 1), t)
	f.(*figure).draw(s)
	for _, action := range canvas.Actions {
		switch a := action.(type) {
		case *recorder.FillString:
			face := typeface{size: a.Size, bold: a.Font.Weight != 0}.face()
			words = append(words, Word{
				a.String, box(a.Point.X, a.Point.Y-a.Size*0.2, a.Point.X+face.Width(a.String), a.Point.Y+a.Size*0.75),
			})
		case *recorder.Fill:
			shapes = append(shapes, a.Path)
		case *recorder.Stroke:
			shapes = append(shapes, a.Path)
		}
	}
	return words, shapes, s.Rectangle
}

// StacksOf returns those of a figure that is a grid.
func StacksOf(f Figure) []Stack { return f.(*figure).body.(*Grid).Stacks }

// SizeOf returns a size in pixels.
func SizeOf(width, height int) Size { return Size{width, height} }

// Overlap reports whether two boxes do.
var Overlap = overlap
