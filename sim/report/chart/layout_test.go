package chart_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gonum.org/v1/plot/vg"

	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/report/timeline"
)

func textOf(f chart.Figure) string {
	words, _, _ := chart.Record(f, false)
	var all strings.Builder
	for _, w := range words {
		all.WriteString(w.Text + "\n")
	}
	return all.String()
}

func TestNothingCollidesOrLeavesThePage(t *testing.T) {
	all := figures(chart.Options{})
	for name, f := range figures(chart.Options{}) {
		all[name+" narrow"] = f.Narrow()
	}
	for _, o := range []chart.Options{
		{Size: chart.SizeOf(200, 200)}, {Size: chart.SizeOf(640, 480), Title: longName},
		{Size: chart.SizeOf(3000, 300)}, {Size: chart.SizeOf(400, 1600), Panels: timeline.Panels},
	} {
		for name, f := range figures(o) {
			all[name+" "+o.Size.String()] = f
		}
	}
	for name, f := range all {
		t.Run(name, func(t *testing.T) {
			words, shapes, page := chart.Record(f, false)
			within := func(p vg.Point) bool { return p.X >= 0 && p.X <= page.Max.X && p.Y >= 0 && p.Y <= page.Max.Y }
			for i, a := range words {
				if !within(a.Box.Min) || !within(a.Box.Max) {
					t.Errorf("%q leaves the page", a.Text)
				}
				for _, b := range words[:i] {
					if chart.Overlap(a.Box, b.Box) {
						t.Fatalf("%q collides with %q", a.Text, b.Text)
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
	for name, f := range figures(chart.Options{}) {
		var picture bytes.Buffer
		if err := f.Write(&picture, chart.PNG); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if err := os.WriteFile(filepath.Join(t.ArtifactDir(), strings.ReplaceAll(name, " ", "-")+".png"),
			picture.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
