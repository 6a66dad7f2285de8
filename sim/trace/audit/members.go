package audit

import (
	"sync"

	"github.com/ratelab/ratelab/internal/jsonscan"
	"github.com/ratelab/ratelab/sim/trace/eventkey"
)

// members are the parts of an audit event that matter, as they were written. One that is absent is empty.
type members struct {
	id, stage, verb, uri, received, logged string
	annotations, items                     string

	user, impersonated identity
	objectRef          struct{ resource, subresource, group, namespace, name string }
	status             struct{ code, status, reason, message string }
	request, response  body
}

type identity struct{ name, groups string }

// A body is a request's or a response's.
type body struct {
	eventkey.Body
	text, kind    string
	name, message string // of a response
}

// A memberReader reads the members of one audit event after another.
type memberReader struct {
	members
	picker *jsonscan.Picker
}

// spareReaders lets the parsers share what their pickers have learned.
var spareReaders = sync.Pool{New: func() any { return newMemberReader() }}

func newMemberReader() *memberReader {
	r := new(memberReader)
	r.picker = jsonscan.NewPicker(r.fields()...)
	return r
}

// read replaces the members with those of a text, and reports whether that was one whole object.
func (r *memberReader) read(text string) (whole bool) {
	r.members = members{}
	return r.picker.Pick(text)
}

func (m *members) fields() []jsonscan.Field {
	ref, status := &m.objectRef, &m.status
	return []jsonscan.Field{
		field("auditID", &m.id), field("stage", &m.stage), field("requestURI", &m.uri), field("verb", &m.verb),
		field("user", nil, m.user.fields()...),
		field("impersonatedUser", nil, m.impersonated.fields()...),
		field("objectRef", nil, field("resource", &ref.resource), field("subresource", &ref.subresource),
			field("apiGroup", &ref.group), field("namespace", &ref.namespace), field("name", &ref.name)),
		field("responseStatus", nil, field("code", &status.code), field("status", &status.status),
			field("reason", &status.reason), field("message", &status.message)),
		field("requestObject", &m.request.text, append(m.request.Fields(), field("kind", &m.request.kind))...),
		field("responseObject", nil, append(m.response.Fields(), field("kind", &m.response.kind),
			field("message", &m.response.message), field("metadata", nil, field("name", &m.response.name)))...),
		field("requestReceivedTimestamp", &m.received), field("stageTimestamp", &m.logged),
		field("annotations", &m.annotations), field("items", &m.items),
	}
}

func (i *identity) fields() []jsonscan.Field {
	return []jsonscan.Field{field("username", &i.name), field("groups", &i.groups)}
}

func field(key string, value *string, within ...jsonscan.Field) jsonscan.Field {
	return jsonscan.Field{Key: key, Value: value, Fields: within}
}

// sender returns who the server took the request to be from. The name is empty if it was not authenticated.
func (m *members) sender() (name, groups string) {
	if name := jsonscan.Text(m.impersonated.name); name != "" {
		return name, m.impersonated.groups
	}
	return jsonscan.Text(m.user.name), m.user.groups
}
