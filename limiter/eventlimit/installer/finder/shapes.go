package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/eventlimit"
)

// Each function here reads one of the shapes that installers give to limits.

func asConfiguration(s site, n *yaml.Node) { s.configuration(partOf(s.file, n)) }

func asPath(s site, n *yaml.Node) { s.search.follow(s.checker, s.text, n, scalar(n)) }

func asListInString(s site, n *yaml.Node) {
	if !is(n, yaml.ScalarNode) {
		s.list(n)
		return
	}
	if list := parseString(s, n); list != nil {
		s.list(list)
	}
}

// parseString returns the YAML that a string holds, or nil once it has reported why there is none.
func parseString(s site, n *yaml.Node) *yaml.Node {
	switch t := s.text.inside(n, ""); {
	case strings.HasPrefix(n.Value, "${"):
		s.fail(n, unrendered)
	case !s.search.parsed(s.checker, t):
	case t.broken != nil:
		s.syntax(t, t.broken, "")
	default:
		return t.root()
	}
	return nil
}

// asPluginList reads a list of plugins that have their Configuration under a key.
func asPluginList(key string) func(site, *yaml.Node) {
	return func(s site, list *yaml.Node) {
		entry := s.firstEntry(list)
		switch n := get(entry, key); {
		case entry == nil:
			s.pluginAbsent(list, list)
		case yamlnode.IsNull(n):
			s.fail(entry, fault{ruleLimitsEmpty, "the " + pluginName + " entry has no " + key + s.stops(),
				noLimitsWords(nil), "put the plugin's Configuration under the key " + key})
		default:
			asConfiguration(s, n)
		}
	}
}

// asEntry reads a plugin's entry as an AdmissionConfiguration has it.
func asEntry(s site, entry *yaml.Node) {
	var inline *text
	if n := get(entry, "configuration|config"); !yamlnode.IsNull(n) {
		inline = partOf(s.file, n)
	}
	s.search.entry(s.checker, s.text, entry, inline, scalar(get(entry, "path")))
}

// asKubesprayMap reads limits under names of the user's choosing. A template
// prints their values, so quotes make no difference.
func asKubesprayMap(s site, n *yaml.Node) {
	if !is(n, yaml.MappingNode) {
		s.fail(n, fault{rule: ruleWrongType, message: kubesprayLimits + " is " + describe(n) + ", but kubespray needs a mapping",
			fix: "give each limit a name in place of its dash:\nlimit_1:\n  type: Namespace\n  qps: 50\n  burst: 100"})
		return
	}
	spellings := []string{"type", "qps", "burst", "cache_size"}
	list := made(n, yaml.SequenceNode, "")
	for _, named := range s.winners(n) {
		s.ignoredKeys(named.value, spellings)
		limit := made(named.key, yaml.MappingNode, "")
		for i, spelling := range spellings {
			if p := find(named.value, spelling); p.key != nil {
				value := *p.value
				value.Style, value.Tag = 0, ""
				limit.Content = append(limit.Content, word(p.key, limitKeys[i]), &value)
			}
		}
		list.Content = append(list.Content, limit)
	}
	s.list(list)
}

// asMapByType reads Kubermatic's limits, whose fields all have defaults.
func asMapByType(s site, n *yaml.Node) {
	var spellings []string
	for _, name := range typeNames() {
		spellings = append(spellings, strings.ToLower(name[:1])+name[1:])
	}
	s.ignoredKeys(n, spellings)
	list := made(n, yaml.SequenceNode, "")
	for _, typed := range s.winners(n) {
		i := slices.Index(spellings, typed.key.Value)
		if i < 0 || yamlnode.IsNull(typed.value) {
			continue
		}
		s.ignoredKeys(typed.value, numberKeys)
		limit := made(typed.key, yaml.MappingNode, "", word(typed.key, "type"), word(typed.key, string(eventlimit.Types[i])))
		for j, preset := range []string{"50", "100", "0"} {
			p := find(typed.value, numberKeys[j])
			// The default cacheSize is filled in on a stored object's server limit too.
			if yamlnode.IsNull(p.value) || numberKeys[j] == "cacheSize" && p.value.Value == "4096" {
				p = pair{key: word(typed.key, numberKeys[j]), value: word(typed.key, preset)}
			}
			limit.Content = append(limit.Content, p.key, p.value)
		}
		list.Content = append(list.Content, limit)
	}
	s.list(list)
}

// winners returns one entry for each key of a mapping, and warns of those that are lost.
func (c checker) winners(mapping *yaml.Node) (winners []pair) {
	c.overwrittenKeys(mapping)
	index := map[string]int{}
	for _, p := range pairs(mapping) {
		if i, repeated := index[p.key.Value]; repeated {
			winners[i] = p
		} else {
			index[p.key.Value] = len(winners)
			winners = append(winners, p)
		}
	}
	return winners
}
