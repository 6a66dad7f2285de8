package admission

// The rules. docs/lint.md explains each.
const (
	RuleHeaderMissing = "header-missing"
	RuleHeaderUnknown = "header-unknown"
	RuleWrongType     = "wrong-type"
	RulePluginAbsent  = "plugin-absent"
	RuleLimitsEmpty   = "limits-empty"
	RuleTypeUnknown   = "type-unknown"
	RuleQPSPositive   = "qps-positive"
	RuleBurstPositive = "burst-positive"
	RuleCacheNegative = "cache-size-negative"

	RuleUnknownKey    = "unknown-key"
	RuleDuplicateKey  = "duplicate-key"
	RuleMergeOrder    = "merge-order"
	RuleOctal         = "octal-number"
	RuleCacheOnServer = "cache-size-on-server"
	RuleExtraDocument = "extra-document"
	RulePluginTwice   = "plugin-twice"
)

// Rules lists them.
var Rules = []string{
	RuleHeaderMissing, RuleHeaderUnknown, RuleWrongType, RulePluginAbsent, RuleLimitsEmpty,
	RuleTypeUnknown, RuleQPSPositive, RuleBurstPositive, RuleCacheNegative, RuleUnknownKey,
	RuleDuplicateKey, RuleMergeOrder, RuleOctal, RuleCacheOnServer, RuleExtraDocument,
	RulePluginTwice,
}
