package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/config/v1alpha1"
	"github.com/ratelab/ratelab/limiter/eventlimit"
)

var (
	configurationKeys = []string{"apiVersion", "kind", "limits"}
	limitKeys         = []string{"type", "qps", "burst", "cacheSize"}
	numberKeys        = limitKeys[1:]
)

const exampleLimits = "limits:\n- type: Server\n  qps: 5000\n  burst: 20000"

// configuration checks the plugin's own document, and gives the set its limits.
func (c checker) configuration(t *text) {
	root := t.root()
	if t.changed {
		c.fail(root, changedByScript)
		return
	}
	decoded, err := decode[*v1alpha1.Configuration](pluginFormat, t.data)
	if err != nil || slices.ContainsFunc(decoded.Limits, func(l v1alpha1.Limit) bool { return templateMark().MatchString(string(l.Type)) }) {
		if mark := placeholder(cmp.Or(get(root, "limits"), root)); mark != nil {
			c.fail(mark, unrendered)
			return
		}
	}
	if err == nil {
		c.validate(root, decoded.Limits, nil)
	} else {
		if asJSON := c.refused(t, pluginFormat, err); asJSON != nil {
			c.explainLimits(root, asJSON)
		}
		c.unexplained(t, pluginFormat, err)
	}
	// A path: may lead to quite another file, whose keys are none of our business.
	if err == nil || isConfiguration(root) || contains(root, hasRate) {
		c.silentFaults(root)
	}
	c.extraDocuments(t)
}

// list checks limits that have no header, since an installer will give them one.
func (c checker) list(limits *yaml.Node) {
	c.configuration(partOf(c.file, withHeader(limits, word(limits, "limits"), limits)))
}

// withHeader makes a Configuration of keys and values.
func withHeader(at *yaml.Node, content ...*yaml.Node) *yaml.Node {
	header := []*yaml.Node{word(at, "apiVersion"), word(at, pluginFormat.apiVersion), word(at, "kind"), word(at, pluginFormat.kind)}
	return made(at, yaml.MappingNode, "", append(header, content...)...)
}

// A slot is one key of one limit.
type slot struct {
	limit int
	key   string
}

// explainLimits puts each value to the decoder alone, since it names only the
// first that has the wrong type, and then validates all the others.
func (c checker) explainLimits(root *yaml.Node, asJSON []byte) {
	unmarshal := strictjson.UnmarshalCaseSensitivePreserveInts
	var all v1alpha1.Configuration
	var raw struct {
		Limits []json.RawMessage `json:"limits"`
	}
	list, whole := cmp.Or(get(root, "limits"), root), unmarshal(asJSON, &all)
	if unmarshal(asJSON, &raw) != nil {
		c.fail(list, fault{ruleWrongType, "limits is " + describe(list) + ", not a list" + c.stops(),
			serverWords(whole), "start each limit with a dash:\n" + exampleLimits})
		return
	}
	nodes, mistyped := items(list), map[slot]bool{}
	for i, limit := range raw.Limits {
		var values map[string]json.RawMessage
		if unmarshal(limit, &values) != nil {
			err := unmarshal(fmt.Appendf(nil, `{"limits":[%s]}`, limit), new(v1alpha1.Configuration))
			c.fail(nth(nodes, i, list), fault{ruleWrongType, "a limit is " + describe(nth(nodes, i, list)) + c.stops(),
				serverWords(err), "give each limit its keys, with a space after each colon:\n" + exampleLimits})
			for _, key := range limitKeys {
				mistyped[slot{i, key}] = true
			}
		}
		for _, key := range limitKeys {
			if values[key] == nil {
				continue
			}
			if err := unmarshal(fmt.Appendf(nil, `{"limits":[{%q:%s}]}`, key, values[key]), new(v1alpha1.Configuration)); err != nil {
				mistyped[slot{i, key}] = true
				at := cmp.Or(get(nth(nodes, i, list), key), list)
				c.fail(at, c.wrongValue(key, at, serverWords(err)))
			}
		}
	}
	c.validate(root, all.Limits, mistyped)
}

