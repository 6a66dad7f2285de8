package report

import (
	"slices"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/tally"
)

// screenRows is how many rows of one table leave room on a screen for the rest.
const screenRows = 12

// byConfig gathers each run's rows into one table, which names the configs if there are several.
func byConfig(runs []*tally.Result, columns []string, rows func(r *tally.Result, add func(...Cell))) *Table {
	table := &Table{Columns: columns, Screen: screenRows * len(runs)}
	if len(runs) > 1 {
		table.Columns = append([]string{"config"}, columns...)
	}
	for _, r := range runs {
		rows(r, func(cells ...Cell) {
			if len(runs) > 1 {
				cells = append([]Cell{Text(r.Config)}, cells...)
			}
			table.Add(cells...)
		})
	}
	return table
}

// profileTable has a row for each kind of key, and for each limit that the server named.
func profileTable(r *tally.Result) *Table {
	table := &Table{Columns: []string{"by", "keys", "rejected by this limit", "busiest keys"}, Screen: screenRows}
	for _, l := range r.Limits {
		busiest := keyList(l.Busiest, func(k tally.Key) int64 { return k.Events })
		if l.Name == tally.Unnamed {
			table.Add(Text("(the server named no limit)"), Dash, Int(l.Rejected), Dash)
		} else {
			table.Add(Text(l.Name), Int(l.Keys), When(namesLimits(r), Int(l.Rejected)), busiest)
		}
	}
	if !namesLimits(r) && r.Rejected > 0 {
		table.Rows = table.Rows[:len(table.Rows)-1] // the unnamed rejections, which are all of them
	}
	return table.Without("rejected by this limit")
}

func limitTable(runs []*tally.Result) *Table {
	if r := runs[0]; r.Profile() {
		return profileTable(r)
	}
	headings := numberHeadings(runs)
	const lastColumn = "keys that it rejected most"
	columns := slices.Concat([]string{"limit", "allows", "admitted", "rejected", "first", "keys"}, headings,
		[]string{lastColumn})
	return byConfig(runs, columns, func(r *tally.Result, add func(...Cell)) {
		if r.HasDetails() {
			return
		}
		for _, l := range r.Limits {
			first := Dash
			if l.First != nil {
				first = Number(time.Duration(*l.First).Seconds(), l.First.String())
			}
			row := []Cell{
				Text(l.Name), Ranked(l.Limit.PerSecond, l.Terms), When(l.Limit.Window != "", Int(l.Admitted)),
				Int(l.Rejected), first,
				Int(l.Keys),
			}
			for _, heading := range headings {
				row = append(row, numberCell(l.Numbers, heading))
			}
			add(append(row, keyList(l.Top, func(k tally.Key) int64 { return k.Rejected }))...)
		}
		for _, name := range r.SkippedLimits {
			add(append([]Cell{Text(name), Text("left out")}, slices.Repeat([]Cell{Dash}, len(columns)-2)...)...)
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

func numberCell(numbers []limiter.Number, heading string) Cell {
	for _, n := range numbers {
		if n.Heading == heading {
			return Int(n.Value)
		}
	}
	return Dash
}

// tokenTable shows what limits with windows let through, and what any limit missed.
func tokenTable(runs []*tally.Result) *Table {
	columns := []string{
		"limit", "worst window", "unmetered requests", "tokens admitted", "unmetered", "excess", "unenforced",
	}
	return byConfig(runs, columns, func(r *tally.Result, add func(...Cell)) {
		for _, l := range r.Limits {
			if l.Limit.Window == "" && l.DutyCycle == 0 || r.Profile() {
				continue
			}
			add(slices.Concat([]Cell{Text(l.Name), worstCell(l.Worst), Int(l.Unmetered)},
				tokenCells(l.Tokens, r.DutyCycle),
				[]Cell{dutyCell(r, l.DutyCycle)})...)
		}
	}).Without("worst window", "tokens admitted", "unmetered", "excess", "unenforced")
}

func tokenCells(tokens *tally.Tokens, dutyCycle float64) []Cell {
	if tokens == nil {
		return []Cell{Dash, Dash, Dash}
	}
	return []Cell{
		Int(tokens.Admitted), When(tokens.Unmetered > 0 || dutyCycle > 0, Int(tokens.Unmetered)),
		When(dutyCycle > 0, Int(tokens.Excess)),
	}
}

func dutyCell(r *tally.Result, share float64) Cell {
	return When(r.DutyCycle > 0, Number(share, words.Decimal(100*share, 2)+"%"))
}

func expectationTable(runs []*tally.Result) *Table {
	table := byConfig(runs, []string{"result", "wanted", "got"}, func(r *tally.Result, add func(...Cell)) {
		for _, e := range r.Expectations {
			add(Text(metOrFailed(e)), Text(e.Want), Text(e.Got))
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
