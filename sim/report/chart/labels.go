package chart

import (
	"cmp"
	"image/color"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Label names a series in the gutter to the right of its panel, beside a sample of its fill or stroke.
type Label struct {
	Name, Note string
	Y          float64
	Fill       color.Color
	Stroke     draw.LineStyle
}

const (
	sampleLeft  = 8
	sampleWidth = 16
	labelIndent = sampleLeft + sampleWidth + 5
	labelGap    = 2
)

// gutterFor returns the width that the labels would like.
func gutterFor(t typesetter, labels []Label, most vg.Length) (width vg.Length) {
	for _, l := range labels {
		width = max(width, t.fit(l.Name, labelFont, most).width, t.fit(l.Note, smallFont, most).width)
	}
	if len(labels) == 0 {
		return sampleLeft
	}
	return min(width+labelIndent+1, most)
}

func drawLabels(s *sheet, labels []Label, gutter vg.Rectangle, y func(float64) vg.Length) {
	labels = slices.Clone(labels)
	slices.SortStableFunc(labels, func(a, b Label) int { return cmp.Compare(a.Y, b.Y) })
	texts := setLabels(s.typesetter, labels, gutter.Size().X-labelIndent, gutter.Size().Y)
	wanted, heights := make([]vg.Length, len(labels)), make([]vg.Length, len(labels))
	for i, l := range labels {
		heights[i] = heightOf(texts[i]) + labelGap
		wanted[i] = y(l.Y) + texts[i][0].font.lineHeight()/2 - heights[i]
	}
	for i, bottom := range spread(wanted, heights, gutter.Min.Y, gutter.Max.Y) {
		top := bottom + heights[i]
		left, middle := gutter.Min.X+sampleLeft, top-texts[i][0].font.lineHeight()/2
		if l := labels[i]; l.Fill != nil {
			s.fill(box(left, middle-4.5, left+sampleWidth, middle+4.5), l.Fill)
		} else if l.Stroke.Width > 0 {
			s.StrokeLine2(l.Stroke, left, middle, left+sampleWidth, middle)
		}
		s.writeLines(texts[i], gutter.Min.X+labelIndent, top)
	}
}

// setLabels gives up the notes, and then type size, until all the labels fit.
func setLabels(t typesetter, labels []Label, width, height vg.Length) [][]textLine {
	texts := make([][]textLine, len(labels))
	for name, notes := labelFont, true; ; notes = false {
		var total vg.Length
		for i, l := range labels {
			texts[i] = []textLine{t.fit(l.Name, name, width)}
			if notes && l.Note != "" {
				texts[i] = append(texts[i], t.fit(l.Note, smallFont, width))
			}
			total += heightOf(texts[i]) + labelGap
		}
		if total <= height || name.size <= 1 {
			return texts
		}
		if !notes {
			name.size--
		}
	}
}

// spread stacks boxes in their order between floor and ceiling, each as near as can be to
// the bottom that it wants. Boxes that would overlap move together, centred on where they want to be.
func spread(wanted, heights []vg.Length, floor, ceiling vg.Length) []vg.Length {
	type cluster struct {
		boxes          int
		height, wishes vg.Length // wishes adds up where each box would put the cluster's bottom
	}
	bottom := func(p cluster) vg.Length { return max(floor, min(p.wishes/vg.Length(p.boxes), ceiling-p.height)) }
	var clusters []cluster
	for i := range wanted {
		top := cluster{1, heights[i], wanted[i]}
		for len(clusters) > 0 {
			under := clusters[len(clusters)-1]
			if bottom(under)+under.height <= bottom(top) {
				break
			}
			top = cluster{
				under.boxes + top.boxes, under.height + top.height,
				under.wishes + top.wishes - under.height*vg.Length(top.boxes),
			}
			clusters = clusters[:len(clusters)-1]
		}
		clusters = append(clusters, top)
	}
	var bottoms []vg.Length
	for _, p := range clusters {
		at := bottom(p)
		for range p.boxes {
			bottoms = append(bottoms, at)
			at += heights[len(bottoms)-1]
		}
	}
	return bottoms
}
