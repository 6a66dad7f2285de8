package trace

import (
	"strings"

	"github.com/ratelab/ratelab/limiter"
)

const (
	stageReceived = "RequestReceived"
	stageComplete = "ResponseComplete"
	stagePanic    = "Panic" // takes the place of ResponseComplete

	// auditStart is how kube-apiserver begins every line.
	auditStart = `{"kind":"Event","apiVersion":"audit.k8s.io/v1"`
)

// An auditEvent holds the members of a record that matter, objects as they were written.
type auditEvent struct {
	id, stage, verb, uri, received, logged string
	user, impersonated, objectRef, status  string
	request, response, annotations, items  string

	resourcePath
}

// precedents has room for every member of an audit event.
type precedents [20]precedent

// scan reads a record only as far as it takes to leave it out.
func (e *auditEvent) scan(record string, last *precedents) (why reason, readable bool) {
	w := members(record)
	if why := e.glance(w); why != keep {
		return why, true
	}
	for i := 0; w.nextLike(&last[min(i, len(last)-1)]); i++ {
		if e.take(w.key, w.value) {
			if why := e.dismiss(e.resource != ""); why != keep {
				return why, true
			}
		}
	}
	if e.resource == "" { // a filter or an export may have dropped objectRef
		e.resourcePath = parseURI(e.uri)
	}
	return e.dismiss(true), w.whole() && (e.items != "" || e.stage != "" && e.verb != "")
}

// glance takes in the start of a line, if it is exactly as kube-apiserver writes it. That dismisses most lines.
func (e *auditEvent) glance(w *walker) reason {
	if !strings.HasPrefix(w.text, auditStart) {
		return keep
	}
	var values [5]string
	rest := w.text[len(auditStart):]
	for i, before := range [...]string{`,"level":"`, `,"auditID":"`, `,"stage":"`, `,"requestURI":"`, `,"verb":"`} {
		if !strings.HasPrefix(rest, before) {
			return keep
		}
		end := stringEnd(rest, len(before)-1)
		if end < 0 {
			return keep
		}
		values[i], rest = rest[len(before)-1:end], rest[end:]
	}
	unquoted := func(value string) string { return value[1 : len(value)-1] }
	e.id, e.stage, e.uri, e.verb = unquoted(values[1]), unquoted(values[2]), values[3], unquoted(values[4])
	w.at = len(w.text) - len(rest)
	if why := e.dismiss(false); why != keep {
		return why
	}
	if strings.Contains(e.uri, "/events") {
		return keep
	}
	if _, resource, found := strings.Cut(rest, `jectRef":{"resource":"`); found && !strings.HasPrefix(resource, `events"`) {
		return notEvents
	}
	return keep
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
		return keep
	case e.verb != "create" && e.verb != "patch" && e.verb != "update":
		return notWrite
	case e.stage == "":
		return keep
	case e.stage != stageComplete && e.stage != stagePanic:
		return notComplete
	case resourceKnown && !e.isEvents():
		return notEvents
	}
	return keep
}

func isDispensable(start string) bool {
	why, readable := new(auditEvent).scan(start[:chunkSize], new(precedents))
	return readable && why != keep
}

// A resourcePath is what a request's URI says of its object.
type resourcePath struct{ group, namespace, resource, name string }

func (r resourcePath) isEvents() bool {
	return r.resource == "events" && (r.group == "" || r.group == limiter.ExemptAPI)
}

// parseURI reads a JSON string like "/api/v1/namespaces/NS/events/NAME" or "/apis/GROUP/v1/namespaces/NS/events".
// It gives nothing for a URI that cannot be about events.
func parseURI(uri string) (r resourcePath) {
	if !strings.Contains(uri, "/events") {
		return r
	}
	path, _, _ := strings.Cut(jsonText(uri), "?")
	next := func() (segment string) {
		segment, path, _ = strings.Cut(strings.TrimLeft(path, "/"), "/")
		return segment
	}
	if next() == "apis" {
		r.group = next()
	}
	next() // the version
	if next() == "namespaces" {
		r.namespace, r.resource, r.name = next(), next(), next()
	}
	return r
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
