package finder

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/admission"
	"github.com/ratelab/ratelab/limiter/source"
)

// Each function here reads one of the shapes that installers give to limits.

func asConfiguration(s site, n *yaml.Node) { s.Configuration(source.TextOf(s.File, n)) }

func asPath(s site, n *yaml.Node) { s.search.follow(s.Checker, s.text, n, yamlnode.Text(n)) }

func asListInString(s site, n *yaml.Node) {
	if !yamlnode.Is(n, yaml.ScalarNode) {
		s.LimitList(n)
		return
	}
	if list := parseString(s, n); list != nil {
		s.LimitList(list)
	}
}

// parseString returns the YAML that a string holds, or nil once it has reported why there is none.
func parseString(s site, n *yaml.Node) *yaml.Node {
	switch t := s.text.Inside(n, ""); {
	case strings.HasPrefix(n.Value, "${"):
		s.Fail(n, source.Unrendered)
	case !s.search.Parse(s.Checker.Checker, t):
	case t.SyntaxError != nil:
		s.FailSyntax(t, t.SyntaxError, "")
	default:
		return t.Root()
	}
	return nil
}

// asPluginList reads a list of plugins that have their Configuration under a key.
func asPluginList(key string) func(site, *yaml.Node) {
	return func(s site, list *yaml.Node) {
		entry := s.FirstEntry(list)
		switch n := yamlnode.Get(entry, key); {
		case entry == nil:
			s.PluginAbsent(list, list)
		case yamlnode.IsNull(n):
			s.Fail(entry, source.Problem{
				Rule:    admission.RuleLimitsEmpty,
				Message: "the " + admission.PluginName + " entry has no " + key + s.StopsServer(),
				Server:  admission.NoLimitsError,
				Fix:     "put the plugin's Configuration under the key " + key,
			})
		default:
			asConfiguration(s, n)
		}
	}
}

// asEntry reads a plugin's entry as an AdmissionConfiguration has it.
func asEntry(s site, n *yaml.Node) {
	entry := admission.Entry{Node: n, Path: yamlnode.TextAt(n, "path")}
	if inline := yamlnode.Get(n, "configuration|config"); !yamlnode.IsNull(inline) {
		entry.Inline = source.TextOf(s.File, inline)
	}
	s.search.checkEntry(s.Checker, s.text, entry)
}

// asKubesprayMap reads limits under names of the user's choosing. A template
// prints their values, so quotes make no difference.
func asKubesprayMap(s site, n *yaml.Node) {
	if !yamlnode.Is(n, yaml.MappingNode) {
		s.Fail(n, source.Problem{
			Rule:    admission.RuleWrongType,
			Message: kubesprayLimits + " is " + admission.Describe(n) + ", but kubespray needs a mapping",
			Fix: "give each limit a name in place of its dash:\nlimit_1:\n  type: Namespace\n  qps: 50\n" +
				"  burst: 100",
		})
		return
	}
	spellings := []string{"type", "qps", "burst", "cache_size"}
	list := yamlnode.New(n, yaml.SequenceNode, "")
	for _, named := range s.UniqueEntries(n) {
		s.IgnoredKeys(named.Value, spellings)
		limit := yamlnode.New(named.Key, yaml.MappingNode, "")
		for i, spelling := range spellings {
			if p := yamlnode.Find(named.Value, spelling); p.Key != nil {
				value := *p.Value
				value.Style, value.Tag = 0, ""
				limit.Content = append(limit.Content, yamlnode.NewScalar(p.Key, admission.LimitKeys[i]), &value)
			}
		}
		list.Content = append(list.Content, limit)
	}
	s.LimitList(list)
}

// asMapByType reads Kubermatic's limits, whose fields all have defaults.
func asMapByType(s site, n *yaml.Node) {
	var spellings []string
	for _, name := range eventlimit.TypeNames() {
		spellings = append(spellings, strings.ToLower(name[:1])+name[1:])
	}
	s.IgnoredKeys(n, spellings)
	list := yamlnode.New(n, yaml.SequenceNode, "")
	for _, typed := range s.UniqueEntries(n) {
		i := slices.Index(spellings, typed.Key.Value)
		if i < 0 || yamlnode.IsNull(typed.Value) {
			continue
		}
		s.IgnoredKeys(typed.Value, admission.NumberKeys)
		limit := yamlnode.New(typed.Key, yaml.MappingNode, "",
			yamlnode.NewScalar(typed.Key, "type"), yamlnode.NewScalar(typed.Key, string(eventlimit.Types[i])))
		for j, preset := range []string{"50", "100", "0"} {
			p := yamlnode.Find(typed.Value, admission.NumberKeys[j])
			// The default cacheSize is filled in on a stored object's server limit too.
			if yamlnode.IsNull(p.Value) || admission.NumberKeys[j] == "cacheSize" && p.Value.Value == "4096" {
				p.Key = yamlnode.NewScalar(typed.Key, admission.NumberKeys[j])
				p.Value = yamlnode.NewScalar(typed.Key, preset)
			}
			limit.Content = append(limit.Content, p.Key, p.Value)
		}
		list.Content = append(list.Content, limit)
	}
	s.LimitList(list)
}
