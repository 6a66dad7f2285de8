package endpoint

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strconv"

	"github.com/ratelab/ratelab/limiter"
)

// readUsage reads a body to its end, and returns the last usage.total_tokens in it.
func readUsage(body io.Reader, buffer []byte) (int32, error) {
	scanner := usageScanner{tokens: limiter.NoTokens}
	for {
		n, err := body.Read(buffer)
		scanner.scan(buffer[:n])
		if errors.Is(err, io.EOF) {
			return scanner.tokens, nil
		}
		if err != nil {
			return limiter.NoTokens, err
		}
	}
}

// A usageScanner finds usage.total_tokens in a JSON document, in JSON lines or in
// server-sent events, whatever the content type claims. It is written by hand
// because JSON libraries hold a whole string or document in memory, and a server
// may send one that never ends. It does not check that the JSON is valid.
type usageScanner struct {
	tokens int32

	state   scanState
	depth   int       // of open objects and arrays
	inUsage bool      // the object that is open at depth 2 is the document's usage
	next    valueKind // what the next value is, going by its key
	inEvent bool      // the document began on or spans a "data:" line, so an empty line ends it

	text   [40]byte // the start of the latest string, number or field name
	length int      // of that text, or len(text) if it is too long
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

type valueKind uint8

const (
	otherValue valueKind = iota
	usageValue
	totalValue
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
			s.length = len(s.text) // neither key that matters has an escape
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
		s.state, s.inEvent = betweenValues, true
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
			s.depth++
			if s.depth == 2 {
				s.inUsage = c == '{' && s.next == usageValue
			}
		case s.depth == 0: // this line is not JSON
			s.state = inSkippedLine
			return data[i:]
		case c == '}' || c == ']':
			s.depth--
		case c == ':':
			s.next = s.kindOfKey()
			continue
		case c == '"':
			s.state, s.length, s.next = inString, 0, otherValue
			return data[i+1:]
		case s.next == totalValue:
			s.state, s.length, s.next = inTotal, 0, otherValue
			return data[i:]
		}
		s.next = otherValue
	}
	return nil
}

func (s *usageScanner) kindOfKey() valueKind {
	key := s.text[:s.length]
	switch {
	case s.depth == 1 && string(key) == "usage":
		return usageValue
	case s.depth == 2 && s.inUsage && string(key) == "total_tokens":
		return totalValue
	}
	return otherValue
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
	s.state = betweenValues
	total, err := strconv.ParseFloat(string(s.text[:s.length]), 64)
	if err == nil && total >= 0 && s.length < len(s.text) {
		s.tokens = int32(min(total, math.MaxInt32))
	}
	return rest
}

func (s *usageScanner) keep(text []byte) { s.length += copy(s.text[s.length:], text) }

// endDocument keeps one that is malformed from hiding the usage in the next.
func (s *usageScanner) endDocument() { s.depth, s.next, s.inEvent = 0, otherValue, false }
