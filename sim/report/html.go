package report

import (
	"crypto/sha256"
	_ "embed" // the page's parts
	"encoding/base64"
	"html/template"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/report/chart"
	"github.com/ratelab/ratelab/sim/report/timeline"
	"github.com/ratelab/ratelab/sim/tally"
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
	Plots      []pagePlot
	Details    []timeline.Details // by run
	Evidence   Evidence
	Style      template.CSS
	Script     template.JS
	ScriptHash string // the page forbids every other script, and all fetching
}

// A pagePlot is the figure for one class of screen.
type pagePlot struct {
	Class     string
	SVG       template.HTML
	Width     int
	Timelines []chart.Region
}

// HTML writes one page that needs no network: the answer, the figure, every
// section, and the evidence. The figure may be nil. Where it was drawn from
// runs, pass them too, and pointing at it shows their counts for that moment.
func HTML(w io.Writer, doc Document, figure chart.Figure, runs []*tally.Result, evidence Evidence) error {
	hash := sha256.Sum256([]byte(pageScript))
	doc.Leads = max(1, doc.Leads)
	p := page{
		Document: doc, Evidence: evidence,
		Style: template.CSS(pageStyle), Script: template.JS(pageScript),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
	}
	if figure != nil {
		if err := p.addPlots(figure, runs); err != nil {
			return err
		}
	}
	parsed, err := template.New("page").Funcs(template.FuncMap{
		"text": words.Printable, "lines": words.PrintableLines, "numeric": isNumericColumn, "rows": tableRows,
		"count": func(n int, noun string) string { return words.Count(int64(n), noun) },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return parsed.Execute(w, p)
}

func (p *page) addPlots(figure chart.Figure, runs []*tally.Result) error {
	var timelines int
	for _, screen := range []struct {
		class  string
		figure chart.Figure
	}{{"wide", figure}, {"narrow", figure.Narrow()}} {
		inline, err := screen.figure.Inline()
		if err != nil {
			return err
		}
		timelines = min(len(runs), len(inline.Timelines))
		p.Plots = append(p.Plots, pagePlot{
			screen.class, template.HTML(inline.SVG), inline.Width, inline.Timelines[:timelines],
		})
	}
	for _, r := range runs[:timelines] {
		p.Details = append(p.Details, timeline.DetailsOf(r))
	}
	return nil
}

// tableRows does without the template, which takes seconds over the rows of a large sweep.
func tableRows(t *Table) template.HTML {
	opens := make([]string, len(t.Columns))
	for column := range opens {
		opens[column] = "<td>"
		if isNumericColumn(t, column) {
			opens[column] = `<td class="number">`
		}
	}
	var b strings.Builder
	for _, row := range t.Rows {
		b.WriteString("<tr>")
		for column, cell := range row {
			open := opens[column]
			if cell.Numeric {
				open = `<td data-value="` + cell.Plain() + `">`
			} else if cell.Ranked {
				open = `<td data-rank="` + strconv.FormatFloat(min(cell.Value, math.MaxFloat64), 'g', -1, 64) + `">`
			}
			b.WriteString(open + template.HTMLEscapeString(words.Printable(cell.Text)) + "</td>")
		}
		b.WriteString("</tr>\n")
	}
	return template.HTML(b.String())
}

func isNumericColumn(t *Table, column int) bool {
	return slices.ContainsFunc(t.Rows, func(row []Cell) bool { return row[column].Numeric })
}
