package chart

import (
	"image/color"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

func rgb(hex uint32) color.RGBA {
	return color.RGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 0xFF}
}

// Series take Okabe and Ito's colours, which colour-blind readers can tell apart.
var (
	Blue      = rgb(0x0072B2)
	Orange    = rgb(0xE69F00)
	Green     = rgb(0x009E73)
	Pink      = rgb(0xCC79A7)
	Sky       = rgb(0x56B4E9)
	vermilion = rgb(0xD55E00)

	paper    = rgb(0xFFFFFF)
	Ink      = rgb(0x1A1A1A)
	muted    = rgb(0x5F6368)
	AxisGrey = rgb(0x9AA0A6)
	gridGrey = rgb(0xE6E8EA)

	OutageShade     = rgb(0xDDD9E8)
	DivergenceShade = rgb(0xF4D9EA)
	metShade        = rgb(0xDDF1E9)

	// These name limits. Blue and orange are kept for admitted and rejected.
	LineColors = []color.RGBA{vermilion, Green, Sky, Pink}
)

var (
	titleFont    = typeface{size: 19, bold: true, color: Ink}
	subtitleFont = typeface{size: 13, color: muted}
	caveatFont   = typeface{size: 13, bold: true, color: rgb(0xA84300)}
	columnFont   = typeface{size: 15, bold: true, color: Ink}
	headingFont  = typeface{size: 13, bold: true, color: Ink}
	labelFont    = typeface{size: 12, color: Ink}
	smallFont    = typeface{size: 11, color: muted}
)

// Solid returns an unbroken stroke.
func Solid(c color.Color, width vg.Length) draw.LineStyle {
	return draw.LineStyle{Color: c, Width: width}
}

// The strokes of reference lines.
var (
	LimitStroke   = draw.LineStyle{Color: Ink, Width: 1.5, Dashes: []vg.Length{6, 4}}
	RestartStroke = draw.LineStyle{Color: Ink, Width: 1, Dashes: []vg.Length{1.5, 2.5}}
)

// Tint mixes a colour with white. Nothing is translucent, so all formats and printers agree.
func Tint(c color.Color) color.RGBA {
	pale := func(v uint32) uint8 { return 0xFF - (0xFF-uint8(v>>8))/7 }
	r, g, b, _ := c.RGBA()
	return color.RGBA{R: pale(r), G: pale(g), B: pale(b), A: 0xFF}
}
