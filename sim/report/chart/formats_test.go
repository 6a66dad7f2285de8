package chart_test

import (
	"bytes"
	"encoding/xml"
	"image/png"
	"os/exec"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/report/timeline"
)

func written(t *testing.T, f chart.Figure, format chart.Format) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := f.Write(&b, format); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestTheSameInputGivesTheSameBytes(t *testing.T) {
	first, second := figures(chart.Options{Size: chart.SizeOf(600, 400)}),
		figures(chart.Options{Size: chart.SizeOf(600, 400)})
	for _, name := range []string{"odd names", "faults", "heat 5x4", "curve panels"} {
		for _, format := range []chart.Format{chart.PNG, chart.SVG, chart.PDF} {
			if !bytes.Equal(written(t, first[name], format), written(t, second[name], format)) {
				t.Errorf("%s differs as %s", name, format)
			}
		}
	}
	// Two writes within one second would not show a time stamp.
	if dates := bytes.Count(written(t, first["faults"], chart.PDF), []byte("Date (D:19700101")); dates != 2 {
		t.Errorf("the PDF has %d fixed dates, want 2", dates)
	}
}

func TestPicturesHaveTheSizeAskedFor(t *testing.T) {
	for _, sides := range [][2]int{{200, 200}, {901, 599}, {1600, 1300}} {
		size := chart.SizeOf(sides[0], sides[1])
		f := must(timeline.Run(runs()["contained"], chart.Options{Size: size}))
		picture := must(png.Decode(bytes.NewReader(written(t, f, chart.PNG))))
		if got := picture.Bounds().Size(); got.X != sides[0] || got.Y != sides[1] {
			t.Errorf("a PNG of %v is %v", size, got)
		}
		var svg struct {
			Width  int `xml:"width,attr"`
			Height int `xml:"height,attr"`
		}
		if err := xml.Unmarshal(written(t, f, chart.SVG), &svg); err != nil ||
			chart.SizeOf(svg.Width, svg.Height) != size {
			t.Errorf("an SVG of %v is %v (%v)", size, svg, err)
		}
	}
}

func TestSVGKeepsNamesAsText(t *testing.T) {
	var svg struct {
		Text []string `xml:"g>text"`
	}
	f := must(timeline.Run(runs()["odd names"], chart.Options{Title: awkwardName + "\uffff"}))
	if err := xml.Unmarshal(written(t, f, chart.SVG), &svg); err != nil {
		t.Fatal(err)
	}
	if want := `</text><script>&amp; "Привет" 日本語 🙂\x1b[31m\n\x00\ufffd\uffff`; svg.Text[0] != want {
		t.Errorf("the title is %q, want %q", svg.Text[0], want)
	}
}

func TestPDFKeepsNamesAsText(t *testing.T) {
	if _, err := exec.LookPath("pdftotext"); err != nil {
		t.Skip("pdftotext is not on PATH")
	}
	const title = `Größe (×2) \ Привет “ci”`
	read := exec.CommandContext(t.Context(), "pdftotext", "-", "-")
	read.Stdin = bytes.NewReader(written(t, must(timeline.Run(runs()["odd names"], chart.Options{Title: title})),
		chart.PDF))
	if text := string(must(read.Output())); !strings.HasPrefix(text, title) {
		t.Errorf("the PDF reads:\n%s", text)
	}
}

func TestSize(t *testing.T) {
	for text, want := range map[string]string{
		"900x600": "900x600", "900X600": "900x600", "900 × 600": "900x600", "900x600px": "900x600",
		"200x8000": "200x8000",
		"":         "", "900": "", "900x": "", "9x6in": "", "900x600x2": "", "199x600": "", "900x8001": "",
		"-900x600": "",
	} {
		var size chart.Size
		if err := size.Set(text); size.String() != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q and %v, want %q", text, size.String(), err, want)
		}
	}
}

func TestFormatOf(t *testing.T) {
	for path, want := range map[string]chart.Format{"a.png": chart.PNG, "b.c/A.SVG": chart.SVG, "a.Pdf": chart.PDF,
		"a.jpg": "", "png": "", "a.png/b": ""} {
		if got, err := chart.FormatOf(path); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q and %v, want %q", path, got, err, want)
		}
	}
}
