// Package table reads traces that have a row for each event, in CSV or JSON Lines.
package table

import (
	"cmp"
	"errors"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/trace/jsondoc"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/value"
)

// Tables is the record.Family of CSV and JSON Lines.
type Tables struct {
	trace   *record.Trace
	renames map[string]string
	files   map[*record.Format]*tableFile
}

// New returns the family for one trace. For a name of ours, columns gives the column that holds it.
func New(trace *record.Trace, columns map[string]string) *Tables {
	return &Tables{trace: trace, renames: usualRenames(columns), files: map[*record.Format]*tableFile{}}
}

// A tableFile is what is known of one file besides its record.Stats.
type tableFile struct {
	tables         *Tables
	columns        *columns
	commaIsDecimal bool // a comma in a number can be nothing else
	marks          value.DecimalMarks
	rowAboveHeader int // the first line above a CSV header that looks like an event, or 0
}

// JSON returns the format of a file of JSON objects.
func (t *Tables) JSON(head string) *record.Format {
	file := &tableFile{tables: t, columns: t.newColumns()}
	format := file.format("JSON Lines", record.CutLines, func() record.Parser {
		return &jsonRowParser{rowParser: file.newRowParser()}
	})
	if jsondoc.Is(head) {
		format.Cut = (&jsondoc.Cutter{IsTime: file.columns.isTime}).Cut
	}
	return format
}

type cutFunc = func(text string, last bool, c *record.Chunk) (int, *record.Error)

func (f *tableFile) format(name string, cut cutFunc, newParser func() record.Parser) *record.Format {
	format := &record.Format{
		Name: name, Kind: record.Table, Family: f.tables, Cut: cut, NewParser: newParser, Check: f.check,
	}
	f.tables.files[format] = f
	return format
}

func (f *tableFile) check(file *record.File) *record.Error {
	if _, within, line := file.Damage(); within > 0 {
		return notJSON().AtLine(line)
	}
	if file.Kept == 0 {
		return nil
	}
	return cmp.Or(f.marks.Check(f.commaIsDecimal), f.columns.check())
}

func (f *tableFile) has(role Role) bool { return f.columns.source(RoleNames[role]) != "" }

// A rowParser is the part of a record.Parser that every table shares.
type rowParser struct {
	file *tableFile
	row  row
}

func (f *tableFile) newRowParser() rowParser {
	return rowParser{file: f, row: row{commaIsDecimal: f.commaIsDecimal}}
}

// Merge adds the batch's events to the trace.
func (p *rowParser) Merge(batch *record.Batch, _ *record.File) {
	p.file.marks.Join(p.row.marks)
	p.row.marks = value.DecimalMarks{}
	p.file.tables.trace.Events.Add(batch.Events...)
}

// CheckUsed refuses --column for a trace that has no table.
func (t *Tables) CheckUsed() error {
	if len(t.renames) > 0 && len(t.trace.FilesRead()) > 0 && len(t.trace.FilesOf(t)) == 0 {
		return errors.New("--column applies to CSV and JSON Lines, and this trace is neither")
	}
	return nil
}

// Finish describes the files. Their events are already in the trace.
func (t *Tables) Finish() *record.Error {
	for _, file := range t.trace.FilesOf(t) {
		f := t.files[file.Format]
		file.Attributes, file.NamesServers, file.IsLoad = f.columns.recorded(), f.has(Server), f.has(Planned)
	}
	return nil
}

// Report says which column became what, and warns of values that may be misread.
func (t *Tables) Report() {
	var late int64
	hasLatency := false
	for _, file := range t.trace.FilesOf(t) {
		f := t.files[file.Format]
		t.trace.Note("%s", f.columns.describe())
		if f.rowAboveHeader > 0 {
			t.trace.Warn("unreadable-lines", "%s has what looks like an event at line %d, above its header, "+
				"where nothing is read. Move the header to the top.", file.Name, f.rowAboveHeader)
		}
		late += file.Clock.Late
		hasLatency = hasLatency || f.has(Latency)
	}
	if late > 0 {
		t.trace.Note("Sorted by time: %s came after a later one.", words.Count(late, "row"))
	}
	t.checkTimeUnits()
	if hasLatency {
		t.checkLatencyUnits()
	}
}

// WhyEmpty says that there are no rows.
func (t *Tables) WhyEmpty() *record.Error {
	return record.Errorf("no-events", "there are no rows of events").WithFix("export the trace again")
}

// HowToRecord says how to give a table another attribute.
func (t *Tables) HowToRecord() string {
	return "Add that column, or name the one that holds it with --column NAME=COLUMN."
}
