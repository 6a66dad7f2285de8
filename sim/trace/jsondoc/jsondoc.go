// Package jsondoc finds the records in JSON that does not have one on each line.
//
// It is written by hand because records must be found in order, on one goroutine, and a library that validates
// every byte would be the slowest step of reading such a file. BenchmarkCut compares the two.
package jsondoc

import (
	"cmp"
	"strings"

	"github.com/ratelab/ratelab/internal/filetype"
	"github.com/ratelab/ratelab/internal/jsonscan"
	"github.com/ratelab/ratelab/sim/trace/record"
)

// Is reports whether the records of a file must be found by their brackets, and not by lines.
func Is(head string) bool {
	first, second := filetype.FirstLines(AfterTitle(head))
	switch {
	case first == "[" || first == "{" || second == "[" || second == "{":
		return true
	case strings.HasPrefix(first, "[") && strings.HasSuffix(first, ","):
		return true
	case jsonscan.IsObject(first) || jsonscan.IsObject(second):
		return false
	}
	return strings.HasPrefix(first, "[") || strings.HasPrefix(first, "{") && second != "" && second[0] != '{'
}

// AfterTitle returns a file's start from the first line that may be JSON.
func AfterTitle(head string) string {
	return strings.TrimSpace(head[strings.LastIndexByte(head[:max(0, strings.IndexAny(head, `{["`))], '\n')+1:])
}

// A Cutter finds the records of one file: objects one after another, arrays of them, or Kubernetes lists of them.
type Cutter struct {
	// IsTime, if set, recognizes the key that makes an object a row, even one with a member named items.
	IsTime func(key string) bool
	// ListKey, if set, takes the place of items. AfterList is then given the members that follow the list.
	ListKey   string
	AfterList func(members string)

	position position
	begun    bool // some JSON has been read
}

// A position is where in the document the last cut ended.
type position uint8

const (
	atTop position = iota
	inArray
	inItems
	afterItems
)

// Cut is a record.Format's Cut.
func (d *Cutter) Cut(text string, last bool, c *record.Chunk) (int, *record.Error) {
	c.Spans = []record.Span{}
	lineOf := func(at int) int { return c.Line + strings.Count(text[:at], "\n") }
	at := jsonscan.SkipSpace(text, 0)
	for at < len(text) {
		end := d.step(text, at, c)
		d.begun = d.begun || end > at
		if end == at {
			end = d.skipRemark(text, at, last)
		}
		if end == at {
			return 0, record.Errorf("bad-json", "this is not JSON: a record must start with {").AtLine(lineOf(at)).
				WithFix("remove the text that is not JSON")
		}
		if end < 0 {
			break
		}
		at = jsonscan.SkipSpace(text, end)
	}
	if last && (at < len(text) || d.position != atTop) {
		return 0, record.Errorf("bad-json",
			"the JSON that starts here is never closed, so the file is truncated or damaged").AtLine(lineOf(at)).
			WithFix("save the file again in full")
	}
	return at, nil
}

// step returns the index after the next piece, -1 if the text ends first, or at itself if nothing can start there.
func (d *Cutter) step(text string, at int, c *record.Chunk) int {
	switch b := text[at]; {
	case d.position == afterItems:
		end := jsonscan.ClosingEnd(text, at)
		if end >= 0 {
			d.position = atTop
		}
		if end >= 0 && d.AfterList != nil {
			d.AfterList(text[at:end])
		}
		return end
	case b == '{':
		return d.object(text, at, c)
	case b == '[' && d.position == atTop:
		d.position = inArray
	case b == ']' && d.position == inArray:
		d.position = atTop
	case b == ']' && d.position == inItems:
		d.position = afterItems
	case b != ',':
		return at
	}
	return at + 1
}

// skipRemark is step for a line that a person may have added: a comment, a Markdown fence, or a title at the top.
// Any other text, such as an error message at the end, may mean that records are missing.
func (d *Cutter) skipRemark(text string, at int, last bool) int {
	line, _, ended := strings.Cut(text[at:], "\n")
	isComment := strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//") || strings.HasPrefix(line, "```")
	switch {
	case !ended && !last:
		return -1
	case strings.Contains(line, "{") || !isComment && (d.begun || strings.ContainsAny(line, `"}]`)):
		return at
	}
	return at + len(line)
}

func (d *Cutter) isRow(object string) bool {
	for w := jsonscan.Members(object); d.IsTime != nil && w.Next(); {
		if d.IsTime(w.Key) {
			return true
		}
	}
	return false
}

func (d *Cutter) object(text string, at int, c *record.Chunk) int {
	for w := jsonscan.Members(text[at:]); d.position == atTop && w.NextKey(); {
		if w.Key == cmp.Or(d.ListKey, "items") && strings.HasPrefix(text[at+w.Offset():], "[") && !d.isRow(text[at:]) {
			d.position = inItems
			return at + w.Offset() + 1
		}
		if !w.TakeValue() {
			break
		}
	}
	end := jsonscan.ValueEnd(text, at)
	if end >= 0 {
		c.Spans = append(c.Spans, record.Span{From: at, To: end})
	}
	return end
}
