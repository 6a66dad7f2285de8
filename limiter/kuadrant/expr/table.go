package expr

import (
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/numbering"
)

// A Table gives the senders' attributes as the gateway would see them.
type Table struct {
	Senders *limiter.Senders
	Causes  intern.Table // why expressions failed, by Outcome.Cause

	spellings map[string][]string // the traffic's columns, by normalized name
	names     []string            // every attribute that some column gives, sorted
	columns   map[string]limiter.Column
	classesBy map[string][]int32 // by the attributes that they tell apart
	keyBytes  int                // of all the text that counters have made
}

// NewTable returns a table that builds each column on first use.
func NewTable(senders *limiter.Senders) *Table {
	t := &Table{
		Senders: senders, spellings: map[string][]string{},
		columns: map[string]limiter.Column{}, classesBy: map[string][]int32{},
	}
	for _, name := range senders.Attributes() {
		t.spellings[Normalize(name)] = append(t.spellings[Normalize(name)], name)
		t.names = append(t.names, Normalize(name))
	}
	for name, d := range derivations {
		if t.spellings[d.from] != nil {
			t.names = append(t.names, name)
		}
	}
	slices.Sort(t.names)
	t.names = slices.Compact(t.names)
	return t
}

// Classes sorts the senders by some attributes, once for all the expressions that read just those.
func (t *Table) Classes(names []string) []int32 {
	key := fmt.Sprintf("%q", names)
	if t.classesBy[key] == nil {
		var columns []limiter.Column
		for _, name := range names {
			columns = append(columns, t.Column(name))
		}
		t.classesBy[key] = numbering.Classify(t.Senders.Count, columns)
	}
	return t.classesBy[key]
}

// Column returns an attribute with no value repeated, so that equal ids mean equal text and the reverse.
func (t *Table) Column(name string) limiter.Column {
	if column, made := t.columns[name]; made {
		return column
	}
	column := limiter.Column{IDs: slices.Repeat([]int32{limiter.Unset}, t.Senders.Count)}
	var values intern.Table
	fill := func(sources []string, derive func(string) (string, bool)) {
		for _, source := range sources {
			from := t.Senders.Columns[source]
			column.Field = max(column.Field, from.Field)
			values.Grow(len(from.Values))
			ids := make([]int32, len(from.Values))
			for i, value := range from.Values {
				ids[i] = limiter.Unset
				if derived, ok := derive(value); ok {
					ids[i] = values.ID(derived)
				}
			}
			for sender, id := range from.IDs {
				if id != limiter.Unset && column.IDs[sender] == limiter.Unset {
					column.IDs[sender] = ids[id]
				}
			}
		}
	}
	fill(t.spellings[name], same)
	if d, derived := derivations[name]; derived {
		fill(t.spellings[d.from], d.derive)
	}
	column.Values = values.Texts()
	t.columns[name] = column
	return column
}

// Has reports whether the traffic has a column for an attribute.
func (t *Table) Has(name string) bool { return t.spellings[name] != nil }

// Supply adds an attribute that is worked out from others. It must come before any evaluator that reads it.
// No value may be repeated in the column.
func (t *Table) Supply(name string, column limiter.Column) {
	t.columns[name] = column
	if i, known := slices.BinarySearch(t.names, name); !known {
		t.names = slices.Insert(t.names, i, name)
	}
}
