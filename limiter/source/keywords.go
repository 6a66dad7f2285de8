package config

import (
	"bytes"
	"slices"
	"strings"
)

// The words by which a text shows that it may hold limits, before or without being parsed.

// clues are the words, in lower case, without which a string is not worth parsing.
// The last two mark a manifest that may hold limits in base64.
var clues = []string{
	"qps", "ratelimit", "rate_limit", "rate-limit", "admission", runtimeFlag, "planpolicy", "prioritylevel",
	"max_value", "limit-r", "kind: secret", "encoding:",
}

func hasClue(data []byte) bool {
	if !bytes.ContainsAny(data, " \n{") {
		return false
	}
	data = bytes.ToLower(data)
	return slices.ContainsFunc(clues, func(clue string) bool { return bytes.Contains(data, []byte(clue)) })
}

var (
	serverHeader = pattern(`(?m)^(?:\s*\{?\s*")?(?:kind\W+AdmissionConfiguration|apiVersion\W+eventratelimit\.)`)
	holdsLimits  = pattern(`eventratelimit\.admission|event_rate_limit:|name\W+EventRateLimit|RateLimitPolicy|PlanPolicy|` +
		`(?m:^\W*type\W+(?:Server|Namespace|User|SourceAndObject)\W*\n\W*(?:qps|burst))`)
)

// spellsLimits reports whether a text has the words of a limit, and does not just speak of one.
func spellsLimits(content string) bool {
	has := func(word string) bool { return strings.Contains(content, word) }
	return has("qps") && has("burst") && slices.ContainsFunc(typeNames(), has) ||
		has("event_rate_limit") && has("enabled") ||
		has("targetRef") && (has("RateLimitPolicy") && has("rates") || has("PlanPolicy"))
}
