package summary

import (
	"fmt"
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/report"
	"github.com/ratelab/ratelab/sim/tally"
)

// screenRows is how many rows of one table leave room on a screen for the rest.
const screenRows = 12

// byConfig gathers each run's rows into one table, which names the configs if there are several.
func byConfig(
	runs []*tally.Result, columns []string, rows func(r *tally.Result, add func(...report.Cell)),
) *report.Table {
	table := &report.Table{Columns: columns, Screen: screenRows * len(runs)}
	if len(runs) > 1 {
		table.Columns = append([]string{"config"}, columns...)
	}
	for _, r := range runs {
		rows(r, func(cells ...report.Cell) {
			if len(runs) > 1 {
				cells = append([]report.Cell{report.Text(r.Config)}, cells...)
			}
			table.Add(cells...)
		})
	}
	return table
}

// profileTable has a row for each kind of key, and for each limit that the server named.
func profileTable(r *tally.Result) *report.Table {
	table := &report.Table{
		Columns: []string{"by", "keys", "rejected by this limit", "busiest keys"}, Screen: screenRows,
	}
	for _, l := range r.Limits {
		busiest := keyList(l.Busiest, func(k tally.Key) int64 { return k.Events })
		if l.Name == tally.Unnamed {
			table.Add(report.Text("(the server named no limit)"), report.Dash, report.Int(l.Rejected), report.Dash)
		} else {
			table.Add(report.Text(l.Name), report.Int(l.Keys), report.When(namesLimits(r), report.Int(l.Rejected)),
				busiest)
		}
	}
	if !namesLimits(r) && r.Rejected > 0 {
		table.Rows = table.Rows[:len(table.Rows)-1] // the unnamed rejections, which are all of them
	}
	return table.Without("rejected by this limit")
}

func limitTable(runs []*tally.Result) *report.Table {
	if r := runs[0]; r.Profile() {
		return profileTable(r)
	}
	headings := numberHeadings(runs)
	const lastColumn = "keys that it rejected most"
	columns := slices.Concat([]string{"limit", "allows", "admitted", "rejected", "first", "keys"}, headings,
		[]string{lastColumn})
	return byConfig(runs, columns, func(r *tally.Result, add func(...report.Cell)) {
		if r.HasDetails() {
			return
		}
		for _, l := range r.Limits {
			first := report.Dash
			if l.First != nil {
				first = report.Number(time.Duration(*l.First).Seconds(), l.First.String())
			}
			row := []report.Cell{
				report.Text(l.Name), report.Ranked(l.Limit.PerSecond, l.Terms),
				report.When(l.Limit.Window != "", report.Int(l.Admitted)),
				report.Int(l.Rejected), first,
				report.Int(l.Keys),
			}
			for _, heading := range headings {
				row = append(row, numberCell(l.Numbers, heading))
			}
			add(append(row, keyList(l.Top, func(k tally.Key) int64 { return k.Rejected }))...)
		}
		for _, name := range r.SkippedLimits {
			add(append([]report.Cell{report.Text(name), report.Text("left out")},
				slices.Repeat([]report.Cell{report.Dash}, len(columns)-2)...)...)
		}
	}).Without("admitted", lastColumn)
}

// numberHeadings lists the columns that the runs' kinds of limiter add.
func numberHeadings(runs []*tally.Result) (headings []string) {
	for _, r := range runs {
		for _, l := range r.Limits {
			for _, n := range l.Numbers {
				if n.Heading != "" && !slices.Contains(headings, n.Heading) {
					headings = append(headings, n.Heading)
				}
			}
		}
	}
	return headings
}

func numberCell(numbers []limiter.Number, heading string) report.Cell {
	for _, n := range numbers {
		if n.Heading == heading {
			return report.Int(n.Value)
		}
	}
	return report.Dash
}

// tokenTable shows what limits with windows let through, and what any limit missed.
func tokenTable(runs []*tally.Result) *report.Table {
	columns := []string{
		"limit", "worst window", "unmetered requests", "tokens admitted", "unmetered", "excess", "unenforced",
	}
	return byConfig(runs, columns, func(r *tally.Result, add func(...report.Cell)) {
		for _, l := range r.Limits {
			if l.Limit.Window == "" && l.DutyCycle == 0 || r.Profile() {
				continue
			}
			add(slices.Concat([]report.Cell{report.Text(l.Name), WorstCell(l.Worst), report.Int(l.Unmetered)},
				tokenCells(l.Tokens, r.DutyCycle),
				[]report.Cell{dutyCell(r, l.DutyCycle)})...)
		}
	}).Without("worst window", "tokens admitted", "unmetered", "excess", "unenforced")
}

func tokenCells(tokens *tally.Tokens, dutyCycle float64) []report.Cell {
	if tokens == nil {
		return []report.Cell{report.Dash, report.Dash, report.Dash}
	}
	return []report.Cell{
		report.Int(tokens.Admitted), report.When(tokens.Unmetered > 0 || dutyCycle > 0, report.Int(tokens.Unmetered)),
		report.When(dutyCycle > 0, report.Int(tokens.Excess)),
	}
}

func dutyCell(r *tally.Result, share float64) report.Cell {
	return report.When(r.DutyCycle > 0, report.Number(share, words.Decimal(100*share, 2)+"%"))
}

func expectationTable(runs []*tally.Result) *report.Table {
	table := byConfig(runs, []string{"result", "wanted", "got"}, func(r *tally.Result, add func(...report.Cell)) {
		for _, e := range r.Expectations {
			add(report.Text(metOrFailed(e)), report.Text(e.Want), report.Text(e.Got))
		}
	})
	table.Screen, table.Uncut = 0, true // a failure must never be out of sight
	return table
}

func metOrFailed(e tally.Expectation) string {
	if e.Met {
		return "met"
	}
	return "FAILED"
}

// WorstCell shows how far a limit's worst window ran over.
func WorstCell(w *tally.Worst) report.Cell {
	if w == nil {
		return report.Dash
	}
	return report.Number(w.Multiple, fmt.Sprintf("%sx (%s in %s)",
		words.Decimal(w.Multiple, 2), report.Int(w.Spent).Text, w.Window))
}
