package jsonscan

import (
	"strings"

	"github.com/tidwall/gjson"
)

// These keep the templates from costing much in a log whose lines never repeat.
const (
	maxTemplateLength = 32 << 10
	maxTemplatesSize  = 1 << 20
	nodeSize          = 128
	// Learning from a line is paid off by so many lines that are read. Up to maxDebt may be owed.
	learningCost = 32
	maxDebt      = 256 * learningCost
)

// learn changes the templates so that an object fits. The fields are those that a scan of it found.
func (t *templates) learn(text string, fields []found) {
	if t.debt > maxDebt || len(text) > maxTemplateLength {
		return
	}
	t.debt += learningCost
	if !gjson.Valid(text) {
		return
	}
	if t.root == nil || t.size > maxTemplatesSize {
		t.size = 0
		t.root = t.newTail(text, 0, fields)
		return
	}
	for {
		n, at := t.follow(text)
		if n == nil || at < 0 {
			return
		}
		t.size += nodeSize
		same := commonLength(n.literal, text[at:])
		if kind, start := wildcardAt(text, at+same); kind != noWildcard && n.addWildcard(kind, start-at) {
			continue
		}
		if same > 0 {
			n = n.split(same, same, noWildcard)
		}
		n.other = t.newTail(text, at+same, fields)
	}
}

// newTail returns a node for all of a text from an index on.
func (t *templates) newTail(text string, from int, fields []found) *node {
	n := &node{literal: strings.Clone(text[from:])}
	t.size += len(n.literal)
	for _, f := range fields {
		if f.from >= from {
			n.marks = append(n.marks, mark{offset: f.from - from, field: f.field})
		}
		if f.to >= from {
			n.marks = append(n.marks, mark{offset: f.to - from, isEnd: true, field: f.field})
		}
	}
	return n
}

func commonLength(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

// wildcardAt returns the wildcard that could stand for an index of valid JSON, and where it would start.
// A key never has one.
func wildcardAt(text string, index int) (_ wildcard, start int) {
	for at := 0; ; {
		quote := strings.IndexByte(text[at:index], '"')
		if quote < 0 {
			break
		}
		start, at = at+quote+1, StringEnd(text, at+quote)
		if at > index && text[SkipSpace(text, at)] == ':' {
			return noWildcard, 0
		}
		if at > index {
			return anyString, start
		}
	}
	for start = index; start > 0 && isDigit(text[start-1]); {
		start--
	}
	if !isDigit(text[start]) {
		return noWildcard, 0
	}
	return anyDigits, start
}

// addWildcard puts a wildcard in place of the string's content or the digits that start at an offset of the literal.
// It reports whether it could, with some of the literal left on either side.
func (n *node) addWildcard(kind wildcard, from int) bool {
	if from <= 0 {
		return false
	}
	to := digitsEnd(n.literal, from)
	if kind == anyString {
		to = StringEnd(n.literal, from-1) - 1
	}
	if to < 0 || to == len(n.literal) {
		return false
	}
	n.split(from, to, kind)
	return true
}

// split ends the node at one offset, and returns a new node that follows it from another.
func (n *node) split(from, to int, between wildcard) *node {
	rest := &node{literal: n.literal[to:], wildcard: n.wildcard, next: n.next}
	var kept []mark
	for _, m := range n.marks {
		if m.offset < to {
			kept = append(kept, m)
		} else {
			m.offset -= to
			rest.marks = append(rest.marks, m)
		}
	}
	n.literal, n.wildcard, n.marks, n.next = n.literal[:from], between, kept, rest
	return rest
}
