package trace

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/filetype"
	"github.com/ratelab/ratelab/sim/trace/audit"
	"github.com/ratelab/ratelab/sim/trace/dump"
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
	audits.KeepLatencies = o.AuditLatencies
	return formats{dumps: dump.New(t), audits: audits, tables: table.New(t, o.Columns)}
}

// families returns the families that some file belongs to. The advice of an earlier one is preferred.
func (l *loader) families() []record.Family {
	all := []record.Family{l.dumps, l.audits, l.tables}
	return slices.DeleteFunc(all, func(f record.Family) bool { return len(l.FilesOf(f)) == 0 })
}

// formatOf chooses how to read a file from its start.
func (l *loader) formatOf(head string, file *record.File) (*record.Format, *record.Error) {
	f := l.formats
	if wrapper.Holds(head) {
		return l.audits.Wrapped(head, l.inputs[file.Index].Path, l.argumentOf(file)), nil
	}
	switch filetype.Of(head) {
	case filetype.Scenario:
		return nil, record.Errorf(record.RuleNotTrace, "this is a scenario, and not a trace").
			WithFix("give it, not gzipped, as the only traffic")
	case filetype.AuditLog:
		return f.audits.Format(head), nil
	case filetype.JSONDump:
		return f.dumps.JSON(head), nil
	case filetype.YAMLDump:
		return f.dumps.YAML(), nil
	case filetype.JSONRows:
		return f.tables.JSON(head), nil
	}
	return f.tables.CSV(head)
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
	if _, bad := f.tables.CSV(record.View(head)); bad == nil || bad.Rule != record.RuleNotTrace {
		return record.View(head), nil
	}
	for dropped := 0; inHugeLine() && dropped < maxRecord; dropped += half {
		kept := 1 + copy(head[1:], head[half:])
		n, err = fill(in, head[kept:])
		n += kept
	}
	return record.View(head[:n]), err
}
