package chart

import (
	"bytes"
	"encoding/xml"
	"image/png"
	"os/exec"
	"strings"
	"testing"
)

func written(t *testing.T, f Figure, format Format) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := f.Write(&b, format); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestTheSameInputGivesTheSameBytes(t *testing.T) {
	first, second := figures(Options{Size: Size{600, 400}}), figures(Options{Size: Size{600, 400}})
	for _, name := range []string{"odd names", "faults", "heat 5x4", "curve panels"} {
		for _, format := range []Format{PNG, SVG, PDF} {
			if !bytes.Equal(written(t, first[name], format), written(t, second[name], format)) {
				t.Errorf("%s differs as %s", name, format)
			}
		}
	}
	// Two writes within one second would not show a time stamp.
	if dates := bytes.Count(written(t, first["faults"], PDF), []byte("Date (D:19700101")); dates != 2 {
		t.Errorf("the PDF has %d fixed dates, want 2", dates)
	}
}

func TestPicturesHaveTheSizeAskedFor(t *testing.T) {
	for _, size := range []Size{{200, 200}, {901, 599}, {1600, 1300}} {
		f := must(Run(runs()["contained"], Options{Size: size}))
		picture := must(png.Decode(bytes.NewReader(written(t, f, PNG))))
		if got := picture.Bounds().Size(); got.X != size.width || got.Y != size.height {
			t.Errorf("a PNG of %v is %v", size, got)
		}
		var svg struct {
			Width  int `xml:"width,attr"`
			Height int `xml:"height,attr"`
		}
		if err := xml.Unmarshal(written(t, f, SVG), &svg); err != nil || (Size{svg.Width, svg.Height}) != size {
			t.Errorf("an SVG of %v is %v (%v)", size, svg, err)
		}
	}
}

func TestSVGKeepsNamesAsText(t *testing.T) {
	var svg struct {
		Text []string `xml:"g>text"`
	}
	f := must(Run(runs()["odd names"], Options{Title: awkwardName + "\uffff"}))
	if err := xml.Unmarshal(written(t, f, SVG), &svg); err != nil {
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
	read.Stdin = bytes.NewReader(written(t, must(Run(runs()["odd names"], Options{Title: title})), PDF))
	if text := string(must(read.Output())); !strings.HasPrefix(text, title) {
		t.Errorf("the PDF reads:\n%s", text)
	}
}

func TestSize(t *testing.T) {
	for text, want := range map[string]string{
		"900x600": "900x600", "900X600": "900x600", "900 × 600": "900x600", "900x600px": "900x600", "200x8000": "200x8000",
		"": "", "900": "", "900x": "", "9x6in": "", "900x600x2": "", "199x600": "", "900x8001": "", "-900x600": "",
	} {
		var size Size
		if err := size.Set(text); size.String() != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q and %v, want %q", text, size.String(), err, want)
		}
	}
}

func TestFormatOf(t *testing.T) {
	for path, want := range map[string]Format{"a.png": PNG, "b.c/A.SVG": SVG, "a.Pdf": PDF, "a.jpg": "", "png": "", "a.png/b": ""} {
		if got, err := FormatOf(path); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q and %v, want %q", path, got, err, want)
		}
	}
}
