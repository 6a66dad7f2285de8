package table

import (
	"slices"
	"strings"

	"github.com/ratelab/ratelab/sim/trace/record"
)

// A Role is what a column of CSV or JSON Lines means.
type Role uint8

// The roles.
const (
	Time Role = iota
	Stream
	Noisy
	Server
	Tokens
	Latency
	Verdict
	RejectedBy
	Planned
	Cause
	Attribute // any other column
)

// RoleNames are the names of the columns that have each role.
var RoleNames = [Attribute]string{
	"time", "stream", "noisy", "server", "tokens", "latency", "verdict", "rejected_by", "planned", "cause",
}

const (
	// ConfigMark joins verdict or rejected_by to a config's name, when a file compares several.
	ConfigMark = ":"
	// AttributeMark heads an attribute whose bare name would be taken for a role.
	AttributeMark = "attribute:"
)

// Meaning returns a column name's role, and the name in its usual spelling.
func Meaning(name string) (Role, string) {
	if bare, marked := strings.CutPrefix(name, AttributeMark); marked {
		return Attribute, bare
	}
	if base, _, compared := strings.Cut(name, ConfigMark); compared {
		if r, _ := Meaning(base); r == Verdict || r == RejectedBy {
			return r, name
		}
	}
	// People write rejected_by as "Rejected By", and apiVersion as "Api Version".
	underscored, joined := strings.ReplaceAll(name, " ", "_"), strings.ReplaceAll(name, " ", "")
	same := func(known string) bool {
		return strings.EqualFold(known, underscored) || strings.EqualFold(known, joined)
	}
	if i := slices.IndexFunc(RoleNames[:], same); i >= 0 {
		return Role(i), RoleNames[i]
	}
	if i := slices.IndexFunc(record.KnownNames[:], same); i >= 0 {
		return Attribute, record.KnownNames[i]
	}
	return Attribute, name
}
