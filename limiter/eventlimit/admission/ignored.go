package admission

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/lazyregexp"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/source"
)

// ignoredSettings warns of what the plugin's lenient decoder drops or changes silently.
func (c Checker) ignoredSettings(root *yaml.Node) {
	c.IgnoredKeys(root, configurationKeys)
	for _, limit := range yamlnode.Items(yamlnode.Get(root, "limits")) {
		c.IgnoredKeys(limit, LimitKeys)
		for _, key := range NumberKeys {
			c.octal(key, yamlnode.Get(limit, key))
		}
		size := yamlnode.Find(limit, "cacheSize")
		isServer := yamlnode.TextAt(limit, "type") == string(eventlimit.Server)
		if isServer && !yamlnode.OneOf(yamlnode.Text(size.Value), "", "0") {
			c.Warn(size.Key, source.Problem{
				Rule:    RuleCacheOnServer,
				Message: "a Server limit has one bucket and no cache, so this size is ignored",
				Fix:     "remove it, or move it to the limit that it was meant for",
			})
		}
	}
}

// IgnoredKeys warns of the keys of a mapping that are unknown, or lose to a later one.
func (c Checker) IgnoredKeys(mapping *yaml.Node, valid []string) {
	c.OverwrittenKeys(mapping)
	for _, p := range yamlnode.Entries(mapping) {
		key := p.Key.Value
		if slices.Contains(valid, key) || slices.Contains(valid, "kind") && yamlnode.OneOf(key, headerKeys...) {
			continue
		}
		fix := fixForUnknownKey(key, valid)
		_, misspelt := diag.Nearest(key, valid)
		switch {
		case slices.Contains(valid, "limits") && slices.Contains(LimitKeys, key):
			fix = "indent it into the limit that it belongs to"
		case slices.Contains(valid, "configuration") && slices.Contains(configurationKeys, key):
			fix = "indent it under configuration:"
		case !misspelt && holdsAnchor(p.Value),
			key == "type" && strings.HasPrefix(yamlnode.Text(p.Value), rancherSchemas):
			continue
		}
		c.Warn(p.Key, source.Problem{
			Rule:    RuleUnknownKey,
			Message: fmt.Sprintf("unknown key %q is silently ignored", SafeKey(key, p.Value)),
			Fix:     fix,
		})
	}
}

func holdsAnchor(n *yaml.Node) bool {
	return yamlnode.Contains(n, func(n *yaml.Node) bool { return n.Anchor != "" })
}

// OverwrittenKeys warns of the keys of a mapping that lose to a later one.
func (c Checker) OverwrittenKeys(mapping *yaml.Node) {
	written := map[string]yamlnode.Entry{}
	for _, p := range yamlnode.Entries(mapping) {
		earlier, repeated := written[p.Key.Value]
		key := strconv.Quote(SafeKey(p.Key.Value, p.Value))
		switch {
		case p.MergeKey == nil && repeated:
			c.Warn(p.Key, source.Problem{
				Rule:    RuleDuplicateKey,
				Message: fmt.Sprintf("key %s is set twice, so its value on line %d is lost", key, earlier.Key.Line),
				Fix:     "keep one, or add the dash that starts a new limit",
			})
		case repeated && (!yamlnode.Is(p.Value, yaml.ScalarNode) || p.Value.Value != earlier.Value.Value):
			c.Warn(earlier.Key, source.Problem{
				Rule: RuleMergeOrder,
				Message: fmt.Sprintf("key %s is overwritten by the << on line %d, because the later line wins",
					key, p.MergeKey.Line),
				Fix: "move << above the keys that should override it",
			})
		}
		if p.MergeKey == nil {
			written[p.Key.Value] = p
		}
	}
}

var leadingZero = lazyregexp.New(`^\+?0[0-7_]+$`)

func (c Checker) octal(key string, n *yaml.Node) {
	if !leadingZero().MatchString(yamlnode.Text(n)) || n.Style != 0 {
		return
	}
	digits := strings.ReplaceAll(n.Value, "_", "")
	read, _ := strconv.ParseInt(digits, 8, 64)
	if meant, _ := strconv.ParseInt(digits, 10, 64); meant != read {
		c.Warn(n, source.Problem{
			Rule:    RuleOctal,
			Message: fmt.Sprintf("%s has a leading zero, so it is read as octal: %d, not %d", key, read, meant),
			Fix:     fmt.Sprintf("write %d", meant),
		})
	}
}

func (c Checker) extraDocuments(t *source.Text) {
	if len(t.Documents) == 0 || yamlnode.IsNull(t.Root()) {
		return
	}
	f := source.Problem{
		Rule:    RuleExtraDocument,
		Message: "the API server reads only a file's first document, so this one is ignored",
		Fix:     "move anything that you need into the first document, and remove the rest",
	}
	if i := slices.IndexFunc(t.Documents[1:], func(n *yaml.Node) bool { return !yamlnode.IsNull(n) }); i >= 0 {
		c.Warn(t.Documents[1+i], f)
	} else if t.SyntaxError != nil {
		c.Warn(t.ErrorPosition(), f)
	}
}

// UniqueEntries returns one entry for each key of a mapping, and warns of those that are lost.
func (c Checker) UniqueEntries(mapping *yaml.Node) (unique []yamlnode.Entry) {
	c.OverwrittenKeys(mapping)
	index := map[string]int{}
	for _, p := range yamlnode.Entries(mapping) {
		if i, repeated := index[p.Key.Value]; repeated {
			unique[i] = p
		} else {
			index[p.Key.Value] = len(unique)
			unique = append(unique, p)
		}
	}
	return unique
}

// rancherSchemas starts the type that Rancher's API adds to every mapping.
const rancherSchemas = "/v3/schemas/"
