package lint

import (
	"fmt"
	"strings"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/config"
	"github.com/ratelab/ratelab/limiter/source"
	"github.com/ratelab/ratelab/sim/report"
)

type lintedFile struct {
	File        string            `json:"file"`
	Valid       bool              `json:"valid"`
	Limits      []limiter.Setting `json:"limits"`
	Sets        []lintedSet       `json:"sets"`
	Diagnostics diag.List         `json:"diagnostics"`
}

type lintedSet struct {
	File    string            `json:"file"`
	Line    int               `json:"line"`
	Valid   bool              `json:"valid"`
	Limits  []limiter.Setting `json:"limits"`
	Summary []string          `json:"summary"`
	Notes   []string          `json:"notes"`
}

// newReport shows each file's findings, and then its limits.
func newReport(verdicts []config.Verdict, strict bool) report.Output {
	var doc report.Document
	var files []lintedFile
	var all diag.List
	findings := &report.Table{Columns: []string{
		"file", "valid", "line", "column", "severity", "rule", "message", "server", "fix",
	}}
	for _, v := range verdicts {
		file := lintedFile{File: v.File, Valid: v.Valid(), Limits: v.Limits(), Diagnostics: v.Diagnostics}
		for _, set := range v.Sets {
			file.Sets = append(file.Sets, setOf(set))
		}
		files, all = append(files, file), append(all, v.Diagnostics...)
		doc.Sections = append(doc.Sections, file.sections()...)
		file.addRows(findings)
	}
	var last []string
	if len(files) > 1 {
		last = append(last, fmt.Sprintf("%s checked: %s.", words.Count(int64(len(files)), "file"), severityCounts(all)))
	}
	if strict && all.Has(diag.Warning) {
		last = append(last,
			"Under --strict a warning fails the check; --ignore RULE silences one that you have dealt with.")
	}
	if last != nil {
		doc.Sections = append(doc.Sections, report.Section{Lines: last})
	}
	return report.Output{Document: doc, CSV: findings, JSON: report.AsJSON(struct {
		Version int          `json:"version"`
		Files   []lintedFile `json:"files"`
	}{report.JSONVersion, files})}
}

func setOf(set *source.Set) lintedSet {
	s := lintedSet{
		File: set.File, Line: set.Line, Valid: set.Policy != nil,
		// JSON shows these as empty lists, and never as null.
		Limits: []limiter.Setting{}, Summary: []string{}, Notes: append([]string{}, set.Notes...),
	}
	if s.Valid {
		s.Limits, s.Summary = append(s.Limits, set.Policy.Settings()...), append(s.Summary, set.Policy.Summary()...)
	}
	return s
}

func (f lintedFile) sections() []report.Section {
	sections := []report.Section{{Heading: f.File + ": " + severityCounts(f.Diagnostics), Code: f.Diagnostics.Error()}}
	for i, set := range f.Sets {
		section := report.Section{Bullets: append(set.Summary, set.Notes...)}
		which := fmt.Sprintf("Set %d of %d, at %s:%d", i+1, len(f.Sets), set.File, set.Line)
		if len(f.Sets) > 1 {
			section.Lines = []string{which + ", has errors."}
		}
		if len(f.Sets) > 1 && set.Valid {
			section.Lines[0] = fmt.Sprintf("%s (--config '%s#%d'):", which, f.File, i+1)
		}
		if len(set.Limits) > 0 {
			section.Table = limitsInForce(set.Limits)
		}
		switch {
		case len(f.Sets) == 1 && len(f.Diagnostics) == 0:
			sections[0].Table, sections[0].Bullets = section.Table, section.Bullets
		case section.Lines != nil || section.Table != nil || len(section.Bullets) > 0:
			sections = append(sections, section)
		}
	}
	return sections
}

func limitsInForce(limits []limiter.Setting) *report.Table {
	table := &report.Table{Columns: []string{"limit", "allows"}, Uncut: true}
	for _, l := range limits {
		if l.Cells == nil {
			table.Add(report.Text(l.Name), report.Text(l.Terms))
		} else {
			table.Columns = l.Columns
			table.Add(report.CellsOf(l.Cells)...)
		}
	}
	return table
}

// addRows adds a row for each finding, or one for a file that has none.
func (f lintedFile) addRows(table *report.Table) {
	valid := report.Text(fmt.Sprint(f.Valid))
	for _, d := range f.Diagnostics {
		table.Add(report.Text(d.File), valid, report.Int(d.Line), report.Int(d.Column),
			report.Text(string(d.Severity)), report.Text(d.Rule), report.Text(d.Message), report.Text(d.Server),
			report.Text(d.Fix))
	}
	if len(f.Diagnostics) == 0 {
		table.Add(append([]report.Cell{report.Text(f.File), valid}, make([]report.Cell, len(table.Columns)-2)...)...)
	}
}

// severityCounts writes "1 error, 2 warnings", or "ok".
func severityCounts(diagnostics diag.List) string {
	counts := map[diag.Severity]int64{}
	for _, d := range diagnostics {
		counts[d.Severity]++
	}
	var parts []string
	for _, severity := range []diag.Severity{diag.Error, diag.Warning} {
		if counts[severity] > 0 {
			parts = append(parts, words.Count(counts[severity], string(severity)))
		}
	}
	if parts == nil {
		return "ok"
	}
	return strings.Join(parts, ", ")
}
