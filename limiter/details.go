package limiter

import (
	"encoding/json"
	"time"
)

// Details are the parts of a report that a kind of limiter lays out for itself, for one of its limits.
// Their tables take the place of the general tables of limits and keys.
type Details struct {
	Tables []Table
	Plot   *Plot           // nil if there is nothing to draw
	JSON   json.RawMessage // the same figures, for programs
}

// MarshalJSON implements json.Marshaler.
func (d *Details) MarshalJSON() ([]byte, error) { return d.JSON.MarshalJSON() }

// A Table holds one limit's rows. A report joins the tables that share a heading.
type Table struct {
	Heading string
	Columns []string
	Rows    []Row
}

// A Row has a cell for each column of its table.
type Row struct {
	Cells []Cell
	Rank  []float64 // rows with higher ranks come first; later numbers break ties
}

// A Cell is text, or a number with its text for people. The zero Cell has no value.
type Cell struct {
	Text    string
	Value   float64
	Numeric bool
}

// A Plot shows over time what was asked of a limit, what it granted, and what it allowed.
type Plot struct {
	Heading, Unit          string
	Demand, Granted, Limit string     // what to call each line
	Steps                  []PlotStep // at least one
	Rank                   []float64  // as for a Row; only the first few plots are drawn
	Minor                  bool       // demand stays far below the limit, so it is drawn only if no other plot is
}

// A PlotStep covers one stretch of time. Its Demand is the peak, so that a burst shows; the other two are means.
type PlotStep struct {
	Start, End             time.Duration
	Demand, Granted, Limit float64
}

// A Label is something that a limiter works out for each sender, such as the class that it falls in.
type Label struct {
	Column string // in a decisions file
	Noun   string // if set, a comparison with a baseline lists the senders whose label changes
	Keys   *Keys
}

// Of returns a sender's label, or "" if it has none.
func (l Label) Of(sender int32) string {
	if key := l.Keys.Of[sender]; key >= 0 {
		return l.Keys.Names[key]
	}
	return ""
}

// A Headline says where the first lines of a report give a finding.
type Headline uint8

// The places, in their order.
const (
	NotInHeadline Headline = iota
	BeforePrediction
	AfterPrediction
	AmongCaveats // a plot also shows the finding's Caveat, whatever the result
)
