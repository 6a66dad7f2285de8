package trace

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ratelab/ratelab/limiter"
)

// A reason is why a record was left out.
type reason uint8

const (
	notWrite reason = iota
	notComplete
	notEvents
	dryRun
	turnedAway
	failedEarly
	noStatus
	otherKind
	repeated
	reasons // how many there are, and the reason of a record that is kept
)

var reasonTexts = [reasons]string{
	notWrite:    "reads and deletes",
	notComplete: "earlier stages of writes",
	notEvents:   "writes to other resources",
	dryRun:      "dry runs",
	turnedAway:  "429s from priority and fairness",
	failedEarly: "writes that failed before the limiter",
	noStatus:    "writes with no responseStatus.code",
	otherKind:   "objects of other kinds",
	repeated:    "duplicates",
}

const (
	stageReceived = "RequestReceived"
	stageComplete = "ResponseComplete"
	refusalWords  = "limit reached on type "
)

// An auditEvent holds the members of a record that matter, objects as they were written.
type auditEvent struct {
	id, stage, verb, uri, received        string
	user, impersonated, objectRef, status string
	request, response, annotations, items string

	resource, group, namespace, name string
}

// scan reads a record only as far as it takes to leave it out.
func (e *auditEvent) scan(record string) (why reason, readable bool) {
	if why := e.glance(record); why != reasons {
		return why, true
	}
	w := members(record)
	for w.next() {
		if e.take(w.key, w.value) {
			if why := e.dismiss(e.objectRef != ""); why != reasons {
				return why, true
			}
		}
	}
	return e.dismiss(true), w.whole() && (e.items != "" || e.stage != "" && e.verb != "")
}

// glance dismisses, without a walk, most lines that start exactly as kube-apiserver's do.
func (e *auditEvent) glance(record string) reason {
	const usualStart = `{"kind":"Event","apiVersion":"audit.k8s.io/v1"`
	if !strings.HasPrefix(record, usualStart) {
		return reasons
	}
	var values [5]string
	rest := record[len(usualStart):]
	for i, before := range [...]string{`,"level":"`, `,"auditID":"`, `,"stage":"`, `,"requestURI":"`, `,"verb":"`} {
		if !strings.HasPrefix(rest, before) {
			return reasons
		}
		end, _ := stringEnd(rest, len(before)-1)
		if end < 0 {
			return reasons
		}
		values[i], rest = rest[len(before):end-1], rest[end:]
	}
	e.stage, e.uri, e.verb = values[2], values[3], values[4]
	if why := e.dismiss(false); why != reasons {
		return why
	}
	if _, resource, found := strings.Cut(rest, `jectRef":{"resource":"`); found && !strings.HasPrefix(resource, `events"`) && !strings.Contains(e.uri, "/events") {
		return notEvents
	}
	return reasons
}

// take keeps a member, and reports whether it could decide the record's fate.
func (e *auditEvent) take(key, value string) (telling bool) {
	switch key {
	case "stage":
		e.stage, telling = jsonText(value), true
	case "verb":
		e.verb, telling = jsonText(value), true
	case "objectRef":
		e.objectRef, telling = value, true
		e.takeObjectRef()
	case "auditID":
		e.id = value
	case "requestURI":
		e.uri = value
	case "requestReceivedTimestamp":
		e.received = jsonText(value)
	case "user":
		e.user = value
	case "impersonatedUser":
		e.impersonated = value
	case "responseStatus":
		e.status = value
	case "requestObject":
		e.request = value
	case "responseObject":
		e.response = value
	case "annotations":
		e.annotations = value
	case "items":
		e.items = value
	}
	return telling
}

func (e *auditEvent) takeObjectRef() {
	for w := members(e.objectRef); w.next(); {
		switch w.key {
		case "resource":
			e.resource = jsonText(w.value)
		case "apiGroup":
			e.group = jsonText(w.value)
		case "namespace":
			e.namespace = jsonText(w.value)
		case "name":
			e.name = jsonText(w.value)
		}
	}
}

