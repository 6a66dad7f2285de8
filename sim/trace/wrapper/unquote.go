package wrapper

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/ratelab/ratelab/internal/swar"
)

// A quoted event has an escape every few bytes, so these functions find them, and copy, eight bytes at a time.

// firstOf returns the index of the first byte of a word that is a or b, or 8.
func firstOf(word uint64, a, b byte) int {
	x, y := word^swar.Ones*uint64(a), word^swar.Ones*uint64(b)
	return bits.TrailingZeros64(((x-swar.Ones)&^x|(y-swar.Ones)&^y)&swar.Tops) / 8
}

// plainLength returns the index of the first quote or backslash, or the text's length.
func plainLength(text string) (at int) {
	for ; at+8 <= len(text); at += 8 {
		if n := firstOf(swar.WordAt(text, at), '"', '\\'); n < 8 {
			return at + n
		}
	}
	for at < len(text) && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

// appendUnescaped reads a JSON string from after its opening quote, and returns how much of the text it took.
func appendUnescaped(out []byte, text string) (_ []byte, length int, closed bool) {
	for at := 0; ; {
		out, at = appendWithQuotes(out, text, at, '\\')
		switch {
		case at == len(text):
			return out, at, false
		case text[at] == '"':
			return out, at + 1, true
		}
		r, size := escaped(text[at:])
		out, at = utf8.AppendRune(out, r), at+size
	}
}

// appendUndoubled is appendUnescaped for a CSV cell.
func appendUndoubled(out []byte, text string) (_ []byte, length int, closed bool) {
	out, end := appendWithQuotes(out, text, 0, '"')
	return out, min(len(text), end+1), end < len(text)
}

// appendWithQuotes copies text in which each quote follows a mark, without those marks.
// It stops at any other mark or quote.
func appendWithQuotes(out []byte, text string, at int, mark byte) ([]byte, int) {
	const step = 4 << 10
	for at+9 <= len(text) {
		out = slices.Grow(out, step+16)
		room, used := out[:cap(out)], len(out)
		for end := min(len(text)-8, at+step); at < end; {
			word := swar.WordAt(text, at)
			binary.LittleEndian.PutUint64(room[used:], word)
			n := firstOf(word, '"', mark)
			at, used = at+n, used+n
			if n == 8 {
				continue
			}
			if text[at] != mark || text[at+1] != '"' {
				return room[:used], at
			}
			room[used] = '"'
			at, used = at+2, used+1
		}
		out = room[:used]
	}
	for ; at < len(text); at++ {
		if text[at] == mark && strings.HasPrefix(text[at+1:], `"`) {
			at++
		} else if text[at] == mark || text[at] == '"' {
			break
		}
		out = append(out, text[at])
	}
	return out, at
}

// escaped decodes the escape that a text starts with.
func escaped(text string) (r rune, size int) {
	if len(text) == 1 {
		return utf8.RuneError, 1
	}
	if i := strings.IndexByte(`"\/bfnrt`, text[1]); i >= 0 {
		return rune("\"\\/\b\f\n\r\t"[i]), 2
	}
	r, isCode := codeUnit(text)
	if !isCode {
		return utf8.RuneError, 2
	}
	if second, _ := codeUnit(text[6:]); utf16.DecodeRune(r, second) != utf8.RuneError {
		return utf16.DecodeRune(r, second), 12
	}
	return r, 6
}

func codeUnit(text string) (r rune, ok bool) {
	if len(text) < 6 || text[:2] != `\u` {
		return 0, false
	}
	unit, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(unit), err == nil
}
