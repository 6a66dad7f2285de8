package chart

import (
	"slices"

	"gonum.org/v1/plot/vg"
)

// A grid is a body of stacks, side by side and then row under row.
type grid struct {
	stacks  []stack
	abreast int
	width   vg.Length   // of each stack, by nature
	heights []vg.Length // of the data in each stack's panels, by nature
}

// A stack is panels one above another, on one x axis.
type stack struct {
	name, finding string // above them, where stacks are compared
	panels        []*panel
	filled        float64 // for a timeline, the share of the axis that its columns fill
}

const (
	stackGap    = 24
	captionRoom = 52
)

func (g *grid) narrow() body {
	return &grid{stacks: g.stacks, abreast: 1, width: 400, heights: g.heights}
}

func (g *grid) rows() int { return (len(g.stacks) + g.abreast - 1) / g.abreast }

// frame returns the height in a stack that is not data, and the natural height of what is.
func (g *grid) frame() (text, data vg.Length) {
	text = xLabelRoom
	if g.stacks[0].name != "" {
		text += captionRoom
	}
	for _, height := range g.heights {
		text, data = text+headingRoom+xTickRoom, data+height
	}
	return text, data
}

func (g *grid) size(squeeze vg.Length) vg.Point {
	text, data := g.frame()
	return vg.Point{X: (g.width*squeeze+stackGap)*vg.Length(g.abreast) - stackGap, Y: (text + data*squeeze) * vg.Length(g.rows())}
}

func (g *grid) draw(s *sheet, area vg.Rectangle) {
	width, height := (area.Size().X+stackGap)/vg.Length(g.abreast)-stackGap, area.Size().Y/vg.Length(g.rows())
	text, data := g.frame()
	heights := slices.Clone(g.heights)
	for i := range heights {
		heights[i] = snap(heights[i] * (height - text) / data)
	}
	// All panels get the same margins, so that their axes line up.
	var left, right vg.Length
	for _, stack := range g.stacks {
		for i, p := range stack.panels {
			left, right = max(left, p.yTickRoom(s.typesetter, heights[i])), max(right, gutterFor(s.typesetter, p.labels, min(width*0.36, 220)))
		}
	}
	for i, stack := range g.stacks {
		x, top := area.Min.X+vg.Length(i%g.abreast)*(width+stackGap), area.Max.Y-vg.Length(i/g.abreast)*height
		stack.draw(s, box(x, top-height, x+width, snap(top)), left, right, heights)
	}
}

func (k stack) draw(s *sheet, cell vg.Rectangle, left, right vg.Length, heights []vg.Length) {
	top, width := cell.Max.Y, cell.Size().X
	if k.name != "" {
		s.rule(solid(ink, 1), cell.Min.X, top-12, cell.Max.X, top-12)
		s.writeLines([]textLine{s.fit(k.name, columnFont, width), s.fit(k.finding, subtitleFont, width)}, cell.Min.X, top-17)
		top -= captionRoom
	}
	all := box(snap(cell.Min.X+left), 0, snap(cell.Max.X-right), top-headingRoom)
	for i, p := range k.panels {
		top -= headingRoom
		all.Min.Y = top - heights[i]
		p.draw(s, cell, box(all.Min.X, all.Min.Y, all.Max.X, top))
		top = all.Min.Y - xTickRoom
	}
	if whole := s.Size(); k.filled > 0 {
		s.timelines = append(s.timelines, Region{
			Left: float64(100 * all.Min.X / whole.X), Top: float64(100 - 100*all.Max.Y/whole.Y),
			Width: k.filled * float64(100*all.Size().X/whole.X), Height: float64(100 * all.Size().Y / whole.Y),
		})
	}
}
