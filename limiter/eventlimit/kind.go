package eventlimit

import (
	"slices"
	"strings"

	"github.com/ratelab/ratelab/limiter"
)

// Kind describes EventRateLimit to the rest of ratelab.
var Kind = &limiter.Kind{
	Name:   "EventRateLimit",
	Noun:   "event",
	Metric: `apiserver_admission_controller_admission_duration_seconds_count{name="EventRateLimit",rejected="true"}`,
	Advice: "`ratelab plan` on the same traffic sizes the limits for you",

	Limits:     typeNames(),
	Attributes: Attributes,
	Keys:       [][]string{Namespace.Attributes(), User.Attributes(), SourceAndObject.Attributes()},
	Identifies: func(attribute string) bool { return attribute == "namespace" || attribute == "user" },
	CanRead:    canRead,
	Variables:  allVariables(),
	Views:      views,
	ViewsRead:  canRead,

	Exemption:  "goes through events.k8s.io, which EventRateLimit never limits",
	RejectedBy: RejectedBy,
}

func canRead(attribute string) bool { return slices.Contains(Attributes, attribute) }

// variables lists the numbers of a limit of this type, under the limit's name.
func (t Type) variables(name string) []string {
	if t == Server {
		return []string{name + ".qps", name + ".burst"}
	}
	return []string{name + ".qps", name + ".burst", name + ".cacheSize"}
}

func allVariables() (paths []string) {
	for _, t := range Types {
		paths = append(paths, t.variables(string(t))...)
	}
	return paths
}

// views groups the senders as each type would, if they have any of its attributes.
func views(senders *limiter.Senders) (all []limiter.Limit) {
	for _, t := range Types {
		if t.isSetIn(senders) {
			all = append(all, limiter.View(string(t), t.Keys(senders)))
		}
	}
	return all
}

func (t Type) isSetIn(senders *limiter.Senders) bool {
	return slices.ContainsFunc(t.Attributes(), func(name string) bool { return senders.Columns[name].IDs != nil })
}

// RejectedBy returns the types that the message of a 429 names, each once. It
// returns none if the 429 is not the plugin's.
func RejectedBy(message string) []string {
	const lead = "limit reached on type "
	_, message, _ = strings.Cut(message, lead)
	var types []string
	for rest := range strings.SplitSeq(message, lead) {
		// A keyed type goes on with " for key", and several errors come as "[a, b]".
		if end := strings.IndexAny(rest, ` ,]"`); end >= 0 {
			rest = rest[:end]
		}
		if rest != "" && !slices.Contains(types, rest) {
			types = append(types, rest)
		}
	}
	return types
}

func typeNames() (names []string) {
	for _, typ := range Types {
		names = append(names, string(typ))
	}
	return names
}
