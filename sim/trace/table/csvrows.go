package table

import (
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/value"
)

// cutCSV cuts at the last line break that is outside quotes.
func cutCSV(text string, last bool, _ *record.Chunk) (int, *record.Error) {
	if last {
		return len(text), nil
	}
	for end, quotes := len(text), strings.Count(text, `"`); ; {
		lineBreak := strings.LastIndexByte(text[:end], '\n')
		quotes -= strings.Count(text[lineBreak+1:end], `"`)
		if lineBreak < 0 || quotes%2 == 0 {
			return lineBreak + 1, nil
		}
		end = lineBreak
	}
}

type csvParser struct {
	rowParser
	header *header
	cells  []string

	// These are for the cache of rows.
	cache   *rowCache
	runs    []cellRun
	keys    []byte // of the rows whose key cells are not all together
	newRows []newRow
}

func newCSVParser(file *tableFile, h *header) *csvParser {
	if file.cache == nil {
		file.cache = newRowCache()
	}
	return &csvParser{rowParser: file.newRowParser(), header: h, cache: file.cache, runs: cellRuns(file, h)}
}

func (v *csvParser) Parse(c *record.Chunk, batch *record.Batch) *record.Error {
	if strings.IndexByte(c.Text, '"') >= 0 {
		return v.parseQuoted(c, batch)
	}
	if v.runs != nil {
		return v.parseCached(c, batch)
	}
	line := c.Line
	for text := range strings.Lines(c.Text) {
		if bad := v.parseLine(text, line, batch); bad != nil {
			return bad
		}
		line++
	}
	return nil
}

// parseLine reads a line that has no quotes, with its line break.
func (v *csvParser) parseLine(text string, line int, batch *record.Batch) *record.Error {
	text, ended := strings.CutSuffix(text, "\n")
	text = strings.TrimSuffix(text, "\r")
	v.cells = v.cells[:0]
	for more := true; more; {
		length := cellsLength(text, v.header.separator, 1)
		v.cells = append(v.cells, text[:length])
		more = length < len(text)
		text = text[min(length+1, len(text)):]
	}
	if bad := v.record(v.cells, line, !ended, batch); bad != nil {
		return bad.AtLine(line)
	}
	return nil
}

func (v *csvParser) parseQuoted(c *record.Chunk, batch *record.Batch) *record.Error {
	r := newCSVReader(c.Text, v.header.separator)
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		unended := int(r.InputOffset()) == len(c.Text) && !strings.HasSuffix(c.Text, "\n")
		if syntax, isBad := errors.AsType[*csv.ParseError](err); isBad {
			if unended && syntax.StartLine == syntax.Line {
				batch.SkipUnreadable(c.Line+syntax.StartLine-1, true)
				return nil
			}
			return record.Errorf("bad-csv", "a quote in this row is out of place, or is never closed").
				AtLine(c.Line + syntax.StartLine - 1).
				WithFix(`put quotes around the whole cell, and double those within it: "a ""b"" c"`)
		}
		line, _ := r.FieldPos(0)
		if bad := v.record(cells, c.Line+line-1, unended, batch); bad != nil {
			return bad.AtLine(c.Line + line - 1)
		}
	}
}

func hasText(cell string) bool { return strings.TrimSpace(cell) != "" }

// record takes a row. One that the file ends in, with no line break, may be cut off.
func (v *csvParser) record(cells []string, line int, unended bool, batch *record.Batch) *record.Error {
	h := v.header
	switch {
	case !slices.ContainsFunc(cells, hasText) || cells[0] == "```":
		return nil
	case len(cells) < len(h.names) && unended:
		batch.SkipUnreadable(line, true)
		return nil
	case len(cells) < len(h.names) && slices.ContainsFunc(h.names[len(cells):], hasText),
		len(cells) > len(h.names) && slices.ContainsFunc(cells[len(h.names):], hasText):
		return record.Errorf("bad-csv", "this row has %d cells, and the header has %d", len(cells), len(h.names)).
			WithFix("give every row all its cells, and put quotes around a cell that holds %q", h.separator)
	case strings.EqualFold(strings.TrimSpace(cells[h.time]), h.names[h.time]):
		return v.repeatedHeader(cells)
	}
	v.row.begin(batch)
	for i, cell := range cells[:min(len(cells), len(h.uses))] {
		if len(h.uses[i]) == 0 {
			continue
		}
		if text, set := value.FromCell(cell); set {
			v.row.set(h.uses[i], text, batch)
		}
	}
	bad := v.row.add(batch, line)
	if bad != nil && bad.Rule == "bad-time" && !strings.ContainsAny(cells[h.time], "0123456789") {
		bad.Fix = "give the row its time, or remove it if it is no event, such as a row of units or totals"
	}
	return bad
}

// repeatedHeader lets files be joined end to end, if their columns are the same.
func (v *csvParser) repeatedHeader(cells []string) *record.Error {
	same := func(cell, name string) bool { return strings.EqualFold(value.Tidy(cell), name) }
	if slices.EqualFunc(cells, v.header.names, same) {
		return nil
	}
	return record.Errorf("bad-csv", "this is a second header, with other columns than the first").
		WithFix("pass the two tables as files of their own")
}
