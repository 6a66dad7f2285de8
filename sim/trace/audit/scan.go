package audit

import (
	"strings"

	"github.com/ratelab/ratelab/internal/jsonscan"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/record"
)

const (
	stageReceived = "RequestReceived"
	stageComplete = "ResponseComplete"
	stagePanic    = "Panic" // takes the place of ResponseComplete

	// lineStart is how kube-apiserver begins every line.
	lineStart = `{"kind":"Event","apiVersion":"audit.k8s.io/v1"`
)

// An entry holds the members that matter of one audit event. Objects are left as they were written.
type entry struct {
	id, stage, verb, uri, received, logged string
	user, impersonated, objectRef, status  string
	request, response, annotations, items  string

	resourcePath

	anyRequest bool // it is kept even if it is no write to events
}

// fieldCaches has room for every member of an audit event.
type fieldCaches [20]jsonscan.FieldCache

// scan reads a record only as far as it takes to know that it is skipped.
func (e *entry) scan(text string, last *fieldCaches) (why skipReason, readable bool) {
	w := jsonscan.Members(text)
	if why := e.scanUsualStart(text, w); why != keep {
		return why, true
	}
	for i := 0; w.NextCached(&last[min(i, len(last)-1)]); i++ {
		if e.take(w.Key, w.Value) {
			if why := e.skipReason(e.resource != ""); why != keep {
				return why, true
			}
		}
	}
	if e.resource == "" { // a filter or an export may have dropped objectRef
		e.resourcePath = parseURI(e.uri)
	}
	return e.skipReason(true), w.Whole() && (e.items != "" || e.stage != "" && e.verb != "")
}

// scanUsualStart reads the start of a line, if it is exactly as kube-apiserver writes it.
// That is enough to skip most lines.
func (e *entry) scanUsualStart(text string, w *jsonscan.Scanner) skipReason {
	rest, ok := strings.CutPrefix(text, lineStart+`,"level":"`)
	if !ok {
		return keep
	}
	// Each step checks a constant that ends one value and starts the next, and leaves nothing if that is not there.
	_, rest = cutValue(rest)
	id, rest := cutValue(after(rest, `","auditID":"`))
	stage, rest := cutValue(after(rest, `","stage":"`))
	rest = after(rest, `","requestURI":`)
	if !strings.HasPrefix(rest, `"`) {
		return keep
	}
	uri := rest[:max(0, jsonscan.StringEnd(rest, 0))]
	verb, rest := cutValue(after(rest[len(uri):], `,"verb":"`))
	rest = after(rest, `"`)
	if rest == "" {
		return keep
	}
	e.id, e.stage, e.uri, e.verb = id, stage, uri, verb
	w.Seek(len(text) - len(rest))
	if why := e.skipReason(false); why != keep {
		return why
	}
	if e.anyRequest || mentionsEvents(e.uri) {
		return keep
	}
	_, resource, found := strings.Cut(rest, `jectRef":{"resource":"`)
	if found && !strings.HasPrefix(resource, `events"`) {
		return notEvents
	}
	return keep
}

// after returns what follows a prefix, or "" if the text does not start with it.
func after(text, prefix string) string {
	if len(text) < len(prefix) || text[:len(prefix)] != prefix {
		return ""
	}
	return text[len(prefix):]
}

// cutValue cuts a text at the quote that ends a string. It returns nothing if that quote may be escaped.
func cutValue(text string) (content, rest string) {
	end := strings.IndexByte(text, '"')
	if end <= 0 || text[end-1] == '\\' {
		return "", ""
	}
	return text[:end], text[end:]
}

// take keeps a member, and reports whether it can show that the record is skipped.
func (e *entry) take(key, value string) (decisive bool) {
	switch key {
	case "stage":
		e.stage, decisive = jsonscan.Text(value), true
	case "verb":
		e.verb, decisive = jsonscan.Text(value), true
	case "objectRef":
		e.objectRef, decisive = value, true
		e.takeObjectRef()
	case "auditID":
		e.id = jsonscan.Text(value)
	case "requestURI":
		e.uri = value
	case "requestReceivedTimestamp":
		e.received = jsonscan.Text(value)
	case "stageTimestamp":
		e.logged = jsonscan.Text(value)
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
	return decisive
}

func (e *entry) takeObjectRef() {
	for w := jsonscan.Members(e.objectRef); w.Next(); {
		switch w.Key {
		case "resource":
			e.resource = jsonscan.Text(w.Value)
		case "apiGroup":
			e.group = jsonscan.Text(w.Value)
		case "namespace":
			e.namespace = jsonscan.Text(w.Value)
		case "name":
			e.name = jsonscan.Text(w.Value)
		}
	}
}

// skipReason returns why the record is no completed write to events, if that is known yet.
func (e *entry) skipReason(resourceKnown bool) skipReason {
	switch {
	case e.anyRequest && e.stage == stageReceived:
		return notAnswered
	case e.anyRequest, e.verb == "":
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

// canSkipRest reports whether the start of a very long line shows that the line is skipped.
func canSkipRest(start string) bool {
	why, readable := new(entry).scan(start[:record.ChunkSize], new(fieldCaches))
	return readable && why != keep
}

// A resourcePath is what a request's URI says of its object.
type resourcePath struct{ group, namespace, resource, name string }

func (r resourcePath) isEvents() bool {
	return r.resource == "events" && (r.group == "" || r.group == limiter.ExemptAPI)
}

// mentionsEvents is true of any URI with /events. It searches from a letter that is rarer than the slash.
func mentionsEvents(uri string) bool { return strings.Contains(uri, "vents") }

// parseURI reads a JSON string like "/api/v1/namespaces/NS/events/NAME" or "/apis/GROUP/v1/namespaces/NS/events".
// It gives nothing for a URI that cannot be about events.
func parseURI(uri string) (r resourcePath) {
	if !mentionsEvents(uri) {
		return r
	}
	path, _, _ := strings.Cut(jsonscan.Text(uri), "?")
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

// stageTimestamp finds that member even if the scan stopped short, starting from a letter that is rare.
func (e *entry) stageTimestamp(text string) string {
	if e.logged != "" {
		return e.logged
	}
	// Only the annotations come after it, so it is near the end, and a body need not be searched.
	const usualKey, usualLength, usualTail = `Z","stageTimestamp":"`, len("2006-01-02T15:04:05.000000Z"), 320
	if rest := after(text[max(0, len(text)-len(usualKey)-usualLength-len(`"}`)):], usualKey); len(rest) > usualLength {
		return rest[:usualLength]
	}
	if _, rest, found := strings.Cut(text[max(0, len(text)-usualTail):], usualKey); found {
		stamp, _ := cutValue(rest)
		return stamp
	}
	for _, before := range [...]string{`Z","stageTimestamp":"`, `Z", "stageTimestamp": "`} {
		if _, rest, found := strings.Cut(text, before); found {
			text, _, _ := strings.Cut(rest, `"`)
			return text
		}
	}
	return jsonscan.Text(jsonscan.Member(text, "stageTimestamp"))
}
