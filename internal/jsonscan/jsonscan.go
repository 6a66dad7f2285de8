// Package jsonscan finds where the values in a JSON object or array begin and end, without decoding them.
//
// It is written by hand because most lines of an audit log can be skipped after their first few members, and
// most of the rest is nested objects that only need to be stepped over. A library validates or tokenizes every
// byte. BenchmarkMembers compares it with two. The price is that it does not validate what it steps over.
package jsonscan

import (
	"math/bits"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ratelab/ratelab/internal/swar"
)

// A Scanner steps through the members of a JSON object or the elements of an array.
type Scanner struct {
	Key   string // as written, without its quotes
	Value string // as written

	text   string
	at     int
	closer byte
	closed bool // the scan reached the closing bracket
}

// Members scans an object. It finds nothing in any other value.
func Members(text string) *Scanner { return newScanner(text, '{', '}') }

// Elements scans an array. It finds nothing in any other value.
func Elements(text string) *Scanner { return newScanner(text, '[', ']') }

// newScanner returns a pointer, since a for statement copies its variable on each turn.
func newScanner(text string, opener, closer byte) *Scanner {
	if text == "" || text[0] != opener {
		text = ""
	}
	return &Scanner{text: text, at: 1, closer: closer}
}

// Next moves to the next member or element, and reports whether there is one.
func (s *Scanner) Next() bool { return s.NextKey() && s.TakeValue() }

// NextKey moves to the start of the next value.
func (s *Scanner) NextKey() bool {
	text := s.text
	at := SkipSpace(text, s.at)
	separated := s.at == 1
	if !separated && at < len(text) && text[at] == ',' {
		at, separated = SkipSpace(text, at+1), true
	}
	if at >= len(text) {
		return false
	}
	if text[at] == s.closer {
		s.at, s.closed = at+1, true
		return false
	}
	if s.closer == '}' {
		end := StringEnd(text, at)
		if text[at] != '"' || end < 0 {
			return false
		}
		colon := SkipSpace(text, end)
		if colon == len(text) || text[colon] != ':' {
			return false
		}
		s.Key, at = text[at+1:end-1], SkipSpace(text, colon+1)
	}
	s.at = at
	return separated
}

// Offset returns how much of the text has been scanned.
func (s *Scanner) Offset() int { return s.at }

// TakeValue reads the value after NextKey, and reports whether it is complete.
func (s *Scanner) TakeValue() bool {
	end := ValueEnd(s.text, s.at)
	if end <= s.at {
		return false
	}
	s.Value, s.at = s.text[s.at:end], end
	return true
}

// Whole reports whether a finished scan took in all of the text, but for a comma.
func (s *Scanner) Whole() bool { return s.closed && (s.at == len(s.text) || s.text[s.at:] == ",") }

// IsObject reports whether the text is one object, with its closing brace.
func IsObject(text string) bool {
	return strings.HasPrefix(text, "{") && ValueEnd(text, 0) == len(text)
}

// Member returns the value of one key as written, or "".
func Member(object, key string) string {
	for s := Members(object); s.Next(); {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

// Text returns a string's content, "" for null, and any other value as written.
func Text(value string) string {
	switch {
	case value == "" || value == "null":
		return ""
	case value[0] != '"':
		return value
	case strings.IndexByte(value, '\\') >= 0:
		return gjson.Parse(value).Str
	}
	return value[1 : len(value)-1]
}

// SkipSpace returns the first index from at that holds no white space.
func SkipSpace(text string, at int) int {
	for at < len(text) && text[at] <= ' ' {
		at++
	}
	return at
}

// ValueEnd returns the index after the value that starts at an index, or -1 if the text ends first.
func ValueEnd(text string, at int) int {
	if at >= len(text) {
		return -1
	}
	switch text[at] {
	case '"':
		return StringEnd(text, at)
	case '{', '[':
		return ClosingEnd(text, at+1)
	}
	for ; at < len(text); at++ {
		if b := text[at]; b <= ' ' || b == ',' || b == '}' || b == ']' {
			return at
		}
	}
	return -1
}

// StringEnd is ValueEnd for a string.
func StringEnd(text string, at int) int {
	for {
		length := strings.IndexByte(text[at+1:], '"')
		if length < 0 {
			return -1
		}
		at += 1 + length
		backslashes := 0
		for backslashes < length && text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
	}
}

// ClosingEnd returns the index after the bracket that closes the one already open, or -1.
// It only counts the quotes, whose parity says whether a bracket is inside a string.
func ClosingEnd(text string, at int) int {
	var quotes uint64
	for depth := 1; at < len(text); at++ {
		for at+8 <= len(text) {
			word := swar.WordAt(text, at)
			// This marks every bracket and backslash, and a few bytes that do no harm.
			marked := ((word|swar.Ones*0x20)&^swar.Tops + swar.Ones*(0x80-'{')) & swar.Tops
			quotes ^= swar.Equal(word, '"') & (marked - 1) &^ marked
			if marked != 0 {
				at += bits.TrailingZeros64(marked) / 8
				break
			}
			at += 8
		}
		if at == len(text) {
			break
		}
		switch b := text[at]; {
		case b == '"':
			quotes ^= 1
		case b == '\\':
			at++
		case bits.OnesCount64(quotes)%2 == 1:
		case b == '{' || b == '[':
			depth++
		case b == '}' || b == ']':
			depth--
			if depth == 0 {
				return at + 1
			}
		}
	}
	return -1
}
