// Package report renders a Document in each output format. Every verb builds one.
package report

import (
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
)

// A Document is what a verb has to say. Its text is raw: each renderer escapes it.
type Document struct {
	Title    string   // what was asked
	Alerts   []string // the checks that failed, which come before all else
	Answer   []string // the result in a sentence or two
	Leads    int      // so many lines of the answer matter equally; 0 means 1
	Sections []Section
}

// A Section shows whichever of its parts are set, in this order.
type Section struct {
	Heading string
	Label   string // a heading that only a page has room for
	Lines   []string
	Table   *Table
	Bullets []string
	Code    string // preformatted, such as a config to paste
	Detail  bool   // only for a page, as it would not fit one screen
}

// A Table has a cell for each column in every row.
type Table struct {
	Columns []string
	Rows    [][]Cell
	Screen  int  // show only so many rows on a screen; 0 means all
	Uncut   bool // on a screen, show long cells whole
}

// Add appends a row.
func (t *Table) Add(cells ...Cell) { t.Rows = append(t.Rows, cells) }

// A Cell is text, or a number with its text for people.
type Cell struct {
	Text    string
	Value   float64 // what it sorts by, and what CSV holds
	Numeric bool
	Ranked  bool // it is text, but sorts by its Value
}

// Text makes a cell of words.
func Text(text string) Cell { return Cell{Text: text} }

// Ranked makes a cell of words that sorts by a value, as "15/s, burst 60" does by its rate.
func Ranked(value float64, text string) Cell { return Cell{Text: text, Value: value, Ranked: true} }

// Int makes a cell of a count.
func Int[N int | int32 | int64](n N) Cell { return Number(float64(n), humanize.Comma(int64(n))) }

// Number makes a cell of a value that people read as text.
func Number(value float64, text string) Cell { return Cell{Text: text, Value: value, Numeric: true} }

// Share makes a cell of a percentage.
func Share(part, whole int64) Cell {
	return Number(float64(part)/float64(max(1, whole)), words.Share(part, whole))
}

// Plain returns the cell as a program wants it.
func (c Cell) Plain() string {
	if c.Numeric {
		return strconv.FormatFloat(c.Value, 'f', -1, 64)
	}
	return c.Text
}

// Messages returns the findings as bullets.
func Messages(findings []limiter.Finding) []string {
	lines := make([]string, len(findings))
	for i, f := range findings {
		lines[i] = f.Message
	}
	return lines
}

// Filled drops the sections that have nothing under their heading.
func Filled(sections []Section) []Section {
	return slices.DeleteFunc(sections, func(s Section) bool {
		return len(s.Lines)+len(s.Bullets)+len(s.Code) == 0 && (s.Table == nil || len(s.Table.Rows) == 0)
	})
}

// Dash stands in a cell that has no value.
var Dash = Text("-")

// Without drops the named columns that hold nothing but dashes.
func (t *Table) Without(names ...string) *Table {
	for _, name := range names {
		i := slices.Index(t.Columns, name)
		if slices.ContainsFunc(t.Rows, func(row []Cell) bool { return row[i] != Dash }) {
			continue
		}
		t.Columns = slices.Delete(t.Columns, i, i+1)
		for r := range t.Rows {
			t.Rows[r] = slices.Delete(t.Rows[r], i, i+1)
		}
	}
	return t
}

// When returns the cell if it is to be shown, and otherwise a Dash.
func When(shown bool, cell Cell) Cell {
	if shown {
		return cell
	}
	return Dash
}

// CellsOf converts the cells that a limiter gives of its own numbers.
func CellsOf(own []limiter.Cell) []Cell {
	cells := make([]Cell, len(own))
	for i, cell := range own {
		cells[i] = When(cell != limiter.Cell{}, Cell{Text: cell.Text, Value: cell.Value, Numeric: cell.Numeric})
	}
	return cells
}
