package traffic

import (
	"slices"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/scenarios"
)

// newSenders numbers the generators' senders one stream after another, and
// spells out the attributes that something reads.
func newSenders(generators []*generator, reads func(string) bool) *limiter.Senders {
	senders := &limiter.Senders{Columns: map[string]limiter.Column{}}
	for _, g := range generators {
		senders.Count += int(g.Senders)
	}
	first := 0
	for _, g := range generators {
		for _, attribute := range g.Attributes {
			if !reads(attribute.Name) {
				continue
			}
			column := senders.Columns[attribute.Name]
			if column.IDs == nil {
				column.IDs = slices.Repeat([]int32{limiter.Unset}, senders.Count)
			}
			from := int32(len(column.Values))
			column.Values = appendValues(column.Values, attribute.Value, attribute.Value.Period(g.Senders))
			id, ids := from, column.IDs[first:][:g.Senders]
			for i := range ids {
				ids[i] = id
				id++
				if int(id) == len(column.Values) {
					id = from
				}
			}
			senders.Columns[attribute.Name] = column
		}
		first += int(g.Senders)
	}
	return senders
}

// appendValues cuts all the values from one string, to spare an allocation for each.
func appendValues(values []string, template scenarios.Template, count int64) []string {
	text, ends := make([]byte, 0, int64(len(template.Append(nil, count-1)))*count), make([]int, count)
	for i := range ends {
		text = template.Append(text, int64(i))
		ends[i] = len(text)
	}
	all, start := string(text), 0
	values = slices.Grow(values, len(ends))
	for _, end := range ends {
		values, start = append(values, all[start:end]), end
	}
	return values
}
