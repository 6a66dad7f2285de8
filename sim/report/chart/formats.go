package chart

import (
	"fmt"
	"html"
	"image"
	"image/png"
	"io"
	"strings"

	"git.sr.ht/~sbinet/gg"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/ratelab/ratelab/internal/words"
)

// Unless a size is asked for, a PNG has this many pixels to the unit, to stay sharp on a dense screen.
const pngZoom = 2

func (f *figure) Write(w io.Writer, format Format) error {
	switch format {
	case PNG:
		return f.writePNG(w)
	case PDF:
		return f.writePDF(w)
	default:
		inline, err := f.Inline()
		if err == nil {
			_, err = io.WriteString(w, inline.SVG)
		}
		return err
	}
}

func (f *figure) writePNG(w io.Writer) error {
	p := f.page(typesetter{}, pngZoom)
	// With a context of its own making, gonum would copy the image, which is large.
	pixels := image.NewRGBA(image.Rect(0, 0, p.width, p.height))
	context := gg.NewContextForRGBA(pixels)
	context.SetLineCapButt()
	context.InvertY()
	canvas := vgimg.NewWith(vgimg.UseImageWithContext(pixels, context), vgimg.UseDPI(p.dpi))
	f.draw(newSheet(canvas, p, typesetter{}))
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, pixels)
}

func (f *figure) Inline() (Inline, error) {
	t := typesetter{viewerHasFonts: true}
	p := f.page(t, 1)
	extent := p.extent()
	canvas := vgsvg.New(extent.X, extent.Y)
	s := newSheet(canvas, p, t)
	s.fill(s.Rectangle, paper) // or a dark page would show through
	f.draw(s)
	var drawn strings.Builder
	if _, err := canvas.WriteTo(&drawn); err != nil {
		return Inline{}, err
	}
	// gonum's own svg element is sized in points, has no title, and its font has no fallback.
	_, content, _ := strings.Cut(drawn.String(), "<g ")
	content = strings.ReplaceAll(content, `style="font-family:Liberation Sans;font-variant:normal;`, `style="`)
	svg := fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %.5g %.5g" role="img" aria-label="%s" `+
		`font-family="Liberation Sans, Arial, Helvetica, sans-serif" stroke-linejoin="round">`+"\n<g %s",
		p.width, p.height, extent.X, extent.Y, html.EscapeString(words.Printable(f.title)), content)
	return Inline{SVG: svg, Width: p.width, Timelines: s.timelines}, nil
}
