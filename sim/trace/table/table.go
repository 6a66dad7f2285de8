// Package table reads traces that have a row for each event, in CSV or JSON Lines.
package table

import (
	"cmp"
	"errors"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/sim/trace/gateway"
	"github.com/ratelab/ratelab/sim/trace/jsondoc"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/value"
)

// Options say how to read tables.
type Options struct {
	// Columns gives, for a name of ours, where the file has it. See package mapping.
	Columns map[string]string
	// AskUnits refuses a mapping that leaves a unit in doubt. Without it, such numbers are seconds.
	AskUnits bool
	// Plain reads a file by its own columns, even if it looks like a gateway's log.
	Plain bool
	// IsCompared is set if the verdicts will be held against a prediction.
	IsCompared bool
	// NoExemptions is set if that prediction exempts no row, so that every row keeps its verdict.
	NoExemptions bool
}

// Tables is the record.Family of CSV, JSON Lines and gateways' logs.
type Tables struct {
	trace   *record.Trace
	options Options
	renames map[string]string
	files   map[*record.Format]*tableFile
}

// New returns the family for one trace.
func New(trace *record.Trace, o Options) *Tables {
	return &Tables{trace: trace, options: o, renames: usualRenames(o.Columns), files: map[*record.Format]*tableFile{}}
}

// A tableFile is what is known of one file besides its record.Stats.
type tableFile struct {
	cache          *rowCache // only while a CSV is being read
	tables         *Tables
	columns        *columns
	commaIsDecimal bool // a comma in a number can be nothing else
	marks          value.DecimalMarks
	rowAboveHeader int             // the first line above a CSV header that looks like an event, or 0
	fromBackend    int64           // the rejections that were not the gateway's
	resembles      *gateway.Format // set if it was read by its own columns all the same
	total          int64           // the rows that the export's query matched, if it says
}

// JSON returns the format of a file of JSON objects.
func (t *Tables) JSON(head string) *record.Format {
	file := &tableFile{tables: t, columns: t.newColumns(nil)}
	format := file.format("JSON Lines", record.CutLines, file.newJSONParser)
	file.resembles = gateway.WithKeysIn(head)
	if jsondoc.Is(head) {
		format.Cut = (&jsondoc.Cutter{IsTime: file.columns.isTime}).Cut
	}
	return format
}

func (f *tableFile) newJSONParser() record.Parser { return &jsonRowParser{rowParser: f.newRowParser()} }

type cutFunc = func(text string, last bool, c *record.Chunk) (int, *record.Error)

func (f *tableFile) format(name string, cut cutFunc, newParser func() record.Parser) *record.Format {
	format := &record.Format{
		Name: name, Kind: record.Table, Family: f.tables, Cut: cut, NewParser: newParser, Check: f.check,
	}
	if preset := f.columns.preset; preset != nil {
		format.Name, format.UnreadableFix = preset.Title, otherLayoutFix
	}
	f.tables.files[format] = f
	return format
}

const (
	logJSONFix     = "log JSON or CSV, and name its fields with --column, as in --column time=FIELD"
	otherLayoutFix = "only the default log format is known; for another, " + logJSONFix
)

func (f *tableFile) check(file *record.File) *record.Error {
	f.cache = nil
	preset := f.columns.preset
	if _, within, line := file.Damage(); within > 0 && preset == nil {
		return notJSON().AtLine(line)
	}
	if file.Kept == 0 && file.Records > 0 && preset != nil {
		return record.Errorf(record.RuleNotTrace, "no line of this file is a request in the format %q (%s)",
			preset.Name, preset.Title).WithFix(otherLayoutFix)
	}
	if file.Kept == 0 {
		return nil
	}
	return cmp.Or(f.marks.Check(f.commaIsDecimal), f.columns.check(), f.checkNotDays(file))
}

func (f *tableFile) has(role Role) bool { return f.columns.source(RoleNames[role]) != "" }

// A rowParser is the part of a record.Parser that every table shares.
type rowParser struct {
	file *tableFile
	row  row
}

func (f *tableFile) newRowParser() rowParser {
	o := f.tables.options
	r := row{commaIsDecimal: f.commaIsDecimal, keepsVerdicts: o.NoExemptions, isCompared: o.IsCompared}
	if len(f.columns.sources) > 0 {
		r.mapped = mapped{columns: f.columns, operands: make([]string, 1+f.columns.operands)}
	}
	return rowParser{file: f, row: r}
}

// Merge adds the batch's events to the trace.
func (p *rowParser) Merge(batch *record.Batch, _ *record.File) {
	p.file.marks.Join(p.row.marks)
	p.file.fromBackend += p.row.fromBackend
	p.row.marks, p.row.fromBackend = value.DecimalMarks{}, 0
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
	if t.renames[endName] != "" && t.renames[RoleNames[Latency]] != "" {
		return record.Errorf("repeated-column", "--column gives both a latency and an end time").WithFix("keep one")
	}
	for _, file := range t.trace.FilesOf(t) {
		f := t.files[file.Format]
		file.Attributes, file.NamesServers, file.IsLoad = f.columns.recorded(), f.has(Server), f.has(Planned)
		file.HasTokens, file.HasLatencies, file.FromGateway = f.has(Tokens), f.has(Latency), f.columns.preset != nil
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
		if unit := f.marks.EpochUnit(); unit != "" {
			t.trace.Note("The times are too large for seconds, so they were read as %s since 1970.", unit)
		}
		if f.resembles != nil && !t.options.Plain {
			t.trace.Note("%s was read by its own columns, since it names the time. It also has the fields of "+
				"a gateway's log: to read it as that, with its verdicts, add --format %s.", file.Name, f.resembles.Name)
		}
		late += file.Clock.Late
		hasLatency = hasLatency || f.has(Latency) && !f.columns.statesUnit(Latency)
	}
	if late > 0 {
		t.trace.Note("Sorted by time: %s came after a later one.", words.Count(late, "row"))
	}
	t.reportGateways()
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
