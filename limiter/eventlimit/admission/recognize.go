package admission

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/lazyregexp"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/eventlimit"
)

// The functions here tell what a node is meant as, however wrong it is.

// IsAdmission reports whether a node is meant as an AdmissionConfiguration, however wrong its header.
func IsAdmission(n *yaml.Node) bool {
	plugins := yamlnode.FindAnyCase(n, "plugins").Value
	return strings.HasPrefix(strings.ToLower(yamlnode.Text(yamlnode.FindAnyCase(n, "kind").Value)), "admissionconfig") ||
		plugins != nil && strings.HasPrefix(yamlnode.Text(yamlnode.FindAnyCase(n, "apiVersion").Value), "apiserver.")
}

// IsAdmissionFile also knows one with no header at all, which only a whole file can be taken for.
func IsAdmissionFile(root *yaml.Node) bool {
	return IsAdmission(root) || slices.ContainsFunc(yamlnode.Items(yamlnode.Get(root, "plugins")), ResemblesPluginEntry)
}

// IsConfiguration reports whether a mapping's header is meant as the plugin's.
func IsConfiguration(n *yaml.Node) bool {
	return strings.HasPrefix(strings.ToLower(yamlnode.Text(yamlnode.FindAnyCase(n, "apiVersion").Value)), "eventratelimit") ||
		yamlnode.OneOf(yamlnode.Text(yamlnode.FindAnyCase(n, "kind").Value), pluginFormat.kind) && yamlnode.FindAnyCase(n, "limits").Key != nil
}

// IsConfigurationFile also takes a file that holds limits and nothing else, but has lost its header.
func IsConfigurationFile(root *yaml.Node) bool {
	limits := yamlnode.FindAnyCase(root, "limits").Value
	foreign := func(p yamlnode.Entry) bool {
		return !yamlnode.OneOf(p.Key.Value, configurationKeys...) && !yamlnode.OneOf(p.Key.Value, LimitKeys...) && !holdsAnchor(p.Value)
	}
	return IsConfiguration(root) || slices.ContainsFunc(append(yamlnode.Items(limits), limits), isLimit) && !slices.ContainsFunc(yamlnode.Entries(root), foreign)
}

func hasRate(n *yaml.Node) bool { return yamlnode.FindAnyCase(n, "qps", "burst").Key != nil }

func isLimit(n *yaml.Node) bool {
	return hasRate(n) && yamlnode.OneOf(yamlnode.Text(yamlnode.FindAnyCase(n, "type").Value), eventlimit.TypeNames()...)
}

var limitsKey = lazyregexp.New(`(?i)event.?rate.?limit`)

// IsLimitList reports whether a list is one of limits, by its items or by its key.
func IsLimitList(n *yaml.Node, under string) bool {
	return slices.ContainsFunc(yamlnode.Items(n), func(item *yaml.Node) bool { return isLimit(item) || hasRate(item) && limitsKey().MatchString(under) })
}

// IsPluginEntry reports whether a node is the plugin's entry in a list of plugins.
func IsPluginEntry(entry *yaml.Node) bool { return yamlnode.TextAt(entry, "name") == PluginName }

// ResemblesPluginEntry also takes a misspelt name.
func ResemblesPluginEntry(entry *yaml.Node) bool {
	name := yamlnode.Text(yamlnode.FindAnyCase(entry, "name").Value)
	if len(name) > 2*len(PluginName) {
		return false
	}
	_, likely := diag.Nearest(name, []string{PluginName})
	return likely
}

// IsForPlugin reports whether a node is meant for the plugin: its entry, its Configuration or one of its limits.
func IsForPlugin(n *yaml.Node) bool {
	return ResemblesPluginEntry(n) || IsConfiguration(n) || isLimit(n)
}
