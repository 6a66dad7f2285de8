package trace

import (
	"bytes"
	"io"
	"strings"

	"github.com/ratelab/ratelab/internal/filetype"
)

// A kind is what a file's records are.
type kind uint8

const (
	kindAudit kind = iota
	kindDump
	kindRows // CSV or JSON Lines
)

// A format is how to read one file.
type format struct {
	kind kind
	name string
	// skip is the text before the first record.
	skip int
	// cut takes the whole records off the front of the text, and returns how
	// long they are. It may list them in the chunk.
	cut func(text string, last bool, c *chunk) (int, *fault)
	// dispensable, if set, reports whether the start of a line shows that the rest is not needed.
	dispensable func(start string) bool
	// newParser returns a parser for one goroutine.
	newParser func() parser
	// columns is set for kindRows.
	columns *columns
	// commaIsDecimal is set when a comma in a number can be nothing else.
	commaIsDecimal bool
	// isYAML is set for a dump that readYAML reads, and not chunks.
	isYAML bool
	// paged is set for a dump that is one page of the API's answer.
	paged bool
	// rowAboveHeader is the first line above a CSV header that looks like an event, or 0.
	rowAboveHeader int
}

type parser func(*chunk, *part) *fault

// formatOf chooses how to read a file from its start.
func (c *collection) formatOf(head string) (*format, *fault) {
	switch filetype.Of(head) {
	case filetype.Scenario:
		return nil, newFault(ruleNotTrace, "this is a scenario, and not a trace").
			fix("give it, not gzipped, as the only traffic")
	case filetype.AuditLog:
		return jsonFormat(head, kindAudit, "audit log", c.newAuditParser), nil
	case filetype.JSONDump:
		f := jsonFormat(head, kindDump, "dump of events", c.newJSONDumpParser)
		f.paged = jsonText(member(member(strings.TrimSpace(head), "metadata"), "continue")) != ""
		return f, nil
	case filetype.YAMLDump:
		return &format{kind: kindDump, name: "dump of events", isYAML: true}, nil
	case filetype.JSONRows:
		columns := c.newColumns()
		f := jsonFormat(head, kindRows, "JSON Lines", func() parser { return newJSONRowParser(columns) })
		f.columns = columns
		if isDocument(head, kindRows) {
			f.cut = (&documentCutter{isTime: columns.isTime}).cut
		}
		return f, nil
	}
	return c.csvFormat(head)
}

// readHead returns the start of a file. A log may start within a huge line,
// which is then shortened to show what follows it.
func (c *collection) readHead(in io.Reader) (string, error) {
	const half = chunkSize / 2
	head := make([]byte, chunkSize)
	n, err := fill(in, head)
	inHugeLine := func() bool { return err == nil && n == chunkSize && !bytes.ContainsAny(head[:half], "\r\n") }
	if !inHugeLine() || strings.IndexAny(strings.TrimSpace(view(head)), "{[") == 0 {
		return view(head[:n]), err
	}
	if _, bad := c.csvFormat(view(head)); bad == nil || bad.Rule != ruleNotTrace {
		return view(head), nil
	}
	for dropped := 0; inHugeLine() && dropped < maxRecord; dropped += half {
		kept := 1 + copy(head[1:], head[half:])
		n, err = fill(in, head[kept:])
		n += kept
	}
	return view(head[:n]), err
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}

func jsonFormat(head string, k kind, name string, newParser func() parser) *format {
	f := &format{kind: k, name: name, cut: cutLines, newParser: newParser}
	if isDocument(head, k) {
		f.cut = new(documentCutter).cut
	} else if k == kindAudit {
		f.dispensable = isDispensable
	}
	return f
}

// isDocument reports whether records must be found by their brackets, and not by lines.
func isDocument(head string, k kind) bool {
	first, second := filetype.FirstLines(head)
	switch {
	case first == "[" || first == "{" || second == "[" || second == "{", strings.HasPrefix(first, "[") && strings.HasSuffix(first, ","):
		return true
	case k == kindDump:
		return !isObject(first) || strings.Contains(first, `"items"`)
	case isObject(first) || isObject(second):
		return false
	}
	return strings.HasPrefix(first, "[") || strings.HasPrefix(first, "{") && second != "" && second[0] != '{'
}
