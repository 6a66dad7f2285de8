package kuadrant

import (
	"strings"

	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
	"github.com/ratelab/ratelab/limiter/source"
)

// Reader reads Kuadrant's policies for limiter/config. All that one argument holds are one set, as in one cluster.
var Reader = &source.Reader{
	Contents:   "Kuadrant policies",
	Examples:   []string{"a RateLimitPolicy"},
	Rules:      Rules,
	Recognizes: IsPolicy,
	Read:       readSet,

	Keywords: []string{strings.ToLower(policy.RequestKind), strings.ToLower(policy.PlanKind)},
	MentionedIn: func(text string) bool {
		return strings.Contains(text, policy.RequestKind) || strings.Contains(text, policy.PlanKind)
	},
	WrittenIn: func(text string) bool {
		has := func(word string) bool { return strings.Contains(text, word) }
		return has("targetRef") && (has(policy.RequestKind) && has("rates") || has(policy.PlanKind))
	},
}

func readSet(in source.Input) ([]*source.Set, error) {
	documents := make([]Document, len(in.Documents))
	for i, document := range in.Documents {
		documents[i] = Document(document)
	}
	set := in.NewSet()
	set.Policy, set.Diagnostics = Read(documents)
	return []*source.Set{set}, nil
}
