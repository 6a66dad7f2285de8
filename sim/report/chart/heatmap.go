package chart

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot/palette/brewer"
	"gonum.org/v1/plot/vg"

	"github.com/ratelab/ratelab/internal/words"
)

// HeatMap describes a figure of a share over two variables.
type HeatMap struct {
	Title          string // the finding
	Subtitle       string
	Caveats        []string
	XLabel, YLabel string
	Measure        string   // what the cells show, such as "Events rejected"
	Columns, Rows  []string // at least one of each
	Cells          [][]Cell // by row, from the bottom, and then by column
}

// A Cell is one share. One that has Met its expectations is marked.
type Cell struct {
	Part, Whole int64
	Met         bool
}

func (c Cell) share() float64 { return float64(c.Part) / float64(max(1, c.Whole)) }

// text drops the decimals that a small cell has no room for, but never rounds to none or all.
func (c Cell) text(brief bool) string {
	switch percent := 100 * c.share(); {
	case !brief || c.Part == 0 || c.Part == c.Whole:
		return words.Share(c.Part, c.Whole)
	case percent < 1:
		return "<1%"
	case percent > 99:
		return ">99%"
	default:
		return words.Decimal(percent, 0) + "%"
	}
}

// shadeTops holds the highest share of each shade. They crowd near 0, where limits are chosen.
var shadeTops = []float64{0, 0.001, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 1}

// From this shade on, text is white.
const firstDarkShade = 5

func (c Cell) shade() int {
	shade, _ := slices.BinarySearch(shadeTops, min(1, c.share()))
	return shade
}

// A side with more cells than this has them merged.
const mostCells = 64

// Figure shows each cell's value where there is room, and otherwise its shade alone.
func (h HeatMap) Figure(o Options) Figure {
	across, down := (len(h.Columns)+mostCells-1)/mostCells, (len(h.Rows)+mostCells-1)/mostCells
	if across*down > 1 {
		h = h.merged(across, down)
		h.Measure += fmt.Sprintf(", the worst of each %d × %d points", across, down)
	}
	ramp, _ := brewer.GetPalette(brewer.TypeSequential, "YlGnBu", len(shadeTops)) // it has 3 to 9 shades
	return NewFigure(o, h.Title, h.Subtitle, h.Caveats, heatBody{h, ramp.Colors()})
}

// merged makes one cell of each block. It shows the block's worst share, and is met only if all of it is.
func (h HeatMap) merged(across, down int) HeatMap {
	firsts := func(names []string, n int) (kept []string) {
		for block := range slices.Chunk(names, n) {
			kept = append(kept, block[0])
		}
		return kept
	}
	cells := h.Cells
	h.Columns, h.Rows, h.Cells = firsts(h.Columns, across), firsts(h.Rows, down), nil
	for rows := range slices.Chunk(cells, down) {
		worst := slices.Repeat([]Cell{{Met: true}}, len(h.Columns))
		for _, row := range rows {
			for x, cell := range row {
				block := &worst[x/across]
				block.Met = block.Met && cell.Met
				if cell.share() > block.share() {
					block.Part, block.Whole = cell.Part, cell.Whole
				}
			}
		}
		h.Cells = append(h.Cells, worst)
	}
	return h
}

type heatBody struct {
	HeatMap
	ramp []color.Color
}

const legendRoom = 150

// A heat map needs its width, so a narrow page has to scroll it.
func (h heatBody) narrow() body { return h }

func (h heatBody) size(squeeze vg.Length) vg.Point {
	width, height := min(max(44*len(h.Columns), 600), 900), min(max(28*len(h.Rows), 340), 620)
	return vg.Point{
		X: vg.Length(width)*squeeze + 60 + legendRoom,
		Y: vg.Length(height)*squeeze + headingRoom + xTickRoom + 2*xLabelRoom,
	}
}

func (h heatBody) draw(s *sheet, area vg.Rectangle) {
	rows, rowWidth := setNames(s, h.Rows)
	columns, columnWidth := setNames(s, h.Columns)
	data := inset(area, rowWidth+yTickGap, headingRoom+xLabelRoom, legendRoom, xTickRoom+xLabelRoom)
	size := vg.Point{X: data.Size().X / vg.Length(len(columns)), Y: data.Size().Y / vg.Length(len(rows))}
	cellAt := func(x, y int) vg.Rectangle {
		left, bottom := data.Min.X+vg.Length(x)*size.X, data.Min.Y+vg.Length(y)*size.Y
		return box(snap(left), snap(bottom), snap(left+size.X), snap(bottom+size.Y))
	}
	s.write(s.fit(h.Measure, headingFont, area.Size().X), area.Min.X, data.Max.Y+xLabelRoom+14, flushLeft)
	s.write(s.fit("↑ "+h.YLabel, labelFont, area.Size().X), area.Min.X, data.Max.Y+12, flushLeft)
	s.write(s.fit(h.XLabel+" →", labelFont, data.Size().X), centre(data).X, area.Min.Y+xLabelRoom/2, centred)
	for y := 0; y < len(rows); y += int(math.Ceil(float64(smallFont.lineHeight() / size.Y))) {
		s.write(rows[y], data.Min.X-yTickGap, centre(cellAt(0, y)).Y, flushRight)
	}
	for x := 0; x < len(columns); x += int(math.Ceil(float64((columnWidth + 6) / size.X))) {
		at := centre(cellAt(x, 0)).X
		s.rule(Solid(AxisGrey, 1), at, data.Min.Y, at, data.Min.Y-3)
		s.write(columns[x], max(at, columns[x].width/2), data.Min.Y-13, centred)
	}
	h.drawCells(s, size, cellAt)
	h.drawLegend(s, box(data.Max.X, data.Min.Y, area.Max.X, data.Max.Y), h.outlineMet(s, cellAt))
}

