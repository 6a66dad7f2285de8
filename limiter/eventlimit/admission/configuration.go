package admission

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
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/admission/v1alpha1"
	"github.com/ratelab/ratelab/limiter/source"
)

// The keys of the plugin's Configuration.
var (
	configurationKeys = []string{"apiVersion", "kind", "limits"}
	LimitKeys         = []string{"type", "qps", "burst", "cacheSize"}
	NumberKeys        = LimitKeys[1:]
)

const exampleLimits = "limits:\n- type: Server\n  qps: 5000\n  burst: 20000"

// Configuration checks the plugin's own document, and gives the set its limits.
func (c Checker) Configuration(t *source.Text) {
	root := t.Root()
	if t.Changed {
		c.Fail(root, source.ChangedByScript)
		return
	}
	decoded, err := DecodeConfiguration(t.Data)
	hasTemplatedType := func(l v1alpha1.Limit) bool { return source.HasPlaceholder(string(l.Type)) }
	if err != nil || slices.ContainsFunc(decoded.Limits, hasTemplatedType) {
		if mark := source.Placeholder(cmp.Or(yamlnode.Get(root, "limits"), root)); mark != nil {
			c.Fail(mark, source.Unrendered)
			return
		}
	}
	if err == nil {
		c.validate(root, decoded.Limits, nil)
	} else {
		if asJSON := c.explainHeader(t, pluginFormat, err); asJSON != nil {
			c.explainLimits(root, asJSON)
		}
		c.failIfUnexplained(t, pluginFormat, err)
	}
	// A path: may lead to quite another file, whose keys must not be printed.
	if err == nil || IsConfiguration(root) || yamlnode.Contains(root, hasRate) {
		c.ignoredSettings(root)
	}
	c.extraDocuments(t)
}

// LimitList checks limits that have no header, since an installer will give them one.
func (c Checker) LimitList(limits *yaml.Node) {
	c.Configuration(source.TextOf(c.File, addHeader(limits, yamlnode.NewScalar(limits, "limits"), limits)))
}

// AddMissingHeader makes a Configuration of a mapping that has limits and no header. Any other node stays as it is.
func AddMissingHeader(n *yaml.Node) *yaml.Node {
	if yamlnode.FindAnyCase(n, "limits").Key == nil || yamlnode.FindAnyCase(n, headerKeys...).Key != nil {
		return n
	}
	return addHeader(n, n.Content...)
}

// addHeader makes a Configuration of keys and values.
func addHeader(at *yaml.Node, content ...*yaml.Node) *yaml.Node {
	header := []*yaml.Node{
		yamlnode.NewScalar(at, "apiVersion"), yamlnode.NewScalar(at, pluginFormat.apiVersion),
		yamlnode.NewScalar(at, "kind"), yamlnode.NewScalar(at, pluginFormat.kind),
	}
	return yamlnode.New(at, yaml.MappingNode, "", append(header, content...)...)
}

// A limitField is one key of one limit.
type limitField struct {
	limit int
	key   string
}

