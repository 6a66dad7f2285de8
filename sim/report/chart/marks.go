package chart

import (
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const markRadius = 6

// drawMarks draws each mark, and puts its name in the nearest place that is free.
func drawMarks(s *sheet, marks []Mark, data vg.Rectangle, lines [][]vg.Point, place func(Mark) vg.Point) {
	var taken []vg.Rectangle
	for _, m := range marks {
		at := place(m)
		taken = append(taken, box(at.X-markRadius, at.Y-markRadius, at.X+markRadius, at.Y+markRadius))
	}
	names := make([]textLine, len(marks))
	for i, m := range marks {
		font, at := labelFont, place(m)
		font.bold = i == 0
		names[i] = s.fit(m.Name, font, data.Size().X*0.8)
		spot := freeSpot(at, vg.Point{X: names[i].width + 4, Y: font.lineHeight()}, data, taken, lines)
		taken = append(taken, spot)
		s.StrokeLines(Solid(muted, 0.75), leader(at, spot))
	}
	for i := len(marks) - 1; i >= 0; i-- {
		spot, at := taken[len(marks)+i], place(marks[i])
		s.fill(spot, paper)
		s.writeLines(names[i:i+1], spot.Min.X+2, spot.Max.Y)
		if i == 0 {
			s.dot(at, markRadius, round, paper)
			s.dot(at, markRadius-1, round, vermilion)
		} else {
			s.dot(at, markRadius+1, diamond, Ink)
		}
	}
}

// leader joins a point to the nearest place on its name.
func leader(at vg.Point, name vg.Rectangle) []vg.Point {
	return []vg.Point{at, {X: min(max(at.X, name.Min.X), name.Max.X), Y: min(max(at.Y, name.Min.Y), name.Max.Y)}}
}

func crosses(line []vg.Point, r vg.Rectangle) bool {
	return len((&draw.Canvas{Rectangle: r}).ClipLinesXY(line)) > 0
}

// freeSpot tries rings of places around a point. It would rather cross a line than cover text.
func freeSpot(at, size vg.Point, data vg.Rectangle, taken []vg.Rectangle, lines [][]vg.Point) (best vg.Rectangle) {
	directions := []vg.Point{
		{X: 1, Y: 1}, {X: -1, Y: 1}, {X: 1}, {X: -1}, {Y: 1}, {X: 1, Y: -1}, {X: -1, Y: -1}, {Y: -1},
	}
	leastCost := vg.Length(math.Inf(1))
	for distance := vg.Length(markRadius + 3); distance < 100; distance += 12 {
		for _, d := range directions {
			left := min(max(at.X+d.X*distance+(d.X-1)*size.X/2, data.Min.X), data.Max.X-size.X)
			bottom := min(max(at.Y+d.Y*distance+(d.Y-1)*size.Y/2, data.Min.Y+1), data.Max.Y-size.Y)
			spot, cost := box(left, bottom, left+size.X, bottom+size.Y), distance
			for _, other := range taken {
				if overlap(spot, other) {
					cost += 10_000
				} else if own := overlap(other, vg.Rectangle{Min: at, Max: at}); !own &&
					(overlap(inset(spot, -6, -6, -6, -6), other) || crosses(leader(at, spot), other)) {
					cost += 40 // it could be taken for the other's name
				}
			}
			for _, line := range lines {
				if crosses(line, spot) {
					cost += 60
				}
			}
			if cost < leastCost {
				best, leastCost = spot, cost
			}
		}
	}
	return best
}
