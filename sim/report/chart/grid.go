package chart

import (
	"slices"

	"gonum.org/v1/plot/vg"
)

// A Grid is a body of stacks, side by side and then row under row.
type Grid struct {
	Stacks  []Stack
	Abreast int
	Width   vg.Length   // of each stack, by nature
	Heights []vg.Length // of the data in each stack's panels, by nature
}

// A Stack is panels one above another, on one x axis.
type Stack struct {
	Name, Finding string // above them, where stacks are compared
	Panels        []*Panel
	Filled        float64 // for a timeline, the share of the axis that its columns fill
}

const (
	stackGap    = 24
	captionRoom = 52
)

func (g *Grid) narrow() body {
	return &Grid{Stacks: g.Stacks, Abreast: 1, Width: 400, Heights: g.Heights}
}

func (g *Grid) rows() int { return (len(g.Stacks) + g.Abreast - 1) / g.Abreast }

// frame returns the height in a stack that is not data, and the natural height of what is.
func (g *Grid) frame() (text, data vg.Length) {
	text = xLabelRoom
	if g.Stacks[0].Name != "" {
		text += captionRoom
	}
	for _, height := range g.Heights {
		text, data = text+headingRoom+xTickRoom, data+height
	}
	return text, data
}

func (g *Grid) size(squeeze vg.Length) vg.Point {
	text, data := g.frame()
	return vg.Point{
		X: (g.Width*squeeze+stackGap)*vg.Length(g.Abreast) - stackGap, Y: (text + data*squeeze) * vg.Length(g.rows()),
	}
}

func (g *Grid) draw(s *sheet, area vg.Rectangle) {
	width, height := (area.Size().X+stackGap)/vg.Length(g.Abreast)-stackGap, area.Size().Y/vg.Length(g.rows())
	text, data := g.frame()
	heights := slices.Clone(g.Heights)
	for i := range heights {
		heights[i] = snap(heights[i] * (height - text) / data)
	}
	// All panels get the same margins, so that their axes line up.
	var left, right vg.Length
	for _, stack := range g.Stacks {
		for i, p := range stack.Panels {
			left, right = max(left, p.yTickRoom(s.typesetter, heights[i])),
				max(right, gutterFor(s.typesetter, p.Labels, min(width*0.36, 220)))
		}
	}
	for i, stack := range g.Stacks {
		x, top := area.Min.X+vg.Length(i%g.Abreast)*(width+stackGap), area.Max.Y-vg.Length(i/g.Abreast)*height
		stack.draw(s, box(x, top-height, x+width, snap(top)), left, right, heights)
	}
}

func (k Stack) draw(s *sheet, cell vg.Rectangle, left, right vg.Length, heights []vg.Length) {
	top, width := cell.Max.Y, cell.Size().X
	if k.Name != "" {
		s.rule(Solid(Ink, 1), cell.Min.X, top-12, cell.Max.X, top-12)
		s.writeLines([]textLine{s.fit(k.Name, columnFont, width), s.fit(k.Finding, subtitleFont, width)}, cell.Min.X,
			top-17)
		top -= captionRoom
	}
	all := box(snap(cell.Min.X+left), 0, snap(cell.Max.X-right), top-headingRoom)
	for i, p := range k.Panels {
		top -= headingRoom
		all.Min.Y = top - heights[i]
		p.draw(s, cell, box(all.Min.X, all.Min.Y, all.Max.X, top))
		top = all.Min.Y - xTickRoom
	}
	if whole := s.Size(); k.Filled > 0 {
		s.timelines = append(s.timelines, Region{
			Left: float64(100 * all.Min.X / whole.X), Top: float64(100 - 100*all.Max.Y/whole.Y),
			Width: k.Filled * float64(100*all.Size().X/whole.X), Height: float64(100 * all.Size().Y / whole.Y),
		})
	}
}
