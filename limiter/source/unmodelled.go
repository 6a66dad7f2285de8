package config

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
)

// The functions here notice other products' rate limits, which a result would otherwise leave out without a word.

var (
	limitingKind = pattern(`(?i)rate.?limit|^PlanPolicy$|^PriorityLevelConfiguration$`)
	limitingWord = pattern(`(?i)rate.?limit|limit[-_]?(?:rps|rpm|req|connections)|inFlightReq`)
	kindName     = pattern(`^[A-Z][A-Za-z]{0,62}$`)
)

// unmodelled reports a mapping that holds a rate limit of a kind which cannot be replayed.
func (s *search) unmodelled(t *text, n *yaml.Node, entries []pair) {
	var kind *yaml.Node
	var what string
	for _, p := range entries {
		switch p.key.Value {
		case "kind":
			kind = p.value
		case "requests_per_unit", "max_value", "max_tokens": // Envoy's two limiters, and Limitador's file
			if !s.object.isLimiter && scalar(p.value) != "" && get(n, "unit|seconds|fill_interval") != nil {
				what = "this part"
			}
		}
	}
	if kind != nil && isLimitingObject(n, scalar(kind)) {
		what, s.object.isLimiter = "this "+shown(kind.Value, kindName), true
	}
	if what != "" {
		f := fault{rule: ruleNotModelled,
			message: what + " holds a rate limit that ratelab does not model, " +
				"so no check or replay takes it into account",
			fix: "expect more rejections than ratelab predicts wherever it applies"}
		if scalar(kind) == "PlanPolicy" {
			f.fix = "give ratelab the RateLimitPolicy that Kuadrant generates from it: " +
				"kubectl get ratelimitpolicy -A -o yaml"
		}
		s.passedOver = append(s.passedOver, f.at(t.file, cmp.Or(kind, n), diag.Warning))
	}
}

func isLimitingObject(n *yaml.Node, kind string) bool {
	// Events and references name a kind too, and a CRD only describes one.
	if get(n, "apiVersion") == nil || get(n, "spec|metadata") == nil || kind == "CustomResourceDefinition" {
		return false
	}
	spec := get(n, "spec")
	switch {
	case limitingKind().MatchString(kind):
		return scalar(get(spec, "type")) != "Exempt"
	case kind == "Limitador":
		return len(items(get(spec, "limits"))) > 0
	case strings.HasPrefix(kind, "Kong"):
		return limitingWord().MatchString(scalar(get(n, "plugin")))
	case kind == "EnvoyFilter":
		return contains(spec, func(n *yaml.Node) bool { return limitingWord().MatchString(n.Value) })
	}
	return setsLimit(get(n, "metadata.annotations")) || contains(spec, setsLimit)
}

// setsLimit reports whether a mapping has a key for a rate limit that is not EventRateLimit's, and is not switched off.
func setsLimit(n *yaml.Node) bool {
	return slices.ContainsFunc(pairs(n), func(p pair) bool {
		key := strings.ToLower(p.key.Value)
		if !strings.Contains(key, "limit") && !strings.Contains(key, "inflight") || strings.Contains(key, "event") {
			return false
		}
		off := yamlnode.IsNull(p.value) || isEmptyMapping(p.value) ||
			isFalse(p.value) || isFalse(get(p.value, "enabled"))
		return !off && limitingWord().MatchString(key)
	})
}
