package kuadrant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/limiter"
)

const headerPrefix = "request.headers."

// wellKnown lists what the gateway supplies under request, source and destination.
var wellKnown = map[string][]string{
	"request":     {"method", "path", "url_path", "query", "host", "scheme", "protocol", "useragent", "referer", "size", "headers", "grpc", "context_extensions"},
	"source":      {"address", "remote_address", "port", "service", "principal", "certificate", "labels"},
	"destination": {"address", "port", "service", "principal", "certificate", "labels"},
}

var unmodelledAttributes = []string{"request.time", "request.id", "request.body", "request.raw_body"}

// fixedUses holds the attributes whose type does not depend on how an expression uses them.
var fixedUses = map[string]use{
	"request.size": asNumber, "source.port": asNumber, "destination.port": asNumber, "connection.id": asNumber, "connection.mtls": asBool,
}

// A derivation gives an attribute that the traffic leaves unset from another that it sets.
type derivation struct {
	from   string
	derive func(string) (string, bool)
}

var derivations = map[string]derivation{
	"request.path":     {"request.url_path", same},
	"request.url_path": {"request.path", before("?")},
	"request.query": {"request.path", func(path string) (string, bool) {
		_, query, _ := strings.Cut(path, "?")
		return query, true
	}},
	"source.remote_address": {"source.address", before(":")},
	"source.port": {"source.address", func(address string) (string, bool) {
		colon := strings.LastIndex(address, ":")
		return address[colon+1:], colon > 0 && (address[colon-1] == ']' || strings.Count(address, ":") == 1)
	}},
	"request.useragent":         {headerPrefix + "user-agent", same},
	"request.referer":           {headerPrefix + "referer", same},
	headerPrefix + "user-agent": {"request.useragent", same},
	headerPrefix + "referer":    {"request.referer", same},
}

func same(value string) (string, bool) { return value, true }

func before(separator string) func(string) (string, bool) {
	return func(value string) (string, bool) {
		head, _, _ := strings.Cut(value, separator)
		return head, true
	}
}

// normal puts in lower case the attributes whose case means nothing: headers, and those that give the path.
func normal(attribute string) string {
	if lower := strings.ToLower(attribute); strings.HasPrefix(attribute, headerPrefix) || slices.Contains(pathAttributes, lower) {
		return lower
	}
	return attribute
}

func within(attribute, parent string) bool {
	return len(attribute) > len(parent) && attribute[len(parent)] == '.' && strings.HasPrefix(attribute, parent)
}

// keyed reports whether an absent key is an error, as in a map, rather than null.
func (r reference) keyed() bool {
	return r.path[0] == "auth" || r.path[0] == "request" && (r.path[1] == "headers" || r.path[1] == "grpc")
}

// unknown reports whether the gateway has no such attribute.
func (r reference) unknown() bool {
	known := wellKnown[r.path[0]]
	return known != nil && !slices.Contains(known, r.path[1])
}

// miscased reports whether it names a header in a way that the gateway never does.
func (r reference) miscased() bool { return normal(r.name()) != r.name() }

// given returns the part of the path that is there whatever the traffic sets.
func (r reference) given() []string {
	if len(r.path) > 1 && (r.path[1] == "headers" || r.path[1] == "identity" && len(r.path) > 2) {
		return r.path[:2]
	}
	return r.path[:1]
}

// scope returns the path under which every attribute bears on the reference.
// A test for a key fails without the map that would hold it, so its siblings count.
func (r reference) scope() []string {
	if parent := r.path[:len(r.path)-1]; r.use == asPresence && r.keyed() && len(parent) > len(r.given()) {
		return parent
	}
	return r.path
}

// locate returns where an attribute goes in what the expression sees, if the reference reads it.
func (r reference) locate(attribute string) ([]string, bool) {
	for length := len(r.path); length > 0; length-- {
		path := r.path[:length]
		name := strings.Join(path, ".")
		switch {
		case attribute == name:
			return path, length > 1 || len(r.path) == 1 // a shorter path holds the rest as JSON
		case length >= len(r.scope()) && within(attribute, name):
			return splitKeys(path, attribute[len(name)+1:]), true
		}
	}
	return nil, false
}

// splitKeys splits at dots, but keeps whole the name of a header, a label or an annotation, such as kuadrant.io/groups.
func splitKeys(path []string, rest string) []string {
	path = slices.Clone(path)
	for more := true; more; {
		if slices.Contains([]string{"headers", "labels", "annotations"}, path[len(path)-1]) {
			return append(path, rest)
		}
		var key string
		key, rest, more = strings.Cut(rest, ".")
		path = append(path, key)
	}
	return path
}

// reads reports whether an attribute of the traffic bears on the reference, itself or by a derivation.
func (r reference) reads(attribute string) bool {
	attribute = normal(attribute)
	if _, ok := r.locate(attribute); ok {
		return true
	}
	for name, d := range derivations {
		if d.from != attribute {
			continue
		}
		if _, ok := r.locate(name); ok {
			return true
		}
	}
	return false
}

// A table gives the senders' attributes as the gateway would see them.
type table struct {
	senders *limiter.Senders
	spelled map[string][]string // the traffic's columns, by normal name
	names   []string            // every attribute that some column gives, sorted
	columns map[string]limiter.Column
	classed map[string][]int32 // by the attributes that they tell apart
}

func newTable(senders *limiter.Senders) *table {
	t := &table{senders: senders, spelled: map[string][]string{}, columns: map[string]limiter.Column{}, classed: map[string][]int32{}}
	for _, name := range senders.Attributes() {
		t.spelled[normal(name)] = append(t.spelled[normal(name)], name)
		t.names = append(t.names, normal(name))
	}
	for name, d := range derivations {
		if t.spelled[d.from] != nil {
			t.names = append(t.names, name)
		}
	}
	slices.Sort(t.names)
	t.names = slices.Compact(t.names)
	return t
}

// classes sorts the senders by some attributes, once for all the expressions that read just those.
func (t *table) classes(names []string) []int32 {
	key := fmt.Sprintf("%q", names)
	if t.classed[key] == nil {
		var columns []limiter.Column
		for _, name := range names {
			columns = append(columns, t.column(name))
		}
		t.classed[key] = classify(t.senders.Count, columns)
	}
	return t.classed[key]
}

// column returns an attribute with no value repeated, so that equal ids mean equal text and the reverse.
func (t *table) column(name string) limiter.Column {
	if column, made := t.columns[name]; made {
		return column
	}
	column := limiter.Column{IDs: slices.Repeat([]int32{limiter.Unset}, t.senders.Count)}
	var values interner
	fill := func(sources []string, derive func(string) (string, bool)) {
		for _, source := range sources {
			from := t.senders.Columns[source]
			column.Field = max(column.Field, from.Field)
			values.reserve(len(from.Values))
			ids := make([]int32, len(from.Values))
			for i, value := range from.Values {
				ids[i] = limiter.Unset
				if derived, ok := derive(value); ok {
					ids[i] = values.id(derived)
				}
			}
			for sender, id := range from.IDs {
				if id != limiter.Unset && column.IDs[sender] == limiter.Unset {
					column.IDs[sender] = ids[id]
				}
			}
		}
	}
	fill(t.spelled[name], same)
	if d, derived := derivations[name]; derived {
		fill(t.spelled[d.from], d.derive)
	}
	column.Values = values.texts
	t.columns[name] = column
	return column
}
