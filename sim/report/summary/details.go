package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/tally"
)

// detailSections shows the tables that the runs' kinds of limiter lay out for themselves.
func detailSections(runs []*tally.Result) (sections []report.Section) {
	var layouts []limiter.Table
	for _, r := range runs {
		for _, table := range ownTables(r) {
			if !slices.ContainsFunc(layouts, func(t limiter.Table) bool { return t.Heading == table.Heading }) {
				layouts = append(layouts, table)
			}
		}
	}
	for _, layout := range layouts {
		sections = append(sections, report.Section{Heading: layout.Heading, Table: joinTables(runs, layout)})
	}
	return sections
}

func ownTables(r *tally.Result) (tables []limiter.Table) {
	for _, l := range r.Limits {
		if l.Details != nil {
			tables = append(tables, l.Details.Tables...)
		}
	}
	return tables
}

// joinTables gathers the rows under one heading.
func joinTables(runs []*tally.Result, layout limiter.Table) *report.Table {
	return topByConfig(runs, screenRows, slices.Clone(layout.Columns), func(r *tally.Result) (cells [][]report.Cell) {
		var rows []limiter.Row
		for _, own := range ownTables(r) {
			if own.Heading == layout.Heading {
				rows = append(rows, own.Rows...)
			}
		}
		slices.SortStableFunc(rows, func(a, b limiter.Row) int { return slices.Compare(b.Rank, a.Rank) })
		for _, row := range rows {
			cells = append(cells, report.CellsOf(row.Cells))
		}
		return cells
	}).Without(layout.Columns...)
}

// topByConfig is byConfig for ranked rows. A screen shows the first few of each config, and so they come first.
func topByConfig(
	runs []*tally.Result, few int, columns []string, rowsOf func(*tally.Result) [][]report.Cell,
) *report.Table {
	var isTop []bool
	table := byConfig(runs, columns, func(r *tally.Result, add func(...report.Cell)) {
		for i, row := range rowsOf(r) {
			add(row...)
			isTop = append(isTop, i < few)
		}
	})
	var top, rest [][]report.Cell
	for i, row := range table.Rows {
		if isTop[i] {
			top = append(top, row)
		} else {
			rest = append(rest, row)
		}
	}
	table.Rows, table.Screen = slices.Concat(top, rest), len(top)
	return table
}

// headlines returns the findings that stand at one place in the answer, or that stand outside it.
func headlines(runs []*tally.Result, place limiter.Headline) []string {
	return findingsWhere(runs, func(f limiter.Finding) bool { return f.Headline == place })
}

// rangeSentence gives a prediction that depends on durations, which a recording has only roughly right.
func rangeSentence(r *tally.Result) string {
	factors := r.Kind.DurationFactors
	durations := fmt.Sprintf("at %s to %s times the recorded durations",
		words.Decimal(slices.Min(factors), 2), words.Decimal(slices.Max(factors), 2))
	if r.RejectedRange[0] == r.RejectedRange[1] {
		return fmt.Sprintf("Predicted: %s of %s are rejected, %s",
			cmp.Or(strings.TrimPrefix(report.Int(r.Rejected).Text, "0"), "none"), words.Count(r.Events, r.Noun()),
			durations)
	}
	return fmt.Sprintf("Predicted: %s of %s are rejected, %s; %s (%s) at exactly those durations",
		rangeCell(r.RejectedRange).Text, words.Count(r.Events, r.Noun()), durations,
		report.Int(r.Rejected).Text, words.Share(r.Rejected, r.Events))
}
