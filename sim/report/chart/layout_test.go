package chart

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/recorder"
)

// A word is a line of text as it was drawn.
type word struct {
	text string
	box  vg.Rectangle
}

func record(f Figure, t typesetter) (words []word, shapes []vg.Path, page vg.Rectangle) {
	var canvas recorder.Canvas
	s := newSheet(&canvas, f.(*figure).page(t, 1), t)
	f.(*figure).draw(s)
	for _, action := range canvas.Actions {
		switch a := action.(type) {
		case *recorder.FillString:
			face := typeface{size: a.Size, bold: a.Font.Weight != 0}.face()
			words = append(words, word{a.String, box(a.Point.X, a.Point.Y-a.Size*0.2, a.Point.X+face.Width(a.String), a.Point.Y+a.Size*0.75)})
		case *recorder.Fill:
			shapes = append(shapes, a.Path)
		case *recorder.Stroke:
			shapes = append(shapes, a.Path)
		}
	}
	return words, shapes, s.Rectangle
}

func textOf(f Figure) string {
	words, _, _ := record(f, typesetter{})
	var all strings.Builder
	for _, w := range words {
		all.WriteString(w.text + "\n")
	}
	return all.String()
}

func TestNothingCollidesOrLeavesThePage(t *testing.T) {
	all := figures(Options{})
	for name, f := range figures(Options{}) {
		all[name+" narrow"] = f.Narrow()
	}
	for _, o := range []Options{
		{Size: Size{200, 200}}, {Size: Size{640, 480}, Title: longName}, {Size: Size{3000, 300}}, {Size: Size{400, 1600}, Panels: Panels},
	} {
		for name, f := range figures(o) {
			all[name+" "+o.Size.String()] = f
		}
	}
	for name, f := range all {
		t.Run(name, func(t *testing.T) {
			words, shapes, page := record(f, typesetter{})
			within := func(p vg.Point) bool { return p.X >= 0 && p.X <= page.Max.X && p.Y >= 0 && p.Y <= page.Max.Y }
			for i, a := range words {
				if !within(a.box.Min) || !within(a.box.Max) {
					t.Errorf("%q leaves the page", a.text)
				}
				for _, b := range words[:i] {
					if overlap(a.box, b.box) {
						t.Fatalf("%q collides with %q", a.text, b.text)
					}
				}
			}
			for _, shape := range shapes {
				for _, part := range shape {
					if !within(part.Pos) {
						t.Fatalf("a shape reaches %v on a page of %v", part.Pos, page.Max)
					}
				}
			}
		})
	}
}

// To look at the pictures: go test ./sim/report/chart -run EveryCase -artifacts
func TestEveryCaseIsWritten(t *testing.T) {
	for name, f := range figures(Options{}) {
		var picture bytes.Buffer
		if err := f.Write(&picture, PNG); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if err := os.WriteFile(filepath.Join(t.ArtifactDir(), strings.ReplaceAll(name, " ", "-")+".png"), picture.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