func centre(r vg.Rectangle) vg.Point { return r.Min.Add(r.Max).Scale(0.5) }

func setNames(s *sheet, names []string) (lines []textLine, widest vg.Length) {
	for _, name := range names {
		line := s.fit(name, smallFont, 110)
		lines, widest = append(lines, line), max(widest, line.width)
	}
	return lines, widest
}

func (h heatBody) drawCells(s *sheet, size vg.Point, cellAt func(x, y int) vg.Rectangle) {
	const leastLegible, roomForDecimals = 8, 64
	font := typeface{size: min(size.Y-3, size.X/3, max(11, size.X/6), 13)}
	for y, row := range h.Cells {
		for x, cell := range row {
			r := cellAt(x, y)
			s.fill(inset(r, 0, 1, 1, 0), h.ramp[cell.shade()])
			font.color = Ink
			if cell.shade() >= firstDarkShade {
				font.color = paper
			}
			mark := centre(r)
			if font.size >= leastLegible {
				s.write(s.whole(cell.text(size.X < roomForDecimals), font), mark.X, mark.Y, centred)
				mark = r.Max.Sub(vg.Point{X: 7, Y: 6})
			}
			if cell.Met {
				drawCheck(s, mark, min(3, size.X/4, size.Y/4), font.color)
			}
		}
	}
}

func drawCheck(s *sheet, at vg.Point, radius vg.Length, c color.Color) {
	s.StrokeLines(Solid(c, radius/2.5), []vg.Point{
		{X: at.X - radius, Y: at.Y}, {X: at.X - radius/3, Y: at.Y - radius*0.8},
		{X: at.X + radius, Y: at.Y + radius*0.8},
	})
}

// outlineMet draws the edge of the cells that meet expectations, and reports whether there are any.
func (h heatBody) outlineMet(s *sheet, cellAt func(x, y int) vg.Rectangle) (drawn bool) {
	met := func(x, y int) bool {
		return y >= 0 && y < len(h.Cells) && x >= 0 && x < len(h.Cells[y]) && h.Cells[y][x].Met
	}
	for y, row := range h.Cells {
		for x, cell := range row {
			r := inset(cellAt(x, y), -1, 0, 0, -1)
			for _, side := range []struct {
				inner bool
				edge  vg.Rectangle
			}{
				{met(x-1, y), box(r.Min.X, r.Min.Y, r.Min.X+2, r.Max.Y)}, {
					met(x+1, y), box(r.Max.X-2, r.Min.Y, r.Max.X, r.Max.Y),
				},
				{met(x, y-1), box(r.Min.X, r.Min.Y, r.Max.X, r.Min.Y+2)}, {
					met(x, y+1), box(r.Min.X, r.Max.Y-2, r.Max.X, r.Max.Y),
				},
			} {
				if cell.Met && !side.inner {
					s.fill(side.edge, Ink)
					drawn = true
				}
			}
		}
	}
	return drawn
}

func (h heatBody) drawLegend(s *sheet, area vg.Rectangle, anyMet bool) {
	const step = 18
	left, y := area.Min.X+14, area.Max.Y-step/2
	entry := func(c color.Color, name string) vg.Rectangle {
		sample := box(left, y-step/2+1, left+sampleWidth, y+step/2-1)
		s.fill(sample, c)
		s.write(s.whole(name, labelFont), left+sampleWidth+6, y, flushLeft)
		y -= step
		return sample
	}
	for shade := len(shadeTops) - 1; shade > 0; shade-- {
		entry(h.ramp[shade], "up to "+words.Decimal(100*shadeTops[shade], 1)+"%")
	}
	entry(h.ramp[0], "none")
	y -= step / 3
	if anyMet {
		sample := entry(Ink, "expectations met")
		s.fill(inset(sample, 2, 2, 2, 2), paper)
		drawCheck(s, centre(sample), 3, Ink)
	}
}
