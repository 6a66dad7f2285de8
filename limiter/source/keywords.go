package source

import (
	"bytes"
	"slices"
	"strings"
)

// The functions here judge by its words whether a text may hold limits, before or without parsing it.

// commonKeywords mark the rate limits of products that are not modelled.
// The last two mark a manifest that may hold any limits in base64.
var commonKeywords = []string{
	"ratelimit", "rate_limit", "rate-limit", "max_value", "limit-r", "kind: secret", "encoding:",
}

// hasKeyword reports whether a string is worth parsing.
func (s *Search) hasKeyword(data []byte) bool {
	if !bytes.ContainsAny(data, " \n{") {
		return false
	}
	lower := string(bytes.ToLower(data))
	return containsAny(lower, commonKeywords) ||
		slices.ContainsFunc(s.request.Readers, func(r *Reader) bool { return containsAny(lower, r.Keywords) })
}

func containsAny(text string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// MayHoldLimits reports whether a syntax error in a text is worth reporting.
// In a file that the user named, it always is.
func (s *Search) MayHoldLimits(t *Text) bool {
	content := t.String()
	return t.Outer == nil ||
		slices.ContainsFunc(s.request.Readers, func(r *Reader) bool { return r.passes(r.MentionedIn, content) })
}

// hasLimitsWrittenOut reports whether a text has the words of a limit, and does not just speak of one.
func (s *Search) hasLimitsWrittenOut(content string) bool {
	return slices.ContainsFunc(s.request.Readers, func(r *Reader) bool { return r.passes(r.WrittenIn, content) })
}

// passes applies one of the reader's optional tests.
func (r *Reader) passes(test func(string) bool, content string) bool {
	if test == nil {
		return containsAny(strings.ToLower(content), r.Keywords)
	}
	return test(content)
}
