// Package finder finds the EventRateLimit limits that users' files give to kube-apiserver,
// in the server's own files or through an installer's.
package finder

import (
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/lazyregexp"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/admission"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer/launch"
	"github.com/ratelab/ratelab/limiter/source"
)

// Reader reads EventRateLimit's limits for limiter/config.
var Reader = &source.Reader{
	Contents: admission.PluginName + " limits",
	Examples: []string{
		"an AdmissionConfiguration", "the plugin's Configuration", "an installer's file that has limits",
	},
	Rules:          slices.Concat(admission.Rules, launch.Rules, rules),
	NewVisitor:     newSearch,
	CompleteInline: admission.AddMissingHeader,

	Keywords:    []string{"qps", "ratelimit", "rate_limit", "admission", launch.RuntimeFlag},
	MentionedIn: func(text string) bool { return mention().MatchString(text) },
	WrittenIn:   hasLimitsWrittenOut,

	ParseLimits: func(values []string) (limiter.Policy, error) { return eventlimit.ParseLimits(values) },
	Override: func(base, limits limiter.Policy) limiter.Policy {
		return base.(eventlimit.Policy).Override(limits.(eventlimit.Policy))
	},
	FormatLimits: func(limits limiter.Policy) string { return eventlimit.FormatLimits(limits.(eventlimit.Policy)) },
}

// The rules that this package adds. docs/lint.md explains each.
const (
	RulePathMissing  = "path-missing"
	RulePathIgnored  = "path-ignored"
	RulePathMismatch = "path-mismatch"
	RuleOverridden   = "overridden"
	RuleNotMounted   = "not-mounted"
	RuleRKECustom    = "rke-custom"
	RuleTalosMixed   = "talos-mixed"
)

var rules = []string{
	RulePathMissing, RulePathIgnored, RulePathMismatch, RuleOverridden, RuleNotMounted, RuleRKECustom, RuleTalosMixed,
}

var mention = lazyregexp.New(`eventratelimit\.admission|event_rate_limit:|name\W+EventRateLimit|` +
	`(?m:^\W*type\W+(?:Server|Namespace|User|SourceAndObject)\W*\n\W*(?:qps|burst))`)

func hasLimitsWrittenOut(text string) bool {
	has := func(word string) bool { return strings.Contains(text, word) }
	return has("qps") && has("burst") && slices.ContainsFunc(eventlimit.TypeNames(), has) ||
		has("event_rate_limit") && has("enabled")
}