func nth(nodes []*yaml.Node, i int, otherwise *yaml.Node) *yaml.Node {
	if i < len(nodes) {
		return nodes[i]
	}
	return otherwise
}

func (c checker) wrongValue(key string, value *yaml.Node, server string) fault {
	what, fix := describe(value), "write a whole number, with no quotes, unit or separator"
	number, err := strconv.ParseFloat(value.Value, 64)
	switch quoted := value.ShortTag() == "!!str"; {
	case key == "type":
		fix = "write one of " + strings.Join(typeNames(), ", ")
	case err != nil && quoted:
	case quoted:
		what, fix = "a quoted number", "remove the quotes"
	case math.Abs(number) > math.MaxInt32:
		what, fix = "too large for 32 bits", fmt.Sprintf("use at most %d", math.MaxInt32)
	case number != math.Trunc(number):
		what, fix = "a fraction", "use a whole number; the slowest rate is 1 a second"
	case err == nil:
		what, fix = "not a plain integer", fmt.Sprintf("write %.0f; JSON files allow no decimal point or exponent here", number)
	}
	return fault{ruleWrongType, key + " is " + what + c.stops(), server, fix}
}

func noLimitsWords(limits []v1alpha1.Limit) string {
	return field.Invalid(field.NewPath("limits"), limits, "must not be empty").Error()
}

// validate applies the plugin's validation to all but the values that did not decode.
func (c checker) validate(root *yaml.Node, limits []v1alpha1.Limit, mistyped map[slot]bool) {
	list := find(root, "limits")
	if len(limits) == 0 {
		c.fail(cmp.Or(list.key, root), fault{ruleLimitsEmpty, "there are no limits" + c.stops(),
			noLimitsWords(limits), "list at least one, or switch the plugin off:\n" + exampleLimits})
		return
	}
	nodes, policy := items(list.value), make(eventlimit.Policy, len(limits))
	for i, l := range limits {
		policy[i] = eventlimit.Limit(l)
		node, path := nth(nodes, i, root), field.NewPath("limits").Index(i)
		refuse := func(rule, key, value string, server *field.Error, fix string) {
			at := get(node, key)
			if yamlnode.IsNull(at) {
				at, value = cmp.Or(find(node, key).key, node), "missing"
			}
			if !mistyped[slot{i, key}] {
				c.fail(at, fault{rule, key + " is " + value + c.refuses(), server.Error(), fix})
			}
		}
		if !slices.Contains(eventlimit.Types, l.Type) {
			name, fix := string(l.Type), "use one of "+strings.Join(typeNames(), ", ")
			if name != "" {
				name = shown(name, harmlessType)
			}
			if nearest, likely := diag.Nearest(name, typeNames()); likely {
				fix = "write " + nearest + "; types are case-sensitive"
			}
			refuse(ruleTypeUnknown, "type", strconv.Quote(name), field.NotSupported(path.Child("type"), name, typeNames()), fix)
		}
		if l.Burst <= 0 {
			refuse(ruleBurstPositive, "burst", fmt.Sprint(l.Burst), field.Invalid(path.Child("burst"), l.Burst, "must be positive"),
				"set burst to 1 or more; it is how many events may arrive at once")
		}
		if l.QPS <= 0 {
			refuse(ruleQPSPositive, "qps", fmt.Sprint(l.QPS), field.Invalid(path.Child("qps"), l.QPS, "must be positive"),
				"set qps to 1 or more; it is how many events a second may keep arriving")
		}
		if l.CacheSize < 0 && l.Type != eventlimit.Server {
			refuse(ruleCacheNegative, "cacheSize", fmt.Sprint(l.CacheSize), field.Invalid(path.Child("cacheSize"), l.CacheSize, "must not be negative"),
				fmt.Sprintf("set it to the number of keys to remember, or remove it to get %d", eventlimit.DefaultCacheSize))
		}
	}
	c.set.Policy = policy
}