// explainLimits puts each value to the decoder alone, since it names only the
// first that has the wrong type, and then validates all the others.
func (c Checker) explainLimits(root *yaml.Node, asJSON []byte) {
	unmarshal := strictjson.UnmarshalCaseSensitivePreserveInts
	var all v1alpha1.Configuration
	var raw struct {
		Limits []json.RawMessage `json:"limits"`
	}
	list, whole := cmp.Or(yamlnode.Get(root, "limits"), root), unmarshal(asJSON, &all)
	if unmarshal(asJSON, &raw) != nil {
		c.Fail(list, source.Problem{
			Rule:    RuleWrongType,
			Message: "limits is " + Describe(list) + ", not a list" + c.StopsServer(),
			Server:  safeMessage(whole),
			Fix:     "start each limit with a dash:\n" + exampleLimits,
		})
		return
	}
	nodes, mistyped := yamlnode.Items(list), map[limitField]bool{}
	for i, limit := range raw.Limits {
		var values map[string]json.RawMessage
		if unmarshal(limit, &values) != nil {
			err := unmarshal(fmt.Appendf(nil, `{"limits":[%s]}`, limit), new(v1alpha1.Configuration))
			c.Fail(nth(nodes, i, list), source.Problem{
				Rule:    RuleWrongType,
				Message: "a limit is " + Describe(nth(nodes, i, list)) + c.StopsServer(),
				Server:  safeMessage(err),
				Fix:     "give each limit its keys, with a space after each colon:\n" + exampleLimits,
			})
			for _, key := range LimitKeys {
				mistyped[limitField{i, key}] = true
			}
		}
		for _, key := range LimitKeys {
			if values[key] == nil {
				continue
			}
			alone := fmt.Appendf(nil, `{"limits":[{%q:%s}]}`, key, values[key])
			if err := unmarshal(alone, new(v1alpha1.Configuration)); err != nil {
				mistyped[limitField{i, key}] = true
				at := cmp.Or(yamlnode.Get(nth(nodes, i, list), key), list)
				c.Fail(at, c.wrongValue(key, at, safeMessage(err)))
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

func (c Checker) wrongValue(key string, value *yaml.Node, server string) source.Problem {
	what, fix := Describe(value), "write a whole number, with no quotes, unit or separator"
	number, err := strconv.ParseFloat(value.Value, 64)
	switch quoted := value.ShortTag() == "!!str"; {
	case key == "type":
		fix = "write one of " + strings.Join(eventlimit.TypeNames(), ", ")
	case err != nil && quoted:
	case quoted:
		what, fix = "a quoted number", "remove the quotes"
	case math.Abs(number) > math.MaxInt32:
		what, fix = "too large for 32 bits", fmt.Sprintf("use at most %d", math.MaxInt32)
	case number != math.Trunc(number):
		what, fix = "a fraction", "use a whole number; the slowest rate is 1 a second"
	case err == nil:
		what = "not a plain integer"
		fix = fmt.Sprintf("write %.0f; JSON files allow no decimal point or exponent here", number)
	}
	return source.Problem{
		Rule:    RuleWrongType,
		Message: key + " is " + what + c.StopsServer(),
		Server:  server,
		Fix:     fix,
	}
}

// NoLimitsError is what the server says when the plugin is on and has no limits.
var NoLimitsError = emptyLimitsError(nil)

func emptyLimitsError(limits []v1alpha1.Limit) string {
	return field.Invalid(field.NewPath("limits"), limits, "must not be empty").Error()
}

// validate applies the plugin's validation to all but the values that did not decode.
func (c Checker) validate(root *yaml.Node, limits []v1alpha1.Limit, mistyped map[limitField]bool) {
	list := yamlnode.Find(root, "limits")
	if len(limits) == 0 {
		c.Fail(cmp.Or(list.Key, root), source.Problem{
			Rule:    RuleLimitsEmpty,
			Message: "there are no limits" + c.StopsServer(),
			Server:  emptyLimitsError(limits),
			Fix:     "list at least one, or switch the plugin off:\n" + exampleLimits,
		})
		return
	}
	nodes, policy := yamlnode.Items(list.Value), make(eventlimit.Policy, len(limits))
	for i, l := range limits {
		policy[i] = eventlimit.Limit(l)
		node, path := nth(nodes, i, root), field.NewPath("limits").Index(i)
		refuse := func(rule, key, value string, server *field.Error, fix string) {
			at := yamlnode.Get(node, key)
			if yamlnode.IsNull(at) {
				at, value = cmp.Or(yamlnode.Find(node, key).Key, node), "missing"
			}
			if !mistyped[limitField{i, key}] {
				c.Fail(at, source.Problem{
					Rule:    rule,
					Message: key + " is " + value + c.serverRefuses(),
					Server:  server.Error(),
					Fix:     fix,
				})
			}
		}
		if !slices.Contains(eventlimit.Types, l.Type) {
			name, fix := string(l.Type), "use one of "+strings.Join(eventlimit.TypeNames(), ", ")
			if name != "" {
				name = source.IfHarmless(name, harmlessType)
			}
			if nearest, likely := diag.Nearest(name, eventlimit.TypeNames()); likely {
				fix = "write " + nearest + "; types are case-sensitive"
			}
			refuse(RuleTypeUnknown, "type", strconv.Quote(name),
				field.NotSupported(path.Child("type"), name, eventlimit.TypeNames()), fix)
		}
		if l.Burst <= 0 {
			refuse(RuleBurstPositive, "burst", fmt.Sprint(l.Burst),
				field.Invalid(path.Child("burst"), l.Burst, "must be positive"),
				"set burst to 1 or more; it is how many events may arrive at once")
		}
		if l.QPS <= 0 {
			refuse(RuleQPSPositive, "qps", fmt.Sprint(l.QPS),
				field.Invalid(path.Child("qps"), l.QPS, "must be positive"),
				"set qps to 1 or more; it is how many events a second may keep arriving")
		}
		if l.CacheSize < 0 && l.Type != eventlimit.Server {
			refuse(RuleCacheNegative, "cacheSize", fmt.Sprint(l.CacheSize),
				field.Invalid(path.Child("cacheSize"), l.CacheSize, "must not be negative"),
				fmt.Sprintf("set it to the number of keys to remember, or remove it to get %d",
					eventlimit.DefaultCacheSize))
		}
	}
	c.Set.Policy = policy
}
