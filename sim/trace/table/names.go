package trace

import (
	"slices"
	"strings"

	"github.com/ratelab/ratelab/limiter"
)

// A role is what a column of CSV or JSON Lines means.
type role uint8

const (
	roleTime role = iota
	roleStream
	roleNoisy
	roleServer
	roleTokens
	roleLatency
	roleVerdict
	roleRejectedBy
	rolePlanned
	roleCause
	roleAttribute // any other column
)

var roleNames = [roleAttribute]string{"time", "stream", "noisy", "server", "tokens", "latency", "verdict", "rejected_by", "planned", "cause"}

const (
	// configMark joins verdict or rejected_by to a config's name, when a file compares several.
	configMark = ":"
	// attributeMark heads an attribute whose bare name would be taken for a role.
	attributeMark = "attribute:"
	// limitJoint joins the limits in a rejected_by cell.
	limitJoint = "+"
	// onlyStream names the events of a trace that does not name them itself.
	onlyStream = "trace"
)

// An attribute is numbered by its place in knownAttributes, and others follow as they are met.
type attribute int

const (
	attrNamespace attribute = iota
	attrUser
	attrAPI
	attrComponent // from here on they make the SourceAndObject key
	attrHost
	attrKind
	attrObjectNamespace
	attrName
	attrUID
	attrAPIVersion
	attrOthers
)

var knownAttributes = [attrOthers]string{
	"namespace", "user", limiter.APIAttribute, "source.component", "source.host",
	"object.kind", "object.namespace", "object.name", "object.uid", "object.apiVersion",
}

// meaning returns a column name's role, and the name in its usual spelling.
func meaning(name string) (role, string) {
	if bare, marked := strings.CutPrefix(name, attributeMark); marked {
		return roleAttribute, bare
	}
	if base, _, compared := strings.Cut(name, configMark); compared {
		if r, _ := meaning(base); r == roleVerdict || r == roleRejectedBy {
			return r, name
		}
	}
	same := func(known string) bool { return strings.EqualFold(known, name) }
	if i := slices.IndexFunc(roleNames[:], same); i >= 0 {
		return role(i), roleNames[i]
	}
	if i := slices.IndexFunc(knownAttributes[:], same); i >= 0 {
		return roleAttribute, knownAttributes[i]
	}
	return roleAttribute, name
}
