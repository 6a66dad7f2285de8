package chart

import (
	"io"
	"time"

	"codeberg.org/go-fonts/liberation/liberationsansbold"
	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"codeberg.org/go-pdf/fpdf"
	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/recorder"

	"github.com/ratelab/ratelab/internal/words"
)

// A pixel is 1/96 of an inch, and a PDF's point 1/72.
const pointsPerPixel = 0.75

// writePDF replays the drawing on fpdf itself, because gonum's PDF canvas
// garbles all text beyond ASCII, has no bold, and stamps the time.
func (f *figure) writePDF(w io.Writer) error {
	p := f.page(typesetter{}, 1)
	var drawing recorder.Canvas
	f.draw(newSheet(&drawing, p, typesetter{}))

	size := fpdf.SizeType{Wd: float64(p.width) * pointsPerPixel, Ht: float64(p.height) * pointsPerPixel}
	doc := pdfPage{fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: size}), size.Ht, size.Ht / float64(p.extent().Y)}
	doc.SetCreationDate(time.Unix(0, 0).UTC())
	doc.SetModificationDate(time.Unix(0, 0).UTC())
	doc.SetCatalogSort(true)
	doc.SetTitle(words.Printable(f.title), true)
	doc.AddUTF8FontFromBytes("sans", "", liberationsansregular.TTF)
	doc.AddUTF8FontFromBytes("sans", "B", liberationsansbold.TTF)
	doc.AddPage()
	doc.SetLineJoinStyle("round")
	for _, action := range drawing.Actions {
		doc.replay(action)
	}
	return doc.Output(w)
}

type pdfPage struct {
	*fpdf.Fpdf
	height, scale float64
}

// replay knows the actions that figures use: opaque colours, straight lines and level text.
func (p pdfPage) replay(action recorder.Action) {
	switch a := action.(type) {
	case *recorder.SetColor:
		r, g, b, _ := a.Color.RGBA()
		for _, set := range []func(r, g, b int){p.SetFillColor, p.SetDrawColor, p.SetTextColor} {
			set(int(r>>8), int(g>>8), int(b>>8))
		}
	case *recorder.SetLineWidth:
		p.SetLineWidth(float64(a.Width) * p.scale)
	case *recorder.SetLineDash:
		var dashes []float64
		for _, dash := range a.Dashes {
			dashes = append(dashes, float64(dash)*p.scale)
		}
		p.SetDashPattern(dashes, 0)
	case *recorder.Stroke:
		p.paint(a.Path, "D")
	case *recorder.Fill:
		p.paint(a.Path, "F")
	case *recorder.FillString:
		style := ""
		if a.Font.Weight == xfont.WeightBold {
			style = "B"
		}
		p.SetFont("sans", style, float64(a.Size)*p.scale)
		x, y := p.place(a.Point)
		p.Text(x, y, a.String)
	}
}

func (p pdfPage) paint(path vg.Path, style string) {
	for _, part := range path {
		switch part.Type {
		case vg.MoveComp:
			p.MoveTo(p.place(part.Pos))
		case vg.LineComp:
			p.LineTo(p.place(part.Pos))
		case vg.CloseComp:
			p.ClosePath()
		}
	}
	p.DrawPath(style)
}

func (p pdfPage) place(at vg.Point) (x, y float64) {
	return float64(at.X) * p.scale, p.height - float64(at.Y)*p.scale
}
