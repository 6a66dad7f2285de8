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

// A quoting is how a wrapper writes an event in a string or a cell.
type quoting struct {
	quote string // how it writes one
	start string // of an event, with the quote that opens it
	// unquote reads from after the opening quote, and returns how much of the text it took.
	unquote func(out []byte, text string) (_ []byte, length int, closed bool)
}

var (
	inJSON = quotedWith(`\"`, appendUnescaped)
	inCSV  = quotedWith(`""`, appendUndoubled)
)

func quotedWith(quote string, unquote func([]byte, string) ([]byte, int, bool)) *quoting {
	return &quoting{quote, `"` + strings.ReplaceAll(EventStart, `"`, quote), unquote}
}

// longestJump is the length of a runtime's piece, so that no jump passes from one piece to the next.
const longestJump = 16 << 10

// beforeStamp returns an event's text up to the key stageTimestamp, or "". That key follows another time,
// whose Z is found quickly.
func beforeStamp(text, quote string) string {
	text = text[:min(len(text), longestJump)]
	for at := 0; ; {
		z := strings.IndexByte(text[at:], 'Z')
		if z < 0 {
			return ""
		}
		at += z + 1
		key := jsonscan.SkipSpace(text, min(len(text), at+len(quote)+len(",")))
		if !strings.HasPrefix(text[at:], quote) || !strings.HasPrefix(text[key:], quote) ||
			!strings.HasPrefix(text[key+len(quote):], "stageTimestamp") || text[at+len(quote)] != ',' {
			continue
		}
		if HasSecondID(text[:key]) {
			return "" // the event was cut short, or its body holds another
		}
		return text[:key]
	}
}

// skipUsualMembers moves to the key stageTimestamp, if the members of a usual event come next.
func (s *scanner) skipUsualMembers(o *object) {
	text := s.text[s.at:]
	if !strings.HasPrefix(text, `"kind":`) || !startsLikeEvent(text) {
		return
	}
	if o.oneLine {
		text, _ = s.lineSoFar()
	}
	// Labels may copy some fields of an event, but only strings.
	if start := beforeStamp(text, `"`); strings.IndexByte(start, '{') >= 0 {
		s.at += len(start)
		o.hasStage, o.hasSubject, s.objects[len(s.objects)-1].isEvent = true, true, true
	}
}

// startsLikeEvent allows for indentation, but not for members that were put in another order.
func startsLikeEvent(members string) bool {
	at := 0
	for _, token := range [...]string{`"kind":`, `"Event",`, `"apiVersion":`, `"audit.k8s.io/v1",`, `"level":`} {
		at = jsonscan.SkipSpace(members, at)
		if !strings.HasPrefix(members[at:], token) {
			return false
		}
		at += len(token)
	}
	return true
}

// HasSecondID reports whether a text has the IDs of two events.
func HasSecondID(text string) bool { return AfterID(AfterID(text)) != "" }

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
	if !strings.HasPrefix(s.text[s.at:], q.start) {
		return false
	}
	line, _ := s.lineSoFar()
	start := beforeStamp(line, q.quote)
	if start == "" {
		return false
	}
	end, length, closed := q.unquote(s.unquoted[:0], line[len(start):])
	s.unquoted, length = end[:0], len(start)+length
	mayGoOn := s.at+length == len(s.text) // a quote at the end of the window may be the first of two
	if !closed || mayGoOn || jsonscan.ClosingEnd(view(end), 0) != len(strings.TrimSpace(view(end))) {
		return false
	}
	e := s.out.add(line[1:length], s.fileLine(s.offset()), false)
	e.quoting, e.stamp = q, e.From+len(start)-1
	s.at += length
	return true
}

// An Abridger is given the start of an event, and all of it as it was quoted. It returns the length of the first
// members, if no others are needed but those from stageTimestamp on, or else 0.
type Abridger func(start, quoted string) int

// Unquote makes the text of each event readable. It saves time by abridging some, unless enough is nil.
func (b *Batch) Unquote(enough Abridger) {
	if !slices.ContainsFunc(b.Events, func(e Event) bool { return e.quoting != nil }) {
		return
	}
	out := slices.Grow(b.spare[:0], len(b.Text))
	for i := range b.Events {
		e, from := &b.Events[i], len(out)
		if e.quoting == nil {
			out = append(out, b.Text[e.From:e.To]...)
		} else {
			out = e.appendUnquoted(out, view(b.Text), enough)
		}
		e.From, e.To, e.quoting = from, from+len(bytes.TrimSpace(out[from:])), nil
	}
	b.Text, b.spare = out, b.Text
}

func (e *Event) appendUnquoted(out []byte, text string, enough Abridger) []byte {
	const startLength = 352 // mostly reaches the verb
	from, next := len(out), e.From
	if enough != nil {
		out, _, _ = e.quoting.unquote(out, text[e.From:min(e.stamp, e.From+startLength)])
		if length := enough(view(out[from:]), text[e.From:e.stamp]); length > 0 {
			out, next = append(out[:from+length], ','), e.stamp
		} else {
			out = out[:from]
		}
	}
	out, _, _ = e.quoting.unquote(out, text[next:e.To])
	return out
}
