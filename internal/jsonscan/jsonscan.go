package trace

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/tidwall/gjson"
)

// A walker steps through the members of a JSON object or the elements of an
// array. It only finds where each value ends, and can stop at any of them,
// which is what lets most lines of an audit log be dismissed by their start.
type walker struct {
	text   string
	at     int
	closer byte

	key    string // as written, without its quotes
	value  string // as written
	closed bool   // the walk reached the closing bracket, so the text was whole
}

// members walks an object. It finds nothing in any other value.
func members(text string) *walker { return newWalker(text, '{', '}') }

// elements walks an array. It finds nothing in any other value.
func elements(text string) *walker { return newWalker(text, '[', ']') }

// newWalker returns a pointer, since a for statement copies its variable on each turn.
func newWalker(text string, opener, closer byte) *walker {
	if text == "" || text[0] != opener {
		text = ""
	}
	return &walker{text: text, at: 1, closer: closer}
}

func (w *walker) next() bool { return w.nextKey() && w.takeValue() }

// A precedent is a member of an earlier object. In a log, the member at that place mostly
// has the same key, and often the same value, and to compare is much faster than to scan.
type precedent struct {
	lead       string // all that was between the value before and this one
	key, value string
}

// nextLike is next, given a precedent, which it brings up to date.
func (w *walker) nextLike(p *precedent) bool {
	start := w.at
	switch {
	case p.lead != "" && start < len(w.text) && strings.HasPrefix(w.text[start:], p.lead):
		w.key, w.at = p.key, skipSpace(w.text, start+len(p.lead))
		if p.value != "" && strings.HasPrefix(w.text[w.at:], p.value) {
			w.value, w.at = p.value, w.at+len(p.value)
			return true
		}
	case w.nextKey():
		p.lead, p.key = w.text[start:w.at], w.key
	default:
		return false
	}
	if !w.takeValue() {
		return false
	}
	if p.value = ""; w.value[0] == '"' || w.value[0] == '{' || w.value[0] == '[' { // a number may go on
		p.value = w.value
	}
	return true
}

// nextKey moves to the start of the next value.
func (w *walker) nextKey() bool {
	text := w.text
	at := skipSpace(text, w.at)
	separated := w.at == 1
	if !separated && at < len(text) && text[at] == ',' {
		at, separated = skipSpace(text, at+1), true
	}
	if at >= len(text) {
		return false
	}
	if text[at] == w.closer {
		w.at, w.closed = at+1, true
		return false
	}
	if w.closer == '}' {
		end := stringEnd(text, at)
		if text[at] != '"' || end < 0 {
			return false
		}
		colon := skipSpace(text, end)
		if colon == len(text) || text[colon] != ':' {
			return false
		}
		w.key, at = text[at+1:end-1], skipSpace(text, colon+1)
	}
	w.at = at
	return separated
}

func (w *walker) takeValue() bool {
	end := valueEnd(w.text, w.at)
	if end <= w.at {
		return false
	}
	w.value, w.at = w.text[w.at:end], end
	return true
}

// whole reports whether a finished walk took in all of the text, but for a comma.
func (w *walker) whole() bool { return w.closed && (w.at == len(w.text) || w.text[w.at:] == ",") }

func isObject(text string) bool {
	return strings.HasPrefix(text, "{") && valueEnd(text, 0) == len(text)
}

// member returns the value of one key as written, or "".
func member(object, key string) string {
	for w := members(object); w.next(); {
		if w.key == key {
			return w.value
		}
	}
	return ""
}

// jsonText returns a string's content, "" for null, and any other value as written.
func jsonText(value string) string {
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

func skipSpace(text string, at int) int {
	for at < len(text) && text[at] <= ' ' {
		at++
	}
	return at
}

// valueEnd returns the index after the value that starts at an index, or -1 if the text ends first.
func valueEnd(text string, at int) int {
	if at >= len(text) {
		return -1
	}
	switch text[at] {
	case '"':
		return stringEnd(text, at)
	case '{', '[':
		return closingEnd(text, at+1)
	}
	for ; at < len(text); at++ {
		if b := text[at]; b <= ' ' || b == ',' || b == '}' || b == ']' {
			return at
		}
	}
	return -1
}

// stringEnd is valueEnd for a string.
func stringEnd(text string, at int) int {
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

// closingEnd returns the index after the bracket that closes the one already open, or -1.
// It only counts the quotes, whose parity says whether a bracket is inside a string.
func closingEnd(text string, at int) int {
	var quotes uint64
	for depth := 1; at < len(text); at++ {
		for at+8 <= len(text) {
			word := wordAt(text, at)
			// This marks every bracket and backslash, and a few bytes that do no harm.
			marked := ((word|ones*0x20)&^tops + ones*(0x80-'{')) & tops
			quotes ^= equalBytes(word, '"') & (marked - 1) &^ marked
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
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
	return -1
}

// These let closingEnd test eight bytes at a time.
const ones, tops = 0x0101010101010101, 0x8080808080808080

func wordAt(text string, at int) uint64 { return binary.LittleEndian.Uint64([]byte(text[at : at+8])) }

// equalBytes sets the top bit of each byte that equals b.
func equalBytes(word uint64, b byte) uint64 {
	word ^= ones * uint64(b)
	return tops &^ (word&^tops + ones*0x7f | word)
}
