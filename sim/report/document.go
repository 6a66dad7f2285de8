// Package report shows results: each verb builds a Document, and every output
// format renders from that.
package report

import (
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
)

// A Document is what a verb has to say. Its text is raw: each renderer escapes it.
type Document struct {
	Title    string   // what was asked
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
}

// Text makes a cell of words.
func Text(text string) Cell { return Cell{Text: text} }

// Int makes a cell of a count.
func Int[N int | int32 | int64](n N) Cell { return Number(float64(n), humanize.Comma(int64(n))) }

// Number makes a cell of a value that people read as text.
func Number(value float64, text string) Cell { return Cell{Text: text, Value: value, Numeric: true} }

// Share makes a cell of a percentage.
func Share(part, whole int64) Cell {
	return Number(float64(part)/float64(max(1, whole)), words.Share(part, whole))
}

// plain returns the cell as a program wants it.
func (c Cell) plain() string {
	if c.Numeric {
		return strconv.FormatFloat(c.Value, 'f', -1, 64)
	}
	return c.Text
}

// Evidence is what an auditor asks of a report.
type Evidence struct {
	Configs []ConfigEvidence
	Metric  string // what to alert on; empty if there is no config
	Version string
	Inputs  []Input
	Command string // reproduces the report, quoted for a shell, with no secrets
}

// ConfigEvidence is one config's limits and its lint verdict.
type ConfigEvidence struct {
	Name     string
	Limits   []limiter.Setting
	Summary  []string
	Warnings diag.List // none means clean, since a config with errors is never replayed
}

// An Input is a file that was read.
type Input struct {
	Name   string
	SHA256 string
}