// dismiss returns why the record is no completed write to events, if that is known yet.
func (e *auditEvent) dismiss(resourceKnown bool) reason {
	switch {
	case e.verb == "":
		return reasons
	case e.verb != "create" && e.verb != "patch" && e.verb != "update":
		return notWrite
	case e.stage == "":
		return reasons
	case e.stage != stageComplete:
		return notComplete
	case resourceKnown && (e.resource != "events" || e.group != "" && e.group != limiter.ExemptAPI):
		return notEvents
	}
	return reasons
}

func isDispensable(start string) bool {
	why, readable := new(auditEvent).scan(start[:chunkSize])
	return readable && why != reasons
}

// outcome says what the limiter did with a completed write, or why it never saw it.
func (e *auditEvent) outcome() (verdict limiter.Verdict, refusal string, why reason) {
	var code int
	var cause, message string
	for w := members(e.status); w.next(); {
		switch w.key {
		case "code":
			whole, _, _ := strings.Cut(jsonText(w.value), ".") // as some log stores export it
			code, _ = strconv.Atoi(whole)
		case "reason":
			cause = jsonText(w.value)
		case "message":
			message = jsonText(w.value)
		}
	}
	_, query, _ := strings.Cut(e.uri, "?")
	switch {
	case strings.Contains(query, "dryRun="):
		return 0, "", dryRun
	case code == 429 && strings.Contains(message, refusalWords):
		return limiter.Rejected, refusingLimits(message), reasons
	case code/100 == 2:
		return limiter.Admitted, "", reasons
	case code == 409 && cause == "AlreadyExists" || e.failedAfterLimiter(message):
		return limiter.Failed, "", reasons
	case code == 0:
		return 0, "", noStatus
	case code == 429:
		return 0, "", turnedAway
	}
	return 0, "", failedEarly
}

// failedAfterLimiter knows the errors of the steps that follow EventRateLimit.
// A webhook's denial is one, unless a mutating webhook, which runs earlier, may have made it.
func (e *auditEvent) failedAfterLimiter(message string) bool {
	return containsAny(message, "ValidatingAdmissionPolicy '", "resourceVersion should not be set on objects to be created") ||
		strings.HasPrefix(message, `admission webhook "`) && !strings.Contains(e.annotations, "mutation.webhook.admission.k8s.io/")
}

// refusingLimits returns the types that a 429's message names, as in a rejected_by cell.
func refusingLimits(message string) string {
	var types []string
	for _, rest := range strings.Split(message, refusalWords)[1:] {
		if name, _, _ := strings.Cut(rest, " "); name != "" && !slices.Contains(types, name) {
			types = append(types, name)
		}
	}
	return strings.Join(types, limitJoint)
}

type auditParser struct {
	attributes *attributes
	times      timeParser
}

func (c *collection) newAuditParser() parser { return (&auditParser{attributes: c.attributes}).parse }

func (a *auditParser) parse(c *chunk, p *part) *fault {
	for line, record := range c.records {
		if f := a.record(record, line, p, true); f != nil {
			return f.at(line)
		}
	}
	return nil
}

func (a *auditParser) record(record string, line int, p *part, mayBeList bool) *fault {
	var e auditEvent
	why, readable := e.scan(record)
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
	if at, f := a.times.timestamp(stageTimestamp(record)); f == nil && at > epochEra {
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

// stageTimestamp finds that member without a walk, starting from a letter that is rare.
func stageTimestamp(record string) string {
	_, rest, found := strings.Cut(record, `Z","stageTimestamp":"`)
	if !found {
		return jsonText(member(record, "stageTimestamp"))
	}
	text, _, _ := strings.Cut(rest, `"`)
	return text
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
	detail := writeDetail{stored: verdict == limiter.Admitted}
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
