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
	return strings.HasPrefix(strings.ToLower(textInAnyCase(n, "kind")), "admissionconfig") ||
		plugins != nil && strings.HasPrefix(textInAnyCase(n, "apiVersion"), "apiserver.")
}

// IsAdmissionFile also knows one with no header at all, which only a whole file can be taken for.
func IsAdmissionFile(root *yaml.Node) bool {
	return IsAdmission(root) || slices.ContainsFunc(yamlnode.Items(yamlnode.Get(root, "plugins")), ResemblesPluginEntry)
}

// IsConfiguration reports whether a mapping's header is meant as the plugin's.
func IsConfiguration(n *yaml.Node) bool {
	return strings.HasPrefix(strings.ToLower(textInAnyCase(n, "apiVersion")), "eventratelimit") ||
		yamlnode.OneOf(textInAnyCase(n, "kind"), pluginFormat.kind) &&
			yamlnode.FindAnyCase(n, "limits").Key != nil
}

// IsConfigurationFile also takes a file that holds limits and nothing else, but has lost its header.
func IsConfigurationFile(root *yaml.Node) bool {
	if IsConfiguration(root) {
		return true
	}
	limits := yamlnode.FindAnyCase(root, "limits").Value
	hasLimit := isLimit(limits) || slices.ContainsFunc(yamlnode.Items(limits), isLimit)
	return hasLimit && !slices.ContainsFunc(yamlnode.Entries(root), func(e yamlnode.Entry) bool {
		known := yamlnode.OneOf(e.Key.Value, slices.Concat(configurationKeys, LimitKeys)...)
		return !known && !holdsAnchor(e.Value)
	})
}

func hasRate(n *yaml.Node) bool { return yamlnode.FindAnyCase(n, "qps", "burst").Key != nil }

func isLimit(n *yaml.Node) bool {
	return hasRate(n) && yamlnode.OneOf(textInAnyCase(n, "type"), eventlimit.TypeNames()...)
}

var limitsKey = lazyregexp.New(`(?i)event.?rate.?limit`)

// IsLimitList reports whether a list is one of limits, by its items or by its key.
func IsLimitList(n *yaml.Node, under string) bool {
	return slices.ContainsFunc(yamlnode.Items(n), func(item *yaml.Node) bool {
		return isLimit(item) || hasRate(item) && limitsKey().MatchString(under)
	})
}

// IsPluginEntry reports whether a node is the plugin's entry in a list of plugins.
func IsPluginEntry(entry *yaml.Node) bool { return yamlnode.TextAt(entry, "name") == PluginName }

// ResemblesPluginEntry also takes a misspelt name.
func ResemblesPluginEntry(entry *yaml.Node) bool {
	name := textInAnyCase(entry, "name")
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

// textInAnyCase returns the scalar under a key that may be written in any letter case.
func textInAnyCase(mapping *yaml.Node, key string) string {
	return yamlnode.Text(yamlnode.FindAnyCase(mapping, key).Value)
}
