package source

import "github.com/ratelab/ratelab/internal/yamlnode"

// The rules that hold for every kind of limiter. docs/lint.md explains each.
const (
	RuleTooLarge    = yamlnode.RuleTooLarge
	RuleSyntax      = yamlnode.RuleSyntax
	RuleTemplate    = "template"
	RuleNoLimits    = "no-limits"
	RuleNotRead     = "not-read"
	RuleNotModelled = "not-modelled"
)

// Rules lists them.
var Rules = []string{RuleTooLarge, RuleSyntax, RuleTemplate, RuleNoLimits, RuleNotRead, RuleNotModelled}
