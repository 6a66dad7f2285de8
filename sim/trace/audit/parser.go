package trace

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ratelab/ratelab/internal/intern"
	"github.com/ratelab/ratelab/limiter"
)

type auditParser struct {
	attributes *attributes
	times      timeParser
	last       precedents
}

// A request identifies a write across the lines, and the copies, of a log.
type request struct {
	id uint64 // a hash of the auditID, or 0
	at time.Duration
}

func (c *collection) newAuditParser() parser { return (&auditParser{attributes: c.attributes}).parse }

func (a *auditParser) parse(c *chunk, p *part) *fault {
	a.last = precedents{} // they were in another chunk's text
	for line, record := range c.records {
		if f := a.record(record, line, p, true); f != nil {
			return f.at(line)
		}
	}
	return nil
}

// record takes an audit event. If it is a whole line, it may also be a list of events, or several run together.
func (a *auditParser) record(text string, line int, p *part, isLine bool) *fault {
	var e auditEvent
	why, scanned := e.scan(text, &a.last)
	text = strings.TrimSuffix(text, ",")
	readable := scanned && strings.HasSuffix(text, "}")
	// The scan of a record that is skipped stops early, and so does not show that the line is whole.
	mayBeCut := !readable || why != keep && hasSecondID(text)
	switch {
	case readable && isLine && e.items != "":
		return a.list(e.items, line, p)
	case isLine && mayBeCut && strings.HasPrefix(text, "{") && !gjson.Valid(text):
		if strings.Contains(text[1:], auditStart) {
			return a.runTogether(text, line, p)
		}
		if hasSecondID(text) {
			p.skipUnreadable(line, true)
			return nil
		}
	}
	if !readable || e.items != "" {
		harmless := scanned && e.items == "" && why != keep || !strings.Contains(text, `"`)
		p.skipUnreadable(line, !harmless)
		return nil
	}
	p.record(line)
	// Lines are written in the order of this time, so it shows gaps and steps in the log.
	if at, f := a.times.timestamp(cmp.Or(e.stageTimestamp(text), e.received)); f == nil && at > epochEra {
		p.clock.read(instant{at, line})
	}
	if why == keep {
		return a.write(&e, line, p)
	}
	if why == notComplete && e.stage == stageReceived && e.id != "" && parseURI(e.uri).isEvents() {
		p.begun = append(p.begun, request{intern.Hash(e.id), p.clock.latest.at})
	}
	p.skipped[why]++
	return nil
}

func (a *auditParser) list(items string, line int, p *part) *fault {
	w := elements(items)
	for w.next() {
		if f := a.record(w.value, line, p, false); f != nil {
			return f
		}
	}
	if !w.whole() && items != "null" {
		p.skipUnreadable(line, true)
	}
	return nil
}

// runTogether reads a line that lost its end, as when the disk filled, and so runs on into the next event.
func (a *auditParser) runTogether(text string, line int, p *part) *fault {
	for text != "" {
		end := len(text)
		if next := strings.Index(text[1:], auditStart); next >= 0 {
			end = 1 + next
		}
		if !gjson.Valid(text[:end]) {
			p.skipUnreadable(line, true)
		} else if f := a.record(text[:end], line, p, false); f != nil {
			return f
		}
		text = text[end:]
	}
	return nil
}

// hasSecondID looks for the key auditID by its D, which is rare in a log and so is found quickly.
func hasSecondID(line string) bool {
	for seen := false; ; {
		before, after, found := strings.Cut(line, `D"`)
		if !found {
			return false
		}
		isID := strings.HasSuffix(before, `"auditI`)
		if isID && seen {
			return true
		}
		seen, line = seen || isID, after
	}
}

func (a *auditParser) write(e *auditEvent, line int, p *part) *fault {
	var r request
	if e.id != "" {
		r.id = intern.Hash(e.id)
	}
	o := e.outcome()
	p.complete(r.id, o.skip)
	exempt := e.group == limiter.ExemptAPI
	if !exempt {
		p.guesses[o.guess]++
	}
	var f *fault
	r.at, f = a.receivedAt(e)
	if o.skip == fairness {
		p.fairness = append(p.fairness, r)
	}
	if o.skip != keep {
		p.skipped[o.skip]++
		return nil
	}
	if f != nil {
		return f
	}
	event := limiter.Event{At: r.at, Tokens: limiter.NoTokens, Observed: o.verdict}
	event.RejectedBy = uint16(p.refusals.number(o.rejectedBy))
	if exempt {
		event.Observed = limiter.Exempt
	}
	a.add(e, event, write{id: r.id, stored: o.stored}, line, p)
	if o.twice && !exempt {
		p.triedTwice++
		a.add(e, event, write{id: 2 * r.id}, line, p) // another ID, so that it is no duplicate of the first try
	}
	return nil
}

func (a *auditParser) receivedAt(e *auditEvent) (time.Duration, *fault) {
	if e.received == "" {
		return 0, newFault("bad-time", "this write has no requestReceivedTimestamp").
			fix("keep that field when you filter or export the log")
	}
	return a.times.timestamp(e.received)
}

func (a *auditParser) add(e *auditEvent, event limiter.Event, detail write, line int, p *part) {
	user := jsonText(member(e.impersonated, "username"))
	if user == "" {
		user = jsonText(member(e.user, "username"))
	}
	p.packed = a.attributes.pack(p.packed, attrNamespace, e.namespace)
	p.packed = a.attributes.pack(p.packed, attrUser, user)
	p.packed = a.attributes.pack(p.packed, attrAPI, e.group)
	p.packed = a.packKey(p.packed, e, &detail)
	p.writes, p.dated = append(p.writes, detail), true
	p.add(event, line)
}

// complete pairs a write's last line with its first, which is nearly always just above it.
// The pairs that chunks or files separate are left to findUnfinished.
func (s *survey) complete(id uint64, skip reason) {
	const lookBack = 64
	for i := len(s.begun) - 1; i >= max(0, len(s.begun)-lookBack); i-- {
		if s.begun[i].id == id {
			s.begun = slices.Delete(s.begun, i, i+1)
			break
		}
	}
	if skip != keep {
		s.skippedIDs = append(s.skippedIDs, id)
	}
}

// rejectedByFairness counts a write once, however many copies of the log hold it.
func (c *collection) rejectedByFairness() (n int64) {
	seen := map[request]bool{}
	for _, f := range c.filesRead(kindAudit) {
		for _, r := range f.fairness {
			if r.id == 0 || !seen[r] {
				seen[r] = true
				n++
			}
		}
	}
	return n
}
