package table

import (
	"encoding/csv"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/filetype"
	"github.com/ratelab/ratelab/sim/trace/gateway"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/value"
)

const (
	separators = ",;\t|"
	// mostTitleLines is how far down a header is looked for.
	mostTitleLines = 50
)

// A header is the row that names a CSV file's columns.
type header struct {
	separator byte
	names     []string
	uses      [][]use
	time      int // the column
}

// CSV returns the format of a CSV file. The header is the first row that, with some separator, has a time column.
func (t *Tables) CSV(head string) (*record.Format, *record.Error) { return t.csv(head, nil) }

// HasHeader reports whether a file starts like CSV with a time column.
func (t *Tables) HasHeader(head string) bool {
	_, bad := t.CSV(head)
	return bad == nil || bad.Rule != record.RuleNotTrace
}

// csv finds the gateway's format by the header, unless one is given.
func (t *Tables) csv(head string, preset *gateway.Format) (*record.Format, *record.Error) {
	columns := t.newColumns(preset)
	var widest []string
	skip, line := 0, 0
	for text := range strings.Lines(head) {
		skip, line = skip+len(text), line+1
		if line > mostTitleLines {
			break
		}
		h := splitHeader(text)
		h.time = slices.IndexFunc(h.names, columns.isTime)
		if found := gateway.WithFields(h.names); h.time < 0 && found != nil && preset == nil && t.findsGateways() {
			return t.csv(head, found)
		}
		if h.time < 0 {
			if len(h.names) > len(widest) {
				widest = h.names
			}
			continue
		}
		if bad := h.resolve(columns); bad != nil {
			return nil, bad.AtLine(line)
		}
		state := &tableFile{tables: t, columns: columns, commaIsDecimal: h.separator == ';'}
		state.rowAboveHeader = h.firstRowIn(head[:skip])
		format := state.format("CSV", cutCSV, func() record.Parser { return newCSVParser(state, h) })
		format.Skip = skip
		return format, nil
	}
	return nil, notTrace(head, columns.timeName(), widest)
}

// firstRowIn returns the first line of a title that has the header's cells, with a time among them, or 0.
func (h *header) firstRowIn(title string) int {
	for i, text := range strings.Split(title, "\n") {
		cells, _ := newCSVReader(text, h.separator).Read()
		if len(cells) != len(h.names) {
			continue
		}
		var r row
		r.values[Time] = value.Tidy(cells[h.time])
		if _, bad := r.time(new(record.Batch), i+1); bad == nil {
			return i + 1
		}
	}
	return 0
}

func notTrace(head, timeName string, names []string) *record.Error {
	first, _ := filetype.FirstLines(head)
	switch {
	case strings.ContainsRune(head, 0):
		return record.Errorf(record.RuleNotTrace, "this is not text").
			WithFix("if it is an archive or is compressed, unpack it first; " +
				"only a single gzipped file is read as it is")
	case strings.Contains(head, "LAST SEEN"):
		return record.Errorf(record.RuleNotTrace, "this is kubectl's table of events, which has no exact times").
			WithFix("dump them with kubectl get events -A -o json")
	case gateway.ResemblesRequest(first):
		return record.Errorf(record.RuleNotTrace,
			"this looks like an access log, in a format that ratelab does not know").
			WithFix("the default formats of Envoy, Istio and nginx are read; for another, " + logJSONFix)
	}
	return noTimeColumn(timeName, names)
}

// splitHeader takes the separator that gives the most names.
func splitHeader(text string) *header {
	best := &header{}
	for _, separator := range []byte(separators) {
		names, _ := newCSVReader(text, separator).Read()
		if len(names) > len(best.names) {
			best.separator, best.names = separator, names
		}
	}
	if len(best.names) == 1 {
		best.separator = '|' // a lone column needs none, so its commas are decimal marks
	}
	for i, name := range best.names {
		name, _ = value.FromCell(name)
		best.names[i] = strings.Clone(name)
	}
	return best
}

func (h *header) resolve(columns *columns) *record.Error {
	taken := map[use]bool{}
	for _, name := range h.names {
		uses, bad := columns.usesOf(name)
		if bad != nil {
			return bad
		}
		for _, u := range uses {
			target := use{name: u.name, operand: u.operand}
			if taken[target] && (u.read || u.role != Attribute) {
				return record.Errorf("repeated-column", "two columns are named %s", record.Excerpt(name)).
					WithFix("rename or remove one of them")
			}
			taken[target] = true
		}
		// Cells that change nothing are not worth decoding.
		h.uses = append(h.uses, slices.DeleteFunc(slices.Clone(uses), func(u use) bool {
			return u.role == Planned || u.role == Attribute && !u.read && u.attribute != record.API
		}))
	}
	return columns.check()
}

func newCSVReader(text string, separator byte) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.ReuseRecord, r.TrimLeadingSpace = rune(separator), -1, true, separator != '\t'
	return r
}
