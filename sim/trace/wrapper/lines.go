package wrapper

import (
	"encoding/base64"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// gzipInBase64 is how gzipped data starts in base64, as CloudWatch gives it to Lambda and Kinesis.
const gzipInBase64 = "H4sI"

// lookAhead is how far past a bracket the scanner looks, to tell JSON from other text.
const lookAhead = 64

// A scanner reads one layer: the file, or a text that was quoted or compressed in the layer around it.
type scanner struct {
	input
	out *output

	layer     int
	outerLine int // the file's line, in any layer but the first
	inner     *scanner

	bare     bool   // the current record has no prefix, and is in the file itself
	unquoted []byte // the last string that had escapes
	record   record
}

// A record is what is noted while one JSON value at the top of a layer is read.
type record struct {
	text     []byte // what a container wrote, which may be one piece of a line
	stream   string // that it wrote to
	cutEvent bool   // it broke off within an event, which has been handed on as it is
}

func (s *scanner) fileLine(offset int) int {
	if s.layer > 0 {
		return s.outerLine
	}
	return s.lineOf(offset)
}

// lines reads JSON records, and passes over the text around them.
func (s *scanner) lines() {
	for s.out.err == nil && s.peek() != 0 {
		s.out.openRow()
		s.nextRecord()
		s.out.closeRow()
	}
}

// nextRecord reads up to the end of a record, or of a line that has none.
func (s *scanner) nextRecord() {
	line := s.fileLine(s.offset())
	if isCRILine(s.ahead(criHeaderSize)) {
		entry, _ := cutCRI(s.takeLine())
		s.piece(pieceSource{stream: entry.stream}, strings.TrimSuffix(entry.text, "\r"), line, entry.ending)
		return
	}
	prefix, found := s.takePrefix()
	hasPrefix, lostEvent := strings.Trim(prefix, ", \t") != "", mentionsEvent(prefix)
	if hasPrefix {
		s.out.name(0, replicaInPrefix(prefix), prefixRank, line)
	}
	// aws logs tail --format json has the prefix on a line of its own.
	if !found && !indentedObjectFollows(s.ahead(lookAhead)) {
		if lostEvent {
			s.out.addDamaged(line)
		}
		return
	}
	s.bare, s.record = !hasPrefix && s.layer == 0, record{text: s.record.text[:0]}
	s.out.export.morePages = s.out.export.morePages && s.layer > 0
	before := s.out.count()
	whole := s.value("", 0)
	if whole && len(s.record.text) > 0 {
		source := pieceSource{replica: s.out.rows[len(s.out.rows)-1].replica.Name, stream: s.record.stream}
		s.piece(source, view(s.record.text), line, unknownEnding)
	}
	if !whole {
		s.recover(line, s.out.count()-before, !hasPrefix || lostEvent)
	}
}

// indentedObjectFollows reports whether the next line is an opening brace alone.
func indentedObjectFollows(text string) bool {
	rest, found := strings.CutPrefix(text, "\n{")
	return found && strings.HasPrefix(strings.TrimLeft(rest, " \t\r"), "\n")
}

// takePrefix stops at the first JSON on the line that could hold an event, or else at the line's end.
func (s *scanner) takePrefix() (prefix string, found bool) {
	if first := s.ahead(lookAhead); first[0] == '[' && startsWithAny(first[1:], `{["`) {
		return "", true
	}
	for searched := 0; ; {
		line, whole := s.lineSoFar()
		brace := strings.IndexByte(line[searched:], '{')
		if !whole && (brace < 0 || len(line)-searched-brace < lookAhead) && s.more() {
			continue
		}
		line, _ = s.lineSoFar()
		if brace < 0 {
			s.at += len(line)
			return line, false
		}
		brace += searched
		after := s.text[s.at+brace+1:]
		opensString := strings.HasSuffix(line[:brace], `"`) && !strings.HasSuffix(line[:brace], `\"`)
		switch {
		case opensString && strings.HasPrefix(after, `\`):
			s.at += brace - 1
			return line[:brace-1], true
		case startsWithAny(after, `"`):
			s.at += brace
			return line[:brace], true
		}
		searched = brace + 1
	}
}

// startsWithAny looks past white space, and is also true of a text that ends there.
func startsWithAny(text, bytes string) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	return text == "" || strings.IndexByte(bytes, text[0]) >= 0
}

// mentionsEvent knows the start of an audit event, and its end.
func mentionsEvent(text string) bool {
	return len(text) > len("auditID") &&
		(strings.Contains(text, "auditID") || strings.Contains(text, "stageTimestamp"))
}

// recover moves on from a record that is not valid JSON, and in which some events were found.
func (s *scanner) recover(line, events int, suspect bool) {
	rest := ""
	if !s.startsLine() {
		rest = s.takeLine()
	}
	suspect = suspect || mentionsEvent(rest)
	if events > 1 && s.layer == 0 && s.peek() == 0 && errors.Is(s.err, io.EOF) {
		s.err = &Error{
			Line: line, Fix: "save the file again in full",
			Message: "the JSON that starts here is never closed, so the file is truncated or damaged",
		}
	}
	if suspect && !s.record.cutEvent {
		s.out.addDamaged(line)
	}
}

// search takes a text that was quoted, and may be an event or hold some.
func (s *scanner) search(text string, line int) {
	switch {
	case strings.HasPrefix(text, EventStart):
		s.out.add(text, line, false)
	case strings.HasPrefix(text, gzipInBase64):
		s.searchCompressed(text, line)
	case !mentionsEvent(text) && !isCRILine(text):
	case s.layer == MaxLayers:
		s.out.addDamaged(line)
	default:
		s.innerScanner(input{text: text}, line).lines()
	}
}

func (s *scanner) searchCompressed(text string, line int) {
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text)))
	if err != nil || s.layer == MaxLayers {
		s.out.addDamaged(line)
		return
	}
	inner := s.innerScanner(input{source: unzipped}, line)
	inner.lines()
	if tooLong, is := errors.AsType[*Error](inner.err); is {
		tooLong.Line, s.out.err = line, tooLong
	} else if !errors.Is(inner.err, io.EOF) {
		s.out.addDamaged(line)
	}
}

// innerScanner reuses its memory, since each record may need it.
func (s *scanner) innerScanner(in input, line int) *scanner {
	if s.inner == nil {
		s.inner = &scanner{out: s.out, layer: s.layer + 1}
	}
	in.buffer, in.objects = s.inner.buffer[:0], s.inner.objects[:0]
	s.inner.input, s.inner.outerLine = in, line
	return s.inner
}
