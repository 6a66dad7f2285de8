// Package secret tells credentials from names, and replaces each credential with a stable pseudonym.
package secret

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

const (
	pseudonymPrefix = "redacted-"
	hashBytes       = 8
	pseudonymLength = len(pseudonymPrefix) + 2*hashBytes
)

// Pseudonym names a credential by the start of its SHA-256, so it is the same in every run and on every machine.
func Pseudonym(credential string) string {
	digest := sha256.Sum256([]byte(credential))
	name := append(make([]byte, 0, pseudonymLength), pseudonymPrefix...)
	return string(hex.AppendEncode(name, digest[:hashBytes]))
}

func isPseudonym(text string) bool {
	hash, ok := strings.CutPrefix(text, pseudonymPrefix)
	return ok && len(text) == pseudonymLength && strings.Trim(hash, "0123456789abcdef") == ""
}

// HasPseudonym reports whether a pseudonym is anywhere in a text.
func HasPseudonym(text string) bool {
	return ReplacePseudonyms(text, func(string) string { return "" }) != text
}

// ReplacePseudonyms returns a text with each pseudonym in it replaced.
func ReplacePseudonyms(text string, with func(pseudonym string) string) string {
	e := edit{text: text}
	for at := 0; ; at++ {
		next := strings.Index(text[at:], pseudonymPrefix)
		at += next
		if next < 0 || at+pseudonymLength > len(text) {
			return e.result()
		}
		if found := text[at : at+pseudonymLength]; isPseudonym(found) {
			e.set(at, at+pseudonymLength, with(found))
		}
	}
}

// HideDerived hides what was computed from values that hold the given credentials. A whole credential
// gets its usual pseudonym. If a recognisable piece of one is left, all of the text gets a pseudonym.
func HideDerived(text string, credentials []string) string {
	const piece = 6 // anything shorter is a label, such as the "free" of sk-free-...
	hidden, rest := text, text
	for _, c := range credentials {
		hidden, rest = strings.ReplaceAll(hidden, c, Pseudonym(c)), strings.ReplaceAll(rest, c, " ")
	}
	rest = strings.ToLower(rest)
	for i := 0; i < len(credentials) && len(rest) >= piece; i++ {
		credential := strings.ToLower(credentials[i])
		for at := range len(rest) - piece + 1 {
			if strings.Contains(credential, rest[at:at+piece]) {
				return Pseudonym(text)
			}
		}
	}
	return Text.Hide(hidden)
}

// An edit replaces parts of a text from left to right, and copies nothing until one differs.
type edit struct {
	text  string
	first string // the result up to the end of the first change, which is mostly the only one
	more  []byte // the result from there to done
	done  int
}

func (e *edit) set(start, end int, to string) {
	switch {
	case to == e.text[start:end]:
		return
	case e.done == 0:
		e.first = e.text[:start] + to
	default:
		e.more = append(append(e.more, e.text[e.done:start]...), to...)
	}
	e.done = end
}

func (e *edit) result() string { return e.first + string(e.more) + e.text[e.done:] }
