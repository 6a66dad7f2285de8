package manifest

// What the cluster refuses, or what is not modelled.
const (
	ruleAPIVersion  = "policy-version"
	ruleField       = "policy-field"
	ruleUnknown     = "policy-unknown-field"
	ruleTarget      = "policy-target"
	ruleLimits      = "policy-limits"
	ruleWindow      = "window-format"
	ruleInvalidCEL  = "invalid-cel"
	ruleNotModelled = "not-modelled"
)

// What the cluster accepts, and then does otherwise than it reads.
const (
	ruleShortWindow      = "window-under-second"
	ruleTruncatedWindow  = "window-truncated"
	ruleSameWindow       = "window-repeated"
	ruleNegativeLimit    = "limit-negative"
	ruleNoRates          = "limit-without-rates"
	RuleCounterSpace     = "counter-white-space"
	RuleCounterQuote     = "counter-quote"
	ruleAlwaysFails      = "expression-always-fails"
	ruleUnknownAttribute = "unknown-attribute"
	ruleHeaderCase       = "header-case"
	ruleIgnoredWhen      = "when-ignored"
	ruleMergedWhen       = "when-merged"
	RuleDisplaced        = "policy-displaced"
	ruleRepeatedPolicy   = "policy-repeated"
	RuleGatewayDiffers   = "gateway-differs"
	ruleFlapping         = "status-flapping"
	ruleNotEnforced      = "status-not-enforced"
)

// Rules names every rule that Read reports under.
var Rules = []string{
	ruleAPIVersion, ruleField, ruleUnknown, ruleTarget, ruleLimits, ruleWindow, ruleInvalidCEL, ruleNotModelled,
	ruleShortWindow, ruleTruncatedWindow, ruleSameWindow, ruleNegativeLimit, ruleNoRates,
	RuleCounterSpace, RuleCounterQuote, ruleAlwaysFails, ruleUnknownAttribute, ruleHeaderCase,
	ruleIgnoredWhen, ruleMergedWhen, RuleDisplaced, ruleRepeatedPolicy, RuleGatewayDiffers, ruleFlapping,
	ruleNotEnforced,
}
