package trace

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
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

// csvFormat finds the header: the first row that, with some separator, has a time column.
func (c *collection) csvFormat(head string) (*format, *fault) {
	columns := c.newColumns()
	var widest []string
	skip, line := 0, 0
	for text := range strings.Lines(head) {
		if skip, line = skip+len(text), line+1; line > mostTitleLines {
			break
		}
		h := splitHeader(text)
		h.time = slices.IndexFunc(h.names, columns.isTime)
		if h.time < 0 {
			if len(h.names) > len(widest) {
				widest = h.names
			}
			continue
		}
		if f := h.resolve(columns); f != nil {
			return nil, f.at(line)
		}
		commaIsDecimal := h.separator == ';'
		return &format{
			kind: kindRows, name: "CSV", skip: skip, cut: cutCSV, columns: columns, commaIsDecimal: commaIsDecimal,
			rowAboveHeader: h.firstRowIn(head[:skip]),
			newParser:      func() parser { return (&csvParser{header: h, row: row{commaIsDecimal: commaIsDecimal}}).parse },
		}, nil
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
		r.values[roleTime] = tidy(cells[h.time])
		if _, f := r.time(new(part), i+1); f == nil {
			return i + 1
		}
	}
	return 0
}

func notTrace(head, timeName string, names []string) *fault {
	switch {
	case strings.ContainsRune(head, 0):
		return newFault(ruleNotTrace, "this is not text").fix("if it is an archive or is compressed, unpack it first; only a single gzipped file is read as it is")
	case strings.Contains(head, "LAST SEEN"):
		return newFault(ruleNotTrace, "this is kubectl's table of events, which has no exact times").fix("dump them with kubectl get events -A -o json")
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
		value, _ := cellValue(name)
		best.names[i] = strings.Clone(value)
	}
	return best
}

func (h *header) resolve(columns *columns) *fault {
	taken := map[string]bool{}
	for _, name := range h.names {
		uses, f := columns.usesOf(name)
		if f != nil {
			return f
		}
		for _, u := range uses {
			if taken[u.name] && (u.read || u.role != roleAttribute) {
				return newFault("repeated-column", "two columns are named %s", excerpt(u.name)).fix("rename or remove one of them")
			}
			taken[u.name] = true
		}
		// Cells that change nothing are not worth decoding.
		h.uses = append(h.uses, slices.DeleteFunc(slices.Clone(uses), func(u use) bool {
			return u.role == rolePlanned || u.role == roleAttribute && !u.read && u.attribute != attrAPI
		}))
	}
	return columns.check()
}

func newCSVReader(text string, separator byte) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.ReuseRecord, r.TrimLeadingSpace = rune(separator), -1, true, separator != '\t'
	return r
}

// cutCSV cuts at the last line break that is outside quotes.
func cutCSV(text string, last bool, _ *chunk) (int, *fault) {
	if last {
		return len(text), nil
	}
	for end, quotes := len(text), strings.Count(text, `"`); ; {
		lineBreak := strings.LastIndexByte(text[:end], '\n')
		if quotes -= strings.Count(text[lineBreak+1:end], `"`); lineBreak < 0 || quotes%2 == 0 {
			return lineBreak + 1, nil
		}
		end = lineBreak
	}
}

type csvParser struct {
	header *header
	row    row
	cells  []string
}

func (v *csvParser) parse(c *chunk, p *part) *fault {
	if strings.IndexByte(c.text, '"') >= 0 {
		return v.parseQuoted(c, p)
	}
	line, separator := c.line, string(v.header.separator)
	for text := range strings.Lines(c.text) {
		record, ended := strings.CutSuffix(text, "\n")
		v.cells = v.cells[:0]
		for cell := range strings.SplitSeq(strings.TrimSuffix(record, "\r"), separator) {
			v.cells = append(v.cells, cell)
		}
		if f := v.record(v.cells, line, !ended, p); f != nil {
			return f.at(line)
		}
		line++
	}
	return nil
}

func (v *csvParser) parseQuoted(c *chunk, p *part) *fault {
	r := newCSVReader(c.text, v.header.separator)
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		unended := int(r.InputOffset()) == len(c.text) && !strings.HasSuffix(c.text, "\n")
		if bad, isBad := errors.AsType[*csv.ParseError](err); isBad {
			if unended && bad.StartLine == bad.Line {
				p.skipUnreadable(c.line+bad.StartLine-1, true)
				return nil
			}
			return newFault("bad-csv", "a quote in this row is out of place, or is never closed").at(c.line + bad.StartLine - 1).
				fix(`put quotes around the whole cell, and double those within it: "a ""b"" c"`)
		}
		line, _ := r.FieldPos(0)
		if f := v.record(cells, c.line+line-1, unended, p); f != nil {
			return f.at(c.line + line - 1)
		}
	}
}

func hasText(cell string) bool { return strings.TrimSpace(cell) != "" }

// record takes a row. One that the file ends in, with no line break, may be cut off.
func (v *csvParser) record(cells []string, line int, unended bool, p *part) *fault {
	h := v.header
	switch {
	case !slices.ContainsFunc(cells, hasText) || cells[0] == "```":
		return nil
	case len(cells) < len(h.names) && unended:
		p.skipUnreadable(line, true)
		return nil
	case len(cells) < len(h.names) && slices.ContainsFunc(h.names[len(cells):], hasText),
		len(cells) > len(h.names) && slices.ContainsFunc(cells[len(h.names):], hasText):
		return newFault("bad-csv", "this row has %d cells, and the header has %d", len(cells), len(h.names)).
			fix("give every row all its cells, and put quotes around a cell that holds %q", h.separator)
	case strings.EqualFold(strings.TrimSpace(cells[h.time]), h.names[h.time]):
		return v.repeatedHeader(cells)
	}
	v.row.begin(p)
	for i, cell := range cells[:min(len(cells), len(h.uses))] {
		if len(h.uses[i]) == 0 {
			continue
		}
		if value, set := cellValue(cell); set {
			v.row.set(h.uses[i], value, p)
		}
	}
	f := v.row.add(p, line)
	if f != nil && f.Rule == "bad-time" && !strings.ContainsAny(cells[h.time], "0123456789") {
		f.Fix = "give the row its time, or remove it if it is no event, such as a row of units or totals"
	}
	return f
}

// repeatedHeader lets files be joined end to end, if their columns are the same.
func (v *csvParser) repeatedHeader(cells []string) *fault {
	if slices.EqualFunc(cells, v.header.names, func(cell, name string) bool { return strings.EqualFold(tidy(cell), name) }) {
		return nil
	}
	return newFault("bad-csv", "this is a second header, with other columns than the first").fix("pass the two tables as files of their own")
}
