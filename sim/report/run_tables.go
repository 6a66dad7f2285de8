package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim"
)

// screenRows is how many rows of one table leave room on a screen for the rest.
const screenRows = 12

var dash = Text("-")

// byConfig gathers each run's rows into one table, which names the configs if there are several.
func byConfig(runs []*sim.Result, columns []string, rows func(r *sim.Result, add func(...Cell))) *Table {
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

// without drops the named columns that hold nothing but dashes.
func (t *Table) without(names ...string) *Table {
	for _, name := range names {
		i := slices.Index(t.Columns, name)
		if slices.ContainsFunc(t.Rows, func(row []Cell) bool { return row[i] != dash }) {
			continue
		}
		t.Columns = slices.Delete(t.Columns, i, i+1)
		for r := range t.Rows {
			t.Rows[r] = slices.Delete(t.Rows[r], i, i+1)
		}
	}
	return t
}

func when(shown bool, cell Cell) Cell {
	if shown {
		return cell
	}
	return dash
}

// profileTable has a row for each kind of key, and for each limit that the server named.
func profileTable(r *sim.Result) *Table {
	table := &Table{Columns: []string{"by", "keys", "rejected by this limit", "busiest keys"}, Screen: screenRows}
	for _, l := range r.Limits {
		busiest := keyList(l.Busiest, func(k sim.Key) int64 { return k.Events })
		if l.Name == sim.Unnamed {
			table.Add(Text("(the server named no limit)"), dash, Int(l.Rejected), dash)
		} else {
			table.Add(Text(l.Name), Int(l.Keys), when(namesLimits(r), Int(l.Rejected)), busiest)
		}
	}
	if !namesLimits(r) && r.Rejected > 0 {
		table.Rows = table.Rows[:len(table.Rows)-1] // the unnamed rejections, which are all of them
	}
	return table.without("rejected by this limit")
}

func limitTable(runs []*sim.Result) *Table {
	if r := runs[0]; r.Profile() {
		return profileTable(r)
	}
	columns := []string{"limit", "allows", "admitted", "rejected", "first", "keys", "evictions", "keys that it rejected most"}
	return byConfig(runs, columns, func(r *sim.Result, add func(...Cell)) {
		for _, l := range r.Limits {
			first, windowed := dash, len(l.Limit.Rates) > 0
			if l.First != nil {
				first = Number(time.Duration(*l.First).Seconds(), l.First.String())
			}
			add(Text(l.Name), Text(l.Terms), when(windowed, Int(l.Admitted)), Int(l.Rejected), first, Int(l.Keys),
				when(!windowed, Int(l.Evictions)), keyList(l.Top, func(k sim.Key) int64 { return k.Rejected }))
		}
		for _, name := range r.LeftOut {
			add(Text(name), Text("left out"), dash, dash, dash, dash, dash, dash)
		}
	}).without("admitted", "evictions", "keys that it rejected most")
}

// tokenTable shows what limits with windows let through, and what any limit missed.
func tokenTable(runs []*sim.Result) *Table {
	columns := []string{"limit", "worst window", "unmetered requests", "tokens admitted", "unmetered", "excess", "unenforced"}
	return byConfig(runs, columns, func(r *sim.Result, add func(...Cell)) {
		for _, l := range r.Limits {
			if len(l.Limit.Rates) == 0 && l.DutyCycle == 0 || r.Profile() {
				continue
			}
			worst := dash
			if w := l.Worst; w != nil {
				worst = Number(w.Multiple, fmt.Sprintf("%sx (%s in %s)", limiter.Decimal(w.Multiple, 2), Int(w.Spent).Text, w.Window))
			}
			add(slices.Concat([]Cell{Text(l.Name), worst, Int(l.Unmetered)}, tokenCells(l.Tokens, r.DutyCycle), []Cell{dutyCell(r, l.DutyCycle)})...)
		}
	}).without("worst window", "tokens admitted", "unmetered", "excess", "unenforced")
}

func tokenCells(tokens *sim.Tokens, dutyCycle float64) []Cell {
	if tokens == nil {
		return []Cell{dash, dash, dash}
	}
	return []Cell{Int(tokens.Admitted), when(tokens.Unmetered > 0 || dutyCycle > 0, Int(tokens.Unmetered)), when(dutyCycle > 0, Int(tokens.Excess))}
}

func dutyCell(r *sim.Result, share float64) Cell {
	return when(r.DutyCycle > 0, Number(share, limiter.Decimal(100*share, 2)+"%"))
}

// streamTable has a row for each stream, with the configs side by side.
func streamTable(runs []*sim.Result) *Table {
	// Only EventRateLimit has exemptions, so beside another kind of limiter the table counts every event.
	first := slices.MinFunc(runs, func(a, b *sim.Result) int { return cmp.Compare(a.Exempt, b.Exempt) })
	table := &Table{Columns: []string{"stream", first.Noun() + "s", "mean/s", "exempt"}, Screen: screenRows}
	optional := []string{"exempt"}
	for _, r := range runs {
		columns := []string{"rejected", "share", "tokens admitted", "unmetered", "excess", "unenforced"}
		for i := range columns {
			if len(runs) > 1 && i != 1 {
				columns[i] = r.Config + ": " + columns[i]
			}
		}
		table.Columns, optional = append(table.Columns, columns...), append(optional, columns...)
	}
	for _, i := range streamOrder(first) {
		s := first.Streams[i]
		name := s.Name
		if s.Noisy > 0 && s.Noisy == s.Events {
			name += " (noisy)"
		}
		row := []Cell{Text(name), Int(s.Events), meanRate(first, s.Events), when(first.Exempt > 0, Int(s.Exempt))}
		for _, r := range runs {
			s, decided := r.Streams[i], !r.Profile() || r.Recorded != nil
			row = slices.Concat(row, []Cell{when(decided, Int(s.Rejected)), when(decided, Share(s.Rejected, s.Events))},
				tokenCells(s.Tokens, r.DutyCycle), []Cell{when(s.Tokens != nil, dutyCell(r, s.DutyCycle))})
		}
		table.Add(row...)
	}
	return table.without(optional...)
}

// streamOrder is file order, unless only some would fit a screen: then the hardest hit come first.
func streamOrder(r *sim.Result) []int {
	order := make([]int, len(r.Streams))
	for i := range order {
		order[i] = i
	}
	if len(order) > screenRows+1 {
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(r.Streams[b].Rejected, r.Streams[a].Rejected) })
	}
	return order
}

func expectationTable(runs []*sim.Result) *Table {
	table := byConfig(runs, []string{"result", "wanted", "got"}, func(r *sim.Result, add func(...Cell)) {
		for _, e := range r.Expectations {
			add(Text(metOrFailed(e)), Text(e.Want), Text(e.Got))
		}
	})
	table.Screen, table.Uncut = 0, true // a failure must never be out of sight
	return table
}

func metOrFailed(e sim.Expectation) string {
	if e.Met {
		return "met"
	}
	return "FAILED"
}
