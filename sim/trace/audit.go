package trace

import (
	"cmp"
	"strings"

	"github.com/ratelab/ratelab/limiter"
)

type auditParser struct {
	attributes *attributes
	times      timeParser
	last       precedents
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

func (a *auditParser) record(record string, line int, p *part, mayBeList bool) *fault {
	var e auditEvent
	why, readable := e.scan(record, &a.last)
	readable = readable && strings.HasSuffix(strings.TrimSuffix(record, ","), "}")
	if readable && mayBeList && e.items != "" {
		for w := elements(e.items); w.next(); {
			if f := a.record(w.value, line, p, false); f != nil {
				return f
			}
		}
		return nil
	}
	if p.record(line, readable); !readable {
		return nil
	}
	// Lines are written in the order of this time, so it shows gaps and steps in the log.
	if at, f := a.times.timestamp(cmp.Or(e.stageTimestamp(record), e.received)); f == nil && at > epochEra {
		p.clock.read(instant{at, line})
	}
	switch {
	case why == reasons:
		p.ended++
		return a.write(&e, line, p)
	case why == notComplete && isEventsURI(e.uri) && e.stage == stageReceived:
		p.begun++
	case why == notComplete && isEventsURI(e.uri):
		p.ended++
	}
	p.leftOut[why]++
	return nil
}

func isEventsURI(uri string) bool {
	_, rest, _ := strings.Cut(uri, "/namespaces/")
	_, rest, _ = strings.Cut(rest, "/")
	return strings.HasPrefix(rest, "events")
}

func (a *auditParser) write(e *auditEvent, line int, p *part) *fault {
	verdict, refusal, why := e.outcome()
	if why != reasons {
		p.leftOut[why]++
		return nil
	}
	if e.received == "" {
		return newFault("bad-time", "this write has no requestReceivedTimestamp").fix("keep that field when you filter or export the log")
	}
	at, f := a.times.timestamp(e.received)
	if f != nil {
		return f
	}
	detail := write{stored: verdict == limiter.Admitted}
	if verdict == limiter.Failed {
		verdict = limiter.Admitted // by the limiter, which is all that a replay can predict
	}
	if e.group == limiter.ExemptAPI {
		verdict = limiter.Exempt
	}
	if e.id != "" {
		detail.id = hashOf(e.id)
	}
	user := jsonText(member(e.impersonated, "username"))
	if user == "" {
		user = jsonText(member(e.user, "username"))
	}
	p.packed = a.attributes.pack(p.packed, attrNamespace, e.namespace)
	p.packed = a.attributes.pack(p.packed, attrUser, user)
	p.packed = a.attributes.pack(p.packed, attrAPI, e.group)
	p.packed = a.packKey(p.packed, e, &detail)
	p.writes, p.dated = append(p.writes, detail), true
	p.add(limiter.Event{At: at, Tokens: limiter.NoTokens, Recorded: verdict, Refusal: uint16(p.refusals.number(refusal))}, line)
	return nil
}
