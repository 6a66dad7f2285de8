package expr

import (
	"slices"
	"strings"

	"github.com/ratelab/ratelab/limiter/kuadrant/rustcel"
)

// PathAttributes say which way a request takes through a gateway.
var PathAttributes = []string{"gateway", "listener", "route", "route.rule"}

// HeaderPrefix starts the attribute of each header.
const HeaderPrefix = "request.headers."

// wellKnown lists what the gateway supplies under request, source and destination.
var wellKnown = map[string][]string{
	"request": {"method", "path", "url_path", "query", "host", "scheme", "protocol", "useragent", "referer",
		"size", "headers", "grpc", "context_extensions"},
	"source":      {"address", "remote_address", "port", "service", "principal", "certificate", "labels"},
	"destination": {"address", "port", "service", "principal", "certificate", "labels"},
}

var unmodelledAttributes = []string{"request.time", "request.id", "request.body", "request.raw_body"}

// fixedUses holds the attributes whose type does not depend on how an expression uses them.
var fixedUses = map[string]use{
	"request.size": asNumber, "source.port": asNumber, "destination.port": asNumber, "connection.id": asNumber,
	"connection.mtls": asBool,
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
	"request.useragent":         {HeaderPrefix + "user-agent", same},
	"request.referer":           {HeaderPrefix + "referer", same},
	HeaderPrefix + "user-agent": {"request.useragent", same},
	HeaderPrefix + "referer":    {"request.referer", same},
}

func same(value string) (string, bool) { return value, true }

func before(separator string) func(string) (string, bool) {
	return func(value string) (string, bool) {
		head, _, _ := strings.Cut(value, separator)
		return head, true
	}
}

// Normalize gives an attribute its one spelling. It puts headers and PathAttributes in lower case,
// and writes requestBodyJSON('/model') as request.body.model.
func Normalize(attribute string) string {
	lower := strings.ToLower(attribute)
	if strings.HasPrefix(attribute, HeaderPrefix) || slices.Contains(PathAttributes, lower) {
		return lower
	}
	if call := bodyCall.FindStringSubmatch(attribute); call != nil {
		return strings.Join(bodyPath(call[1]), ".")
	}
	return attribute
}

func within(attribute, parent string) bool {
	return len(attribute) > len(parent) && attribute[len(parent)] == '.' && strings.HasPrefix(attribute, parent)
}

// failsIfAbsent reports whether an absent key is an error, as in a map, rather than null.
func (r Reference) failsIfAbsent() bool {
	return r.Path[0] == "auth" || r.Path[0] == "request" && (r.Path[1] == "headers" || r.Path[1] == "grpc")
}

// IsUnknown reports whether the gateway has no such attribute.
func (r Reference) IsUnknown() bool {
	known := wellKnown[r.Path[0]]
	return r.BodyPointer == "" && known != nil && !slices.Contains(known, r.Path[1])
}

// IsMiscased reports whether it names a header in a way that the gateway never does.
func (r Reference) IsMiscased() bool { return Normalize(r.Name()) != r.Name() }

// alwaysPresent returns the part of the path that is there whatever the traffic sets.
func (r Reference) alwaysPresent() []string {
	if len(r.Path) > 1 && (r.Path[1] == "headers" || r.Path[1] == "identity" && len(r.Path) > 2) {
		return r.Path[:2]
	}
	return r.Path[:1]
}

// scope returns the path under which every attribute bears on the reference.
// A test for a key fails without the map that would hold it, so its siblings count.
func (r Reference) scope() []string {
	if parent := r.Path[:len(r.Path)-1]; r.use == asPresence && r.failsIfAbsent() &&
		len(parent) > len(r.alwaysPresent()) {
		return parent
	}
	return r.Path
}

// locate returns where an attribute goes in what the expression sees, if the reference reads it.
func (r Reference) locate(attribute string) ([]string, bool) {
	if r.BodyPointer != "" {
		return []string{rustcel.BodyVariable(r.BodyPointer)}, attribute == r.Name()
	}
	for length := len(r.Path); length > 0; length-- {
		path := r.Path[:length]
		name := strings.Join(path, ".")
		switch {
		case attribute == name:
			return path, length > 1 || len(r.Path) == 1 // a shorter path holds the rest as JSON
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

// Reads reports whether an attribute of the traffic bears on the reference, itself or by a derivation.
func (r Reference) Reads(attribute string) bool {
	attribute = Normalize(attribute)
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

// CanRead reports whether any policy could read an attribute.
func CanRead(attribute string) bool {
	if slices.Contains(PathAttributes, Normalize(attribute)) {
		return true
	}
	root, _, dotted := strings.Cut(Normalize(attribute), ".")
	return dotted && slices.Contains(roots, root) && !slices.Contains(unmodelledAttributes, attribute)
}

// KnownUnder lists what the gateway supplies under a root such as "request".
func KnownUnder(root string) []string { return wellKnown[root] }
