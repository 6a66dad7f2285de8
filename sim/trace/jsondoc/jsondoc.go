package trace

import "strings"

// A documentCutter finds the records in JSON that is not one to a line:
// objects one after another, arrays of them, or Kubernetes lists of them.
type documentCutter struct {
	place place
	// isTime, if set, knows the key that makes an object a row, even one with a member named items.
	isTime func(key string) bool
}

type place uint8

const (
	atTop place = iota
	inArray
	inItems
	afterItems
)

func (d *documentCutter) cut(text string, last bool, c *chunk) (int, *fault) {
	c.spans = []span{}
	lineOf := func(at int) int { return c.line + strings.Count(text[:at], "\n") }
	at := skipSpace(text, 0)
	for at < len(text) {
		end := d.step(text, at, c)
		if end == at {
			return 0, newFault("bad-json", "this is not JSON: a record must start with {").at(lineOf(at)).
				fix("remove comments and any other text around the JSON")
		}
		if end < 0 {
			break
		}
		at = skipSpace(text, end)
	}
	if last && (at < len(text) || d.place != atTop) {
		return 0, newFault("bad-json", "the JSON that starts here is never closed, so the file is truncated or damaged").at(lineOf(at)).
			fix("save the file again in full")
	}
	return at, nil
}

// step returns the index after the next piece, -1 if the text ends first, or at itself if nothing can start there.
func (d *documentCutter) step(text string, at int, c *chunk) int {
	switch b := text[at]; {
	case d.place == afterItems:
		end := closingEnd(text, at)
		if end >= 0 {
			d.place = atTop
		}
		return end
	case b == '{':
		return d.object(text, at, c)
	case b == '[' && d.place == atTop:
		d.place = inArray
	case b == ']' && d.place == inArray:
		d.place = atTop
	case b == ']' && d.place == inItems:
		d.place = afterItems
	case b != ',':
		return at
	}
	return at + 1
}

func (d *documentCutter) isRow(object string) bool {
	for w := members(object); d.isTime != nil && w.next(); {
		if d.isTime(w.key) {
			return true
		}
	}
	return false
}

func (d *documentCutter) object(text string, at int, c *chunk) int {
	for w := members(text[at:]); d.place == atTop && w.nextKey(); {
		if w.key == "items" && strings.HasPrefix(w.text[w.at:], "[") && !d.isRow(text[at:]) {
			d.place = inItems
			return at + w.at + 1
		}
		if !w.takeValue() {
			break
		}
	}
	end := valueEnd(text, at)
	if end >= 0 {
		c.spans = append(c.spans, span{at, end})
	}
	return end
}
