package trace

import (
	"bytes"
	"io"
	"strings"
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
	// endsInKind is set for a YAML list, which is whole only if it names its kind.
	endsInKind bool
}

type parser func(*chunk, *part) *fault

// sniff tells a file's format from its start.
func (c *collection) sniff(head string) (*format, *fault) {
	switch {
	case isAudit(head):
		return jsonFormat(head, kindAudit, "audit log", c.newAuditParser), nil
	case isJSON(head) && isJSONDump(head):
		return jsonFormat(head, kindDump, "dump of events", c.newJSONDumpParser), nil
	case isJSON(head):
		columns := c.newColumns()
		f := jsonFormat(head, kindRows, "JSON Lines", func() parser { return newJSONRowParser(columns) })
		f.columns = columns
		return f, nil
	case isYAMLDump(head):
		return c.yamlFormat(head), nil
	}
	return c.csvFormat(head)
}

// readHead returns the start of a file. A log may start within a huge line, or with the
// zeros that logrotate's copytruncate leaves: that line is shortened, to show what follows it.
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

func isAudit(head string) bool {
	return strings.Contains(head, `"audit.k8s.io/v1`) && containsAny(head, `"auditID`, `"stage"`) ||
		strings.Contains(head, `"requestReceivedTimestamp":`) && strings.Contains(head, `"stage":`)
}

func isJSONDump(head string) bool {
	return containsAny(head, `"involvedObject"`, `"regarding"`) && strings.Contains(head, `"metadata"`) ||
		strings.Contains(head, `"items"`) && containsAny(head, `"List"`, `"EventList"`)
}

func isYAMLDump(head string) bool {
	return containsAny("\n"+head, "\nitems:", "\ninvolvedObject:", "\nregarding:")
}

// isJSON allows for a first line that is cut off, or is a comment.
func isJSON(head string) bool {
	first, second := firstLines(head)
	inArray, isArray := strings.CutPrefix(first, "[")
	inArray = strings.TrimSpace(inArray)
	return strings.HasPrefix(first, "{") || strings.HasPrefix(second, "{") || second == "[" ||
		isArray && (inArray == "" || inArray[0] == '{' || inArray[0] == ']')
}

// firstLines returns the first two lines that are not blank, without the spaces around them.
func firstLines(head string) (first, second string) {
	first, rest, _ := strings.Cut(strings.TrimSpace(head), "\n")
	second, _, _ = strings.Cut(strings.TrimSpace(rest), "\n")
	return strings.TrimSpace(first), strings.TrimSpace(second)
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
	first, second := firstLines(head)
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
