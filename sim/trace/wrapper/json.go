package wrapper

import (
	"strings"

	"github.com/ratelab/ratelab/internal/jsonscan"
)

// value reads any JSON value, and reports whether it was whole. The key is the one that it is under, if that matters.
func (s *scanner) value(key string, depth int) bool {
	switch first := s.peek(); {
	case first == '"' && s.takeUsualQuoted(inJSON):
		return true
	case first == '"':
		line := s.fileLine(s.offset())
		text, whole := s.takeString()
		s.searchString(text, line, whole)
		return whole
	case first == '{' && depth < MaxDepth:
		return s.object(key, depth)
	case first == '[' && depth < MaxDepth:
		return s.array(key, depth)
	}
	_, whole := s.skipValue(false)
	return whole
}

func (s *scanner) searchString(text string, line int, whole bool) {
	s.record.cutEvent = !whole && strings.HasPrefix(text, EventStart)
	if whole || s.record.cutEvent {
		s.search(text, line)
	}
}

func (s *scanner) array(key string, depth int) bool {
	s.at++
	// The webhook backend's batches, and an array of events, are logs in their own right.
	s.bare = s.bare && (depth == 0 || depth == 1 && key == "items")
	for before := s.out.count(); s.out.err == nil; {
		if s.out.count()-before > fewEvents {
			s.releaseObjects()
		}
		if s.peek() == ']' {
			s.at++
			return true
		}
		s.out.openRow()
		whole := s.value("", depth+1)
		s.out.closeRow()
		if !whole || !s.takeComma(']') {
			return false
		}
	}
	return false
}

// An object is what the members that have been read show.
type object struct {
	key      string
	depth    int
	oneLine  bool // it is not indented, so an event's value that passes a line break is cut short
	hasStage bool
	// hasSubject tells an event from a record that merely has some of its fields copied out, as labels.
	hasSubject bool
	field      string // in CloudWatch's {"field": NAME, "value": VALUE}
}

func (s *scanner) object(key string, depth int) bool {
	start := s.offset()
	o := object{key: key, depth: depth, oneLine: strings.HasPrefix(s.ahead(2), `{"`)}
	bare := s.bare && key == ""
	s.objects = append(s.objects, openObject{start: start})
	s.at++
	whole := s.members(&o)
	if !whole && o.hasStage && o.oneLine && !s.startsLine() {
		s.takeLine() // the audit reader finds any event that ran on into this one
	}
	s.objects = s.objects[:len(s.objects)-1]
	switch {
	case !o.hasStage || whole && !o.hasSubject:
	case start < s.base:
		s.out.addDamaged(s.fileLine(s.offset()))
	default:
		s.out.add(s.text[start-s.base:s.at], s.fileLine(start), bare)
		s.record.cutEvent = !whole
	}
	return whole
}

func (s *scanner) members(o *object) bool {
	for s.peek() == '"' {
		s.skipUsualMembers(o)
		key, whole := s.takeString()
		if !whole {
			return false
		}
		role, key := roleOf(o.key, key)
		if s.peek() != ':' {
			return false
		}
		s.at++
		if !s.member(o, key, role) || !s.takeComma('}') {
			return false
		}
	}
	if s.peek() != '}' {
		return false
	}
	s.at++
	return true
}

// takeComma reports whether a comma or the closing bracket follows a value.
func (s *scanner) takeComma(closer byte) bool {
	next := s.peek()
	if next == ',' {
		s.at++
	}
	return next == ',' || next == closer
}

func (s *scanner) member(o *object, key string, role role) bool {
	first, outward := s.peek(), 0
	if key == "value" && o.field != "" {
		role, key = roleOf("", o.field)
		outward = 1
	}
	switch {
	case role == eventField && first == '{' && s.startsLine() && o.oneLine:
		return false // this is the next record
	case role == eventField:
		if key == "stage" {
			o.hasStage, s.objects[len(s.objects)-1].isEvent = true, true
		}
		o.hasSubject = o.hasSubject || first == '{' && (key == "user" || key == "objectRef")
		_, whole := s.skipValue(o.oneLine)
		return whole
	case role == exportField && first != '{' && first != '[' && first != '"':
		value, whole := s.skipValue(false)
		s.out.export.note(o.key, key, value)
		return whole
	case first != '"':
		if role == exportField {
			s.out.export.note(o.key, key, "")
		}
		return s.value(key, o.depth+1)
	case (role != pieceField || len(s.out.pieces) == 0) && s.takeUsualQuoted(inJSON):
		if role == exportField {
			s.out.export.note(o.key, key, "")
		}
		return true
	}
	line := s.fileLine(s.offset())
	text, whole := s.takeString()
	if role == exportField {
		s.out.export.note(o.key, key, text)
	}
	switch {
	case role == replicaField && whole:
		s.out.name(outward, text, replicaRank(o.key, key), line)
	case key == "field" && whole:
		_, o.field = roleOf("", text)
	case key == "stream" && o.depth == 0 && text == "stderr":
		s.record.stream = "stderr"
	case role == pieceField && o.depth == 0 && whole && len(s.record.text) == 0:
		s.record.text, s.unquoted = s.keep(text), s.record.text
	default:
		s.searchString(text, line, whole)
	}
	return whole
}

// keep returns the last string in the buffer for unquoted strings, where it most likely is already.
func (s *scanner) keep(text string) []byte {
	if view(s.unquoted) == text {
		return s.unquoted
	}
	return append(s.unquoted[:0], text...)
}

// skipValue returns a value as it is written.
func (s *scanner) skipValue(withinLine bool) (value string, whole bool) {
	for {
		text, final := s.text[s.at:], false
		if withinLine || strings.HasPrefix(text, `"`) {
			text, final = s.lineSoFar()
		}
		if end := jsonscan.ValueEnd(text, 0); end >= 0 {
			s.at += end
			return text[:end], end > 0
		}
		if final || !s.more() {
			return "", false
		}
	}
}

// takeString returns a string's content, which is valid until the scanner moves on. If the line ends first,
// it returns what there is.
func (s *scanner) takeString() (content string, whole bool) {
	for {
		line, final := s.lineSoFar()
		line = line[1:]
		if end := plainLength(line); end < len(line) && line[end] == '"' {
			s.at += end + 2
			return line[:end], true
		}
		var length int
		s.unquoted, length, whole = appendUnescaped(s.unquoted[:0], line)
		if whole || final || !s.more() {
			s.at += 1 + length
			return view(s.unquoted), whole
		}
	}
}
