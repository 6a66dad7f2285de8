package chart

import (
	"image/color"
	"sort"
	"strconv"
	"strings"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"

	"github.com/ratelab/ratelab/internal/words"
)

// No line of a figure has room for more characters than this.
const longestLine = 400

type typeface struct {
	size  vg.Length
	bold  bool
	color color.Color
}

func (t typeface) face() font.Face {
	wanted := font.Font{Typeface: "Liberation", Variant: "Sans"}
	if t.bold {
		wanted.Weight = xfont.WeightBold
	}
	return font.DefaultCache.Lookup(wanted, t.size)
}

func (t typeface) lineHeight() vg.Length { return t.size + t.size/4 + 1 }

func hasGlyph(face font.Face, r rune) bool {
	glyph, err := face.Face.GlyphIndex(nil, r)
	return err == nil && glyph != 0
}

// A textLine is safe to draw, and measured.
type textLine struct {
	text  string
	font  typeface
	width vg.Length
}

func heightOf(lines []textLine) (height vg.Length) {
	for _, line := range lines {
		height += line.font.lineHeight()
	}
	return height
}

// A typesetter makes any text into lines that fit.
type typesetter struct {
	// An SVG's viewer can draw the scripts that the built-in font lacks.
	viewerHasFonts bool
}

// legible spells out what could not be drawn, since a row of empty boxes would make all names alike.
func (t typesetter) legible(text string, f typeface) []rune {
	face := f.face()
	var runes []rune
	for _, r := range words.Printable(text) {
		if r < 0x7F || t.viewerHasFonts || hasGlyph(face, r) {
			runes = append(runes, r)
		} else {
			runes = append(runes, []rune(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))...)
		}
	}
	return runes
}

func measure(runes []rune, f typeface) textLine {
	face := f.face()
	line := textLine{text: string(runes), font: f}
	// Letter by letter, so without kerning, which only some formats apply and which only narrows.
	for _, r := range runes {
		if r < 0x7F || hasGlyph(face, r) {
			line.width += face.Width(string(r))
		} else {
			line.width += f.size * 1.25 // as wide as an emoji
		}
	}
	return line
}

// whole sets text that is known to be short.
func (t typesetter) whole(text string, f typeface) textLine { return measure(t.legible(text, f), f) }

// fit cuts from the middle, since long names differ at their ends.
func (t typesetter) fit(text string, f typeface, width vg.Length) textLine {
	runes := t.legible(text, f)
	if len(runes) <= longestLine {
		if line := measure(runes, f); line.width <= width {
			return line
		}
	}
	keeping := func(n int) textLine {
		return measure([]rune(string(runes[:n-n/2])+"…"+string(runes[len(runes)-n/2:])), f)
	}
	return keeping(sort.Search(min(len(runes), longestLine), func(n int) bool { return keeping(n+1).width > width }))
}

// wrap breaks between words where it can, and cuts what the last line has no room for.
func (t typesetter) wrap(text string, f typeface, width vg.Length, maxLines int) []textLine {
	var lines []textLine
	for rest := t.legible(strings.TrimSpace(text), f); len(rest) > 0; {
		room := sort.Search(min(len(rest), longestLine), func(n int) bool {
			return measure(rest[:n+1], f).width > width
		})
		if room == len(rest) || len(lines) == maxLines-1 {
			return append(lines, t.fit(string(rest), f, width))
		}
		head := string(rest[:room+1])
		if space := strings.LastIndexByte(head, ' '); space > len(head)/2 {
			room = len([]rune(head[:space]))
		}
		lines = append(lines, measure(rest[:room], f))
		rest = []rune(strings.TrimSpace(string(rest[room:])))
	}
	return lines
}

// Brief cuts a name that goes into a sentence, so that the rest of the sentence survives.
func Brief(name string) string {
	return typesetter{viewerHasFonts: true}.fit(name, labelFont, 250).text
}
