package endpoint

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strconv"

	"github.com/ratelab/ratelab/limiter"
)

// A usage is what one response reported, and how.
type usage struct {
	tokens  int32
	pointer string // where they were
	// In a stream: whether the body held server-sent events or several documents,
	// and how many events came after the one with the tokens.
	streamed    bool
	eventsAfter int
}

// readUsage reads a body to its end, and returns the usage in the last document that has one.
func readUsage(body io.Reader, buffer []byte, pointers *pointerTree) (usage, error) {
	s := usageScanner{found: usage{tokens: limiter.NoTokens}, root: pointers}
	const longestNumber = 40
	s.text = make([]byte, max(longestNumber, pointers.longestKey+1))
	for {
		n, err := body.Read(buffer)
		s.scan(buffer[:n])
		if errors.Is(err, io.EOF) {
			s.found.streamed = s.events > 0 || s.hasData || s.documents > 1
			s.found.eventsAfter = s.events - s.foundInEvent - 1
			return s.found, nil
		}
		if err != nil {
			return usage{tokens: limiter.NoTokens}, err
		}
	}
}

// A usageScanner finds the number at one of some JSON pointers in a JSON document, in JSON lines or in
// server-sent events, whatever the content type claims. It is written by hand
// because JSON libraries hold a whole string or document in memory, and a server
// may send one that never ends. It does not check that the JSON is valid.
type usageScanner struct {
	root  *pointerTree
	found usage

	state   scanState
	depth   int          // of open objects and arrays
	open    []container  // the outermost of those, as far as they lie on a pointer
	next    *pointerTree // the pointers that lead through the next value, if any does
	inEvent bool         // the document began on or spans a "data:" line, so an empty line ends it

	documents, foundInDocument int // counted from 1
	foundRank                  int
	events, foundInEvent       int  // an event counts once the empty line after it has come
	hasData                    bool // the current event has a "data:" line

	text   []byte // the start of the latest string, number or field name
	length int    // of that text, or len(text) if it is too long
}

// A container is an open object or array.
type container struct {
	pointers *pointerTree
	isArray  bool
	index    int // of an array's current element
}

type scanState uint8

const (
	atLineStart scanState = iota
	inFieldName           // of a server-sent event
	inSkippedLine
	betweenValues
	inString
	afterBackslash
	inTotal // the number that is wanted
)

// scan takes the next piece of a body, which may be cut anywhere.
func (s *usageScanner) scan(data []byte) {
	for len(data) > 0 {
		switch s.state {
		case atLineStart:
			data = s.scanLineStart(data)
		case inFieldName:
			data = s.scanFieldName(data)
		case inSkippedLine:
			var ended bool
			_, data, ended = bytes.Cut(data, []byte{'\n'})
			if ended {
				s.state = atLineStart
			}
		case betweenValues:
			data = s.scanStructure(data)
		case inString:
			data = s.scanString(data)
		case afterBackslash:
			s.state, data = inString, data[1:]
			s.length = len(s.text) // a key with an escape is taken to be on no pointer
		case inTotal:
			data = s.scanTotal(data)
		}
	}
}

func (s *usageScanner) scanLineStart(data []byte) []byte {
	switch data[0] {
	case '\n':
		if s.inEvent {
			s.endDocument()
		}
		if s.hasData {
			s.events++
			s.hasData = false
		}
		return data[1:]
	case '\r', 0xef, 0xbb, 0xbf: // the last three are a byte order mark
		return data[1:]
	case 'd', 'e', 'i', 'r': // data, event, id or retry; no line of JSON starts so
		s.state, s.length = inFieldName, 0
	case ':':
		if s.inEvent || s.depth == 0 { // a comment
			s.state = inSkippedLine
		} else {
			s.state = betweenValues
		}
	default:
		s.state = betweenValues
	}
	return data
}

func (s *usageScanner) scanFieldName(data []byte) []byte {
	const field = "data:"
	if data[0] != field[s.length] {
		s.state = inSkippedLine
		return data
	}
	s.length++
	if s.length == len(field) {
		s.state, s.inEvent, s.hasData = betweenValues, true, true
	}
	return data[1:]
}

// scanStructure reads up to the next string, wanted number or line.
func (s *usageScanner) scanStructure(data []byte) []byte {
	for i, c := range data {
		switch {
		case c == ' ' || c == '\t' || c == '\r':
			continue
		case c == '\n':
			s.state = atLineStart
			return data[i+1:]
		case c == '{' || c == '[':
			s.enter(c == '[')
			continue
		case s.depth == 0: // this line is not JSON
			s.state = inSkippedLine
			return data[i:]
		case c == '}' || c == ']':
			s.depth--
			s.open = s.open[:min(len(s.open), s.depth)]
		case s.depth > len(s.open) && c != '"': // nothing in here is on a pointer
		case c == ',':
			s.nextElement()
			continue
		case c == ':':
			s.next = s.open[s.depth-1].pointers.children[string(s.text[:s.length])]
			continue
		case c == '"':
			s.state, s.length, s.next = inString, 0, nil
			return data[i+1:]
		case s.next != nil && s.next.pointer != "":
			s.state, s.length = inTotal, 0
			return data[i:]
		}
		s.next = nil
	}
	return nil
}

// enter opens an object or an array.
func (s *usageScanner) enter(isArray bool) {
	if s.depth == 0 {
		s.documents++
		s.next = s.root
	}
	s.depth++
	if s.next == nil {
		return
	}
	s.open = append(s.open, container{pointers: s.next, isArray: isArray, index: -1})
	s.nextElement()
}

// nextElement moves on in the innermost container, which lies on a pointer.
func (s *usageScanner) nextElement() {
	s.next = nil
	if c := &s.open[s.depth-1]; c.isArray {
		c.index++
		s.next = c.pointers.children[strconv.Itoa(c.index)]
	}
}

var endsStringRun = [256]bool{'"': true, '\\': true, '\n': true}

func (s *usageScanner) scanString(data []byte) []byte {
	end := 0
	for end < len(data) && !endsStringRun[data[end]] {
		end++
	}
	s.keep(data[:end])
	if end == len(data) {
		return nil
	}
	switch data[end] {
	case '"':
		s.state = betweenValues
	case '\\':
		s.state = afterBackslash
	case '\n': // no JSON string holds one, so the document was cut short
		s.state = atLineStart
		s.endDocument()
	}
	return data[end+1:]
}

func (s *usageScanner) scanTotal(data []byte) []byte {
	rest := bytes.TrimLeft(data, "0123456789+-.eE")
	s.keep(data[:len(data)-len(rest)])
	if len(rest) == 0 {
		return nil
	}
	at := s.next
	s.state, s.next = betweenValues, nil
	total, err := strconv.ParseFloat(string(s.text[:s.length]), 64)
	isBetter := s.foundInDocument < s.documents || at.rank <= s.foundRank
	if err == nil && total >= 0 && s.length < len(s.text) && isBetter {
		s.found = usage{tokens: int32(min(total, math.MaxInt32)), pointer: at.pointer}
		s.foundInDocument, s.foundRank, s.foundInEvent = s.documents, at.rank, s.events
	}
	return rest
}

func (s *usageScanner) keep(text []byte) { s.length += copy(s.text[s.length:], text) }

// endDocument keeps one that is malformed from hiding the usage in the next.
func (s *usageScanner) endDocument() {
	s.depth, s.open, s.next, s.inEvent = 0, s.open[:0], nil, false
}
