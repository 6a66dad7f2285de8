package report

import (
	"crypto/sha256"
	_ "embed" // the page's parts
	"encoding/base64"
	"html/template"
	"io"
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
	"github.com/ratelab/ratelab/sim/report/chart"
)

var (
	//go:embed html/page.html
	pageTemplate string
	//go:embed html/page.css
	pageStyle string
	//go:embed html/page.js
	pageScript string
)

type page struct {
	Document
	Evidence   Evidence
	Figure     *pageFigure
	Style      template.CSS
	Script     template.JS
	ScriptHash string // the page forbids every other script, and all fetching
}

type pageFigure struct {
	SVG       template.HTML
	Width     int
	Timelines []pageTimeline
}

// A pageTimeline is what the page's script shows as the pointer crosses one run's panels.
type pageTimeline struct {
	chart.Region
	chart.Moments
}

// HTML writes one page that needs no network: the answer, the figure, every
// section, and the evidence. The figure may be nil. Where it was drawn from
// runs, pass them too, and pointing at it shows their figures for that moment.
func HTML(w io.Writer, doc Document, figure chart.Figure, runs []*sim.Result, evidence Evidence) error {
	hash := sha256.Sum256([]byte(pageScript))
	p := page{
		Document: doc, Evidence: evidence,
		Style: template.CSS(pageStyle), Script: template.JS(pageScript), ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	if figure != nil {
		inline, err := figure.Inline()
		if err != nil {
			return err
		}
		p.Figure = &pageFigure{SVG: template.HTML(inline.SVG), Width: inline.Width}
		for i, region := range inline.Timelines[:min(len(runs), len(inline.Timelines))] {
			p.Figure.Timelines = append(p.Figure.Timelines, pageTimeline{region, chart.MomentsOf(runs[i])})
		}
	}
	parsed, err := template.New("page").Funcs(template.FuncMap{
		"text": limiter.Printable, "lines": limiter.PrintableLines, "numeric": isNumericColumn,
		"count": func(n int, noun string) string { return limiter.Count(int64(n), noun) },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return parsed.Execute(w, p)
}

func isNumericColumn(t *Table, column int) bool {
	return slices.ContainsFunc(t.Rows, func(row []Cell) bool { return row[column].Numeric })
}
