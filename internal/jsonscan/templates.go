package jsonscan

import "strings"

// templates holds earlier objects in a radix tree. Where two differ within a string or in some digits, they share a
// path that has a wildcard there. Where they differ in any other way, the path forks.
type templates struct {
	root *node
	size int // in bytes, roughly
	debt int // see learn
}

// A node is some text that must come next, and what may follow it.
type node struct {
	literal  string
	wildcard wildcard // after the literal
	marks    []mark   // in the literal
	next     *node    // nil at the end of an object
	other    *node    // to try in place of this one; its literal starts with another byte
}

type wildcard uint8

const (
	noWildcard wildcard = iota
	anyString           // what is between two quotes
	anyDigits           // one or more
)

// A mark is where a field's value starts or ends.
type mark struct {
	offset int
	isEnd  bool
	field  *Field
}

// match reports whether some template fits the text. It sets the fields in as much of the text as fits.
func (t *templates) match(text string) bool {
	t.debt = max(0, t.debt-1)
	if t.root == nil {
		return false
	}
	n, _ := t.follow(text)
	return n == nil
}

// follow returns the node whose literal the text does not have at an index, or nil if the text fits.
// The index is -1 if no change to that node could make it fit.
func (t *templates) follow(text string) (misfit *node, at int) {
	for n := t.root; ; n = n.next {
		for n.other != nil && at < len(text) && n.literal[0] != text[at] {
			n = n.other
		}
		if !strings.HasPrefix(text[at:], n.literal) {
			return n, at
		}
		for _, m := range n.marks {
			if m.isEnd {
				*m.field.Value = text[m.field.from : at+m.offset]
			} else {
				m.field.from = at + m.offset
			}
		}
		at += len(n.literal)
		switch {
		case n.wildcard == anyString:
			at = StringEnd(text, at-1) - 1
		case n.wildcard == anyDigits:
			at = digitsEnd(text, at)
		case n.next == nil && at == len(text):
			return nil, at
		}
		if at < 0 || n.next == nil {
			return n, -1
		}
	}
}

// digitsEnd returns the index after the digits that start at an index, or -1 if none does.
func digitsEnd(text string, from int) int {
	at := from
	for at < len(text) && isDigit(text[at]) {
		at++
	}
	if at == from {
		return -1
	}
	return at
}

func isDigit(b byte) bool { return b-'0' <= 9 }
