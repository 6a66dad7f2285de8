package wrapper

import (
	"bytes"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/jsonscan"
)

// Most events are just as kube-apiserver wrote them, with only its own members up to stageTimestamp. The scanner
// jumps to that member, and leaves the unquoting to Batch.Unquote, which can run on another core.
// Any event that is unusual in some way is read in full.

// A quoting is how a wrapper writes an event.
type quoting struct {
	start, stamp string // its start, and the text that leads to the value of stageTimestamp
	// unquote reads from after the opening quote, and returns how much of the text it took.
	unquote func(out []byte, text string) (_ []byte, length int, closed bool)
}

// beforeStamp starts with a letter that is rare in a log, and so is found quickly.
const beforeStamp = `Z","stageTimestamp":"`

var (
	unquoted = &quoting{start: EventStart, stamp: beforeStamp}
	inJSON   = quotedWith(`\"`, appendUnescaped)
	inCSV    = quotedWith(`""`, appendUndoubled)
)

func quotedWith(quote string, unquote func([]byte, string) ([]byte, int, bool)) *quoting {
	return &quoting{`"` + strings.ReplaceAll(EventStart, `"`, quote), strings.ReplaceAll(beforeStamp, `"`, quote), unquote}
}

// longestJump is the length of a runtime's piece, so that no jump passes from one piece to the next.
const longestJump = 16 << 10

// usualStart returns the text up to the key stageTimestamp, if a usual event comes next.
func (s *scanner) usualStart(q *quoting) string {
	if !strings.HasPrefix(s.text[s.at:], q.start) {
		return ""
	}
	line, _ := s.lineSoFar()
	stamp := strings.Index(line[:min(len(line), longestJump)], q.stamp)
	// A second ID shows a line that was cut short, or a body that holds an event.
	if stamp < 0 || AfterID(AfterID(line[:stamp])) != "" {
		return ""
	}
	return line[:stamp+strings.IndexByte(q.stamp, ',')+1]
}

// AfterID returns what follows the first "auditID" in a text. It looks for the D, which is rare in a log.
func AfterID(text string) string {
	for from := 0; ; {
		d := strings.IndexByte(text[from:], 'D')
		if d < 0 {
			return ""
		}
		from += d + 1
		if strings.HasSuffix(text[:from], "auditID") {
			return text[from:]
		}
	}
}

// takeUsualQuoted takes the string or the cell that comes next, if it is one whole and usual event.
func (s *scanner) takeUsualQuoted(q *quoting) bool {
	start := s.usualStart(q)
	if start == "" {
		return false
	}
	line, _ := s.lineSoFar()
	end, length, closed := q.unquote(s.unquoted[:0], line[len(start):])
	s.unquoted, length = end[:0], len(start)+length
	mayGoOn := s.at+length == len(s.text) // a quote at the end of the window may be the first of two
	if !closed || mayGoOn || jsonscan.ClosingEnd(view(end), 0) != len(strings.TrimSpace(view(end))) {
		return false
	}
	s.out.add(line[1:length], s.fileLine(s.offset()), false).quoting = q
	s.at += length
	return true
}

// Unquote makes the text of each event readable.
func (b *Batch) Unquote() {
	if !slices.ContainsFunc(b.Events, func(e Event) bool { return e.quoting != nil }) {
		return
	}
	out := slices.Grow(b.spare[:0], len(b.Text))
	for i := range b.Events {
		e, from := &b.Events[i], len(out)
		if e.quoting == nil {
			out = append(out, b.Text[e.From:e.To]...)
		} else {
			out, _, _ = e.quoting.unquote(out, view(b.Text[e.From:e.To]))
		}
		e.From, e.To, e.quoting = from, from+len(bytes.TrimSpace(out[from:])), nil
	}
	b.Text, b.spare = out, b.Text
}
