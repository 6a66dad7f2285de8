package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/eventlimit"
)

// silentFaults warns of what the plugin's lenient decoder drops or changes without a word.
func (c checker) silentFaults(root *yaml.Node) {
	c.ignoredKeys(root, configurationKeys)
	for _, limit := range items(get(root, "limits")) {
		c.ignoredKeys(limit, limitKeys)
		for _, key := range numberKeys {
			c.octal(key, get(limit, key))
		}
		if size := find(limit, "cacheSize"); scalar(get(limit, "type")) == string(eventlimit.Server) && !oneOf(scalar(size.value), "", "0") {
			c.warn(size.key, fault{rule: ruleCacheOnServer, message: "a Server limit has one bucket and no cache, so this size is ignored",
				fix: "remove it, or move it to the limit that it was meant for"})
		}
	}
}

// ignoredKeys warns of the keys of a mapping that are unknown, or lose to a later one.
func (c checker) ignoredKeys(mapping *yaml.Node, valid []string) {
	c.overwrittenKeys(mapping)
	for _, p := range pairs(mapping) {
		key := p.key.Value
		if slices.Contains(valid, key) || slices.Contains(valid, "kind") && oneOf(key, headerKeys...) {
			continue
		}
		fix := respell(key, valid)
		_, misspelt := diag.Nearest(key, valid)
		switch {
		case slices.Contains(valid, "limits") && slices.Contains(limitKeys, key):
			fix = "indent it into the limit that it belongs to"
		case slices.Contains(valid, "configuration") && slices.Contains(configurationKeys, key):
			fix = "indent it under configuration:"
		case !misspelt && holdsAnchor(p.value), key == "type" && strings.HasPrefix(scalar(p.value), rancherSchemas):
			continue
		}
		c.warn(p.key, fault{rule: ruleUnknownKey, message: fmt.Sprintf("unknown key %q is ignored without a word", shownKey(key, p.value)), fix: fix})
	}
}

func holdsAnchor(n *yaml.Node) bool {
	return contains(n, func(n *yaml.Node) bool { return n.Anchor != "" })
}

func (c checker) overwrittenKeys(mapping *yaml.Node) {
	written := map[string]pair{}
	for _, p := range pairs(mapping) {
		earlier, repeated := written[p.key.Value]
		key := strconv.Quote(shownKey(p.key.Value, p.value))
		switch {
		case p.merge == nil && repeated:
			c.warn(p.key, fault{rule: ruleDuplicateKey,
				message: fmt.Sprintf("key %s is set twice, so its value on line %d is lost", key, earlier.key.Line),
				fix:     "keep one, or add the dash that starts a new limit"})
		case repeated && (!is(p.value, yaml.ScalarNode) || p.value.Value != earlier.value.Value):
			c.warn(earlier.key, fault{rule: ruleMergeOrder,
				message: fmt.Sprintf("key %s is overwritten by the << on line %d, because the later line wins", key, p.merge.Line),
				fix:     "move << above the keys that should override it"})
		}
		if p.merge == nil {
			written[p.key.Value] = p
		}
	}
}

var leadingZero = pattern(`^\+?0[0-7_]+$`)

func (c checker) octal(key string, n *yaml.Node) {
	if !leadingZero().MatchString(scalar(n)) || n.Style != 0 {
		return
	}
	digits := strings.ReplaceAll(n.Value, "_", "")
	read, _ := strconv.ParseInt(digits, 8, 64)
	if meant, _ := strconv.ParseInt(digits, 10, 64); meant != read {
		c.warn(n, fault{rule: ruleOctal, message: fmt.Sprintf("%s has a leading zero, so it is read as octal: %d, not %d", key, read, meant),
			fix: fmt.Sprintf("write %d", meant)})
	}
}

func (c checker) extraDocuments(t *text) {
	if len(t.documents) == 0 || yamlnode.IsNull(t.root()) {
		return
	}
	f := fault{rule: ruleExtraDocument, message: "the API server reads only a file's first document, so this one is ignored",
		fix: "move what matters into the first document, and remove the rest"}
	if i := slices.IndexFunc(t.documents[1:], func(n *yaml.Node) bool { return !yamlnode.IsNull(n) }); i >= 0 {
		c.warn(t.documents[1+i], f)
	} else if t.broken != nil {
		c.warn(t.errorPlace(), f)
	}
}
