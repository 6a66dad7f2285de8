package source

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/lazyregexp"
	"github.com/ratelab/ratelab/internal/yamlnode"
)

// The functions here notice other products' rate limits, which a result would otherwise leave out silently.

var (
	limitingKind = lazyregexp.New(`(?i)rate.?limit`)
	limitingWord = lazyregexp.New(`(?i)rate.?limit|limit[-_]?(?:rps|rpm|req|connections)|inFlightReq`)
	kindName     = lazyregexp.New(`^[A-Z][A-Za-z]{0,62}$`)
)

// noteUnmodelled reports a mapping that no reader took, if it holds a rate limit.
func (s *Search) noteUnmodelled(at *Location) {
	var kind *yaml.Node
	var what string
	for _, entry := range at.Entries {
		switch entry.Key.Value {
		case "kind":
			kind = entry.Value
		case "requests_per_unit", "max_value", "max_tokens": // Envoy's two limiters, and Limitador's file
			hasPeriod := yamlnode.Get(at.Node, "unit|seconds|fill_interval") != nil
			if !s.object.unmodelled && yamlnode.Text(entry.Value) != "" && hasPeriod {
				what = "this part"
			}
		}
	}
	name := yamlnode.Text(kind)
	if kind != nil && isObject(at.Node, name) && holdsRateLimit(at.Node, name) {
		what = "this " + IfHarmless(name, kindName)
		s.object.unmodelled = true
	}
	if what == "" {
		return
	}
	p := Problem{
		Rule:    RuleNotModelled,
		Message: what + " holds a rate limit that ratelab does not model, so no check or replay takes it into account",
		Fix:     "expect more rejections than ratelab predicts wherever it applies",
	}
	s.skipped = append(s.skipped, p.At(at.Text.File, cmp.Or(kind, at.Node), diag.Warning))
}

// isObject leaves out events and references, which name a kind too, and a CRD, which only describes one.
func isObject(n *yaml.Node, kind string) bool {
	return yamlnode.Get(n, "apiVersion") != nil && yamlnode.Get(n, "spec|metadata") != nil &&
		kind != "CustomResourceDefinition"
}

func holdsRateLimit(n *yaml.Node, kind string) bool {
	spec := yamlnode.Get(n, "spec")
	switch {
	case limitingKind().MatchString(kind):
		return true
	case kind == "Limitador":
		return len(yamlnode.Items(yamlnode.Get(spec, "limits"))) > 0
	case strings.HasPrefix(kind, "Kong"):
		return limitingWord().MatchString(yamlnode.TextAt(n, "plugin"))
	case kind == "EnvoyFilter":
		return yamlnode.Contains(spec, func(n *yaml.Node) bool { return limitingWord().MatchString(n.Value) })
	}
	return setsLimit(yamlnode.Get(n, "metadata.annotations")) || yamlnode.Contains(spec, setsLimit)
}

// setsLimit reports whether a mapping has a key for a rate limit on anything but events, which is not switched off.
func setsLimit(n *yaml.Node) bool {
	return slices.ContainsFunc(yamlnode.Entries(n), func(p yamlnode.Entry) bool {
		key := strings.ToLower(p.Key.Value)
		if !strings.Contains(key, "limit") && !strings.Contains(key, "inflight") || strings.Contains(key, "event") {
			return false
		}
		off := yamlnode.IsNull(p.Value) || yamlnode.IsEmptyMapping(p.Value) ||
			yamlnode.IsFalse(p.Value) || yamlnode.IsFalse(yamlnode.Get(p.Value, "enabled"))
		return !off && limitingWord().MatchString(key)
	})
}
