package config

import (
	"slices"

	"github.com/ratelab/ratelab/limiter/kuadrant"
)

// The rules. docs/lint.md explains each.
const (
	ruleTooLarge      = "too-large"
	ruleSyntax        = "syntax"
	ruleTemplate      = "template"
	ruleNoLimits      = "no-limits"
	ruleFlagsOnly     = "flags-only"
	ruleHeaderMissing = "header-missing"
	ruleHeaderUnknown = "header-unknown"
	ruleWrongType     = "wrong-type"
	rulePluginAbsent  = "plugin-absent"
	rulePathMissing   = "path-missing"
	ruleLimitsEmpty   = "limits-empty"
	ruleTypeUnknown   = "type-unknown"
	ruleQPSPositive   = "qps-positive"
	ruleBurstPositive = "burst-positive"
	ruleCacheNegative = "cache-size-negative"
	ruleNotRead       = "not-read"
	ruleServerFlag    = "server-flag"
	ruleTalosMixed    = "talos-mixed"
	ruleSeveralSets   = "several-sets"

	ruleUnknownKey    = "unknown-key"
	ruleDuplicateKey  = "duplicate-key"
	ruleMergeOrder    = "merge-order"
	ruleOctal         = "octal-number"
	ruleCacheOnServer = "cache-size-on-server"
	ruleExtraDocument = "extra-document"
	rulePluginTwice   = "plugin-twice"
	rulePathIgnored   = "path-ignored"
	rulePathMismatch  = "path-mismatch"
	ruleNotEnabled    = "not-enabled"
	ruleOverridden    = "overridden"
	ruleNotMounted    = "not-mounted"
	ruleNotModelled   = "not-modelled"
	ruleRKECustom     = "rke-custom"
)

// Rules lists the name of every rule, Kuadrant's too, in alphabetical order.
func Rules() []string {
	rules := append([]string{
		ruleTooLarge, ruleSyntax, ruleTemplate, ruleNoLimits, ruleFlagsOnly, ruleHeaderMissing, ruleHeaderUnknown,
		ruleWrongType, rulePluginAbsent, rulePathMissing, ruleLimitsEmpty, ruleTypeUnknown, ruleQPSPositive,
		ruleBurstPositive, ruleCacheNegative, ruleSeveralSets, ruleUnknownKey, ruleDuplicateKey, ruleMergeOrder,
		ruleOctal, ruleCacheOnServer, ruleExtraDocument, rulePluginTwice, rulePathIgnored, rulePathMismatch,
		ruleNotEnabled, ruleOverridden, ruleRKECustom, ruleNotRead, ruleServerFlag, ruleTalosMixed, ruleNotMounted,
		ruleNotModelled,
	}, kuadrant.Rules...)
	slices.Sort(rules)
	return slices.Compact(rules)
}
