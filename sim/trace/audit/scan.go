package audit

import (
	"strings"

	"github.com/ratelab/ratelab/internal/jsonscan"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/sim/trace/record"
	"github.com/ratelab/ratelab/sim/trace/wrapper"
)

const (
	stageReceived = "RequestReceived"
	stageComplete = "ResponseComplete"
	stagePanic    = "Panic" // takes the place of ResponseComplete

	uuidLength = 36
)

// An entry is one audit event.
type entry struct {
	id, stage, verb, received, logged string
	uri, items                        string // as written
	resourcePath

	afterID string   // the rest of a line that has the usual start
	all     *members // nil if the start of the line showed that it is skipped

	anyRequest bool // it is kept even if it is no write to events
}

// scan reads only the start of a record if that shows that it is skipped.
func (e *entry) scan(text string, r *memberReader) (why skipReason, readable bool) {
	if why := e.scanUsualStart(text); why != keep {
		return why, true
	}
	whole := r.read(text)
	e.take(&r.members)
	if why := e.skipReason(e.resource != ""); why != keep {
		return why, true
	}
	if e.resource == "" { // a filter or an export may have dropped objectRef
		e.resourcePath = parseURI(e.uri)
	}
	return e.skipReason(true), whole && (e.items != "" || e.stage != "" && e.verb != "")
}

// scanUsualStart reads the start of a line, if it is exactly as kube-apiserver writes it.
// That is enough to skip most lines.
func (e *entry) scanUsualStart(text string) skipReason {
	// Each step leaves nothing if what it expects is not there. Comparing is faster than searching for a quote.
	rest := after(text, wrapper.EventStart+`,"level":"`)
	switch {
	case strings.HasPrefix(rest, `Metadata"`):
		rest = rest[len("Metadata"):]
	case strings.HasPrefix(rest, `Request"`):
		rest = rest[len("Request"):]
	default:
		rest = after(rest, "RequestResponse")
	}
	rest = after(rest, `","auditID":"`)
	id := rest[:min(len(rest), uuidLength)]
	rest = after(rest[len(id):], `","stage":"`)
	stage := stageComplete
	if strings.HasPrefix(rest, stageReceived) {
		stage, rest = stageReceived, rest[len(stageReceived):]
	} else {
		rest = after(rest, stageComplete)
	}
	rest = after(rest, `","requestURI":`)
	if !strings.HasPrefix(rest, `"`) {
		return keep
	}
	uri := rest[:max(0, jsonscan.StringEnd(rest, 0))]
	verb, rest := cutValue(after(rest[len(uri):], `,"verb":"`))
	if len(rest) <= len(`"`) {
		return keep
	}
	e.id, e.stage, e.uri, e.verb, e.afterID = id, stage, uri, verb, rest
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

// take decodes the members that every kind of record needs.
func (e *entry) take(m *members) {
	e.all, e.uri, e.items = m, m.uri, m.items
	e.id, e.stage, e.verb = jsonscan.Text(m.id), jsonscan.Text(m.stage), jsonscan.Text(m.verb)
	e.received, e.logged = jsonscan.Text(m.received), jsonscan.Text(m.logged)
	ref := &m.objectRef
	e.resource, e.group = jsonscan.Text(ref.resource), jsonscan.Text(ref.group)
	e.namespace, e.name = jsonscan.Text(ref.namespace), jsonscan.Text(ref.name)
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

// hasSecondID reports whether a line runs on into another event.
func (e *entry) hasSecondID(line string) bool {
	if e.afterID != "" {
		return wrapper.AfterID(e.afterID) != ""
	}
	return wrapper.HasSecondID(line)
}

// canSkipRest reports whether the start of a very long line shows that the line is skipped.
func canSkipRest(start string) bool {
	why, readable := new(entry).scan(start[:record.ChunkSize], newMemberReader())
	return readable && why != keep
}

// lengthToSkip is a wrapper.Abridger. The members up to the verb are enough for a record that is skipped.
func lengthToSkip(start, quoted string) int {
	var e entry
	if e.scanUsualStart(start) == keep && (e.afterID == "" || mentionsEvents(quoted)) {
		return 0
	}
	return len(start) - len(e.afterID) + len(`"`)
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
	const key, usualLength, usualTail = `,"stageTimestamp":"`, len("2006-01-02T15:04:05.000000Z"), 320
	if rest := after(text[max(0, len(text)-len(key)-usualLength-len(`"}`)):], key); len(rest) > usualLength {
		return rest[:usualLength]
	}
	stamp := ""
	for tail := text[max(0, len(text)-usualTail):]; ; {
		end := strings.IndexByte(tail, 'Z') + 1
		if end == 0 {
			break
		}
		if end >= usualLength && strings.HasSuffix(tail[:end-usualLength], key) {
			stamp = tail[end-usualLength : end] // an earlier one is in a body
		}
		tail = tail[end:]
	}
	if stamp != "" {
		return stamp
	}
	if at := strings.LastIndex(text, key); at >= 0 {
		stamp, _ = cutValue(text[at+len(key):])
		return stamp
	}
	return jsonscan.Text(jsonscan.Member(text, "stageTimestamp"))
}
