package trace

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ratelab/ratelab/limiter"
)

const (
	stageReceived = "RequestReceived"
	stageComplete = "ResponseComplete"
	refusalWords  = "limit reached on type "
)

// An auditEvent holds the members of a record that matter, objects as they were written.
type auditEvent struct {
	id, stage, verb, uri, received, logged string
	user, impersonated, objectRef, status  string
	request, response, annotations, items  string

	resource, group, namespace, name string
}

// precedents has room for every member of an audit event.
type precedents [20]precedent

// scan reads a record only as far as it takes to leave it out.
func (e *auditEvent) scan(record string, last *precedents) (why reason, readable bool) {
	w := members(record)
	if why := e.glance(w); why != reasons {
		return why, true
	}
	for i := 0; w.nextLike(&last[min(i, len(last)-1)]); i++ {
		if e.take(w.key, w.value) {
			if why := e.dismiss(e.objectRef != ""); why != reasons {
				return why, true
			}
		}
	}
	return e.dismiss(true), w.whole() && (e.items != "" || e.stage != "" && e.verb != "")
}

// glance takes in the start of a line, if it is exactly as kube-apiserver writes it. That dismisses most lines.
func (e *auditEvent) glance(w *walker) reason {
	const usualStart = `{"kind":"Event","apiVersion":"audit.k8s.io/v1"`
	if !strings.HasPrefix(w.text, usualStart) {
		return reasons
	}
	var values [5]string
	rest := w.text[len(usualStart):]
	for i, before := range [...]string{`,"level":"`, `,"auditID":"`, `,"stage":"`, `,"requestURI":"`, `,"verb":"`} {
		if !strings.HasPrefix(rest, before) {
			return reasons
		}
		end := stringEnd(rest, len(before)-1)
		if end < 0 {
			return reasons
		}
		values[i], rest = rest[len(before):end-1], rest[end:]
	}
	e.id, e.stage, e.uri, e.verb, w.at = values[1], values[2], values[3], values[4], len(w.text)-len(rest)
	if why := e.dismiss(false); why != reasons {
		return why
	}
	if strings.Contains(e.uri, "/events") {
		return reasons
	}
	if _, resource, found := strings.Cut(rest, `jectRef":{"resource":"`); found && !strings.HasPrefix(resource, `events"`) {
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
		e.id = jsonText(value)
	case "requestURI":
		e.uri = value
	case "requestReceivedTimestamp":
		e.received = jsonText(value)
	case "stageTimestamp":
		e.logged = jsonText(value)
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
	why, readable := new(auditEvent).scan(start[:chunkSize], new(precedents))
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
	types := make([]string, 0, 4)
	for _, rest, found := strings.Cut(message, refusalWords); found; _, rest, found = strings.Cut(rest, refusalWords) {
		if name, _, _ := strings.Cut(rest, " "); name != "" && !slices.Contains(types, name) {
			types = append(types, name)
		}
	}
	return strings.Join(types, limitJoint)
}

// stageTimestamp finds that member even if the walk stopped short, starting from a letter that is rare.
func (e *auditEvent) stageTimestamp(record string) string {
	if e.logged != "" {
		return e.logged
	}
	for _, before := range [...]string{`Z","stageTimestamp":"`, `Z", "stageTimestamp": "`} {
		if _, rest, found := strings.Cut(record, before); found {
			text, _, _ := strings.Cut(rest, `"`)
			return text
		}
	}
	return jsonText(member(record, "stageTimestamp"))
}
