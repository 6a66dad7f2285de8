package config

import (
	"cmp"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
)

// isPlugin reports whether a node is the plugin's entry in a list of plugins.
func isPlugin(entry *yaml.Node) bool { return scalar(get(entry, "name")) == pluginName }

// meansPlugin also takes a misspelt name.
func meansPlugin(entry *yaml.Node) bool {
	name := scalar(findAnyCase(entry, "name").value)
	if len(name) > 2*len(pluginName) {
		return false
	}
	_, likely := diag.Nearest(name, []string{pluginName})
	return likely
}

// meansLimits reports whether a node is meant for the plugin: its entry, its Configuration or one of its limits.
func meansLimits(n *yaml.Node) bool { return meansPlugin(n) || isConfiguration(n) || isLimit(n) }

// firstEntry returns the entry that counts, if there is one, and warns of the others.
func (c checker) firstEntry(list *yaml.Node) *yaml.Node {
	entries := items(list)
	counts := slices.IndexFunc(entries, isPlugin)
	if counts < 0 {
		return nil
	}
	for i, entry := range entries {
		if i != counts && meansPlugin(entry) {
			c.warn(entry, fault{rule: rulePluginTwice,
				message: fmt.Sprintf("this entry is ignored: only the first one named %s counts, on line %d", pluginName, entries[counts].Line),
				fix:     "move its limits into that entry's list, and remove it"})
		}
	}
	return entries[counts]
}

func (c checker) pluginAbsent(at, list *yaml.Node) {
	f := fault{rulePluginAbsent, "there is no entry named " + pluginName + ", so an API server with the plugin on will not start",
		noLimitsWords(nil), "add an entry with name: " + pluginName + " and its configuration; ratelab plan --emit writes one"}
	if i := slices.IndexFunc(items(list), meansPlugin); i >= 0 {
		at, f.fix = findAnyCase(items(list)[i], "name").value, "write name: "+pluginName+", in exactly this case"
	}
	c.fail(at, f)
}

// entry checks the limits that the plugin's entry holds, or else those in the file that it names.
func (s *search) entry(c checker, from *text, entry *yaml.Node, inline *text, target string) {
	at := cmp.Or(get(entry, "path"), entry)
	switch {
	case inline != nil:
		if target != "" {
			s.claim(from, at, source{path: whole(from, target)})
			c.warn(at, fault{rule: rulePathIgnored, message: "this file is never opened, because the entry also has a configuration, which wins",
				fix: "keep either path or configuration"})
		}
		c.configuration(inline)
	case target != "":
		s.follow(c, from, at, target)
	default:
		c.fail(entry, fault{ruleLimitsEmpty, "the " + pluginName + " entry has no configuration and no path" + c.stops(),
			noLimitsWords(nil), "put the limits under the entry's configuration:, or name their file with path:"})
	}
}
