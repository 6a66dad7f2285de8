package trace

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/filetype"
	"github.com/ratelab/ratelab/sim/trace/audit"
	"github.com/ratelab/ratelab/sim/trace/dump"
	"github.com/ratelab/ratelab/sim/trace/gateway"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/table"
	"github.com/ratelab/ratelab/sim/trace/wrapper"
)

// formats has one of each family.
type formats struct {
	dumps  *dump.Dumps
	audits *audit.Logs
	tables *table.Tables
}

func newFormats(t *record.Trace, o Options) formats {
	audits := audit.New(t, o.RejectedBy)
	audits.KeepLatencies, audits.AllFairnessRejections = o.AuditLatencies, o.AllFairnessRejections
	if o.AllRequests != nil {
		audits.ReadAllRequests(o.AllRequests)
	}
	tables := table.New(t, table.Options{
		Columns: o.Columns, AskUnits: o.AskUnits, Plain: o.Format != "",
		IsCompared: o.IsCompared, NoExemptions: o.NoExemptions,
	})
	return formats{dumps: dump.New(t), audits: audits, tables: tables}
}

// families returns the families that some file belongs to. The advice of an earlier one is preferred.
func (l *loader) families() []record.Family {
	all := []record.Family{l.dumps, l.audits, l.tables}
	return slices.DeleteFunc(all, func(f record.Family) bool { return len(l.FilesOf(f)) == 0 })
}

// The names of formats, besides the gateways'.
const (
	auditFormat = "audit"
	dumpFormat  = "dump"
	csvFormat   = "csv"
	jsonFormat  = "jsonl"
)

// FormatNames lists what Options.Format may be.
func FormatNames() []string {
	names := []string{auditFormat, dumpFormat, csvFormat, jsonFormat}
	for _, f := range gateway.Formats {
		names = append(names, f.Name)
	}
	return names
}

// formatOf chooses how to read a file from its start.
func (l *loader) formatOf(head string, file *record.File) (*record.Format, *record.Error) {
	content, isWrapped := filetype.Of(head), wrapper.Holds(head)
	name := l.options.Format
	switch {
	case name != "":
	case isWrapped:
		name = auditFormat
	default:
		var bad *record.Error
		name, bad = l.nameByContent(head, content)
		if bad != nil {
			return nil, bad
		}
	}
	switch {
	case name == auditFormat && (isWrapped || content != filetype.AuditLog):
		return l.audits.Wrapped(head, l.inputs[file.Index].Path, l.argumentOf(file)), nil
	case name == auditFormat:
		return l.audits.Format(head), nil
	case name == dumpFormat && filetype.IsJSON(head):
		return l.dumps.JSON(head), nil
	case name == dumpFormat:
		return l.dumps.YAML(), nil
	case name == jsonFormat:
		return l.tables.JSON(head), nil
	case name == csvFormat:
		return l.tables.CSV(head)
	}
	preset := gateway.Named(name)
	if preset == nil {
		return nil, record.Errorf("unknown-format", "there is no format %s", record.Excerpt(name)).
			WithFix("choose from %s", strings.Join(FormatNames(), ", "))
	}
	return l.tables.Gateway(head, preset)
}

func (l *loader) nameByContent(head string, content filetype.Type) (string, *record.Error) {
	if content == filetype.Scenario {
		return "", record.Errorf(record.RuleNotTrace, "this is a scenario, and not a trace").
			WithFix("give it, not gzipped, as the only traffic")
	}
	if content == filetype.AuditLog {
		return auditFormat, nil
	}
	if other := filetype.Unread(head); other != nil {
		return "", record.Errorf(record.RuleNotTrace, "this is %s, which %s", other.Name, other.Lacks).
			WithFix("%s", other.Fix)
	}
	if content == filetype.JSONDump || content == filetype.YAMLDump {
		return dumpFormat, nil
	}
	if preset := l.tables.GatewayInJSON(head); preset != nil {
		return preset.Name, nil
	}
	if content == filetype.JSONRows {
		return jsonFormat, nil
	}
	// A cell of a table may quote a line of an access log.
	if preset := gateway.OfText(head); preset != nil && !l.tables.HasHeader(head) {
		return preset.Name, nil
	}
	return csvFormat, nil
}

// readHead returns the start of a file. A log may start within a huge line,
// which is then shortened to show what follows it.
func (f formats) readHead(in io.Reader) (string, error) {
	const half = record.ChunkSize / 2
	head := make([]byte, record.ChunkSize)
	n, err := fill(in, head)
	inHugeLine := func() bool { return err == nil && n == len(head) && !bytes.ContainsAny(head[:half], "\r\n") }
	if !inHugeLine() || strings.IndexAny(strings.TrimSpace(record.View(head)), "{[") == 0 {
		return record.View(head[:n]), err
	}
	if f.tables.HasHeader(record.View(head)) {
		return record.View(head), nil
	}
	for dropped := 0; inHugeLine() && dropped < maxRecord; dropped += half {
		kept := 1 + copy(head[1:], head[half:])
		n, err = fill(in, head[kept:])
		n += kept
	}
	return record.View(head[:n]), err
}
