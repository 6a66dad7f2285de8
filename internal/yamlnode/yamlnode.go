// Package yamlnode reads YAML with the line and column of every value, which decoding into Go values would lose.
//
// A nil node is an absent one: every function that reads a node takes nil, and gives nothing for it.
// Aliases are followed, so check a document with CheckExpansion before reading it. Parse does that.
package yamlnode

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Unalias returns what an alias stands for, and any other node as it is.
func Unalias(node *yaml.Node) *yaml.Node {
	if node != nil && node.Alias != nil {
		return node.Alias
	}
	return node
}

// IsNull reports whether a node is null or absent.
func IsNull(node *yaml.Node) bool {
	return node == nil || node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

// Is reports whether a node is present and of the given kind.
func Is(node *yaml.Node, kind yaml.Kind) bool { return node != nil && node.Kind == kind }

// IsEmptyMapping reports whether a node is {}.
func IsEmptyMapping(node *yaml.Node) bool {
	return Is(node, yaml.MappingNode) && len(node.Content) == 0
}

// Text returns a scalar as it is written, whatever its type. It returns "" for null and for any other node.
func Text(node *yaml.Node) string {
	if !Is(node, yaml.ScalarNode) || IsNull(node) {
		return ""
	}
	return node.Value
}

// IsTrue reports whether a node is true in YAML 1.1, which Kubernetes and its installers follow.
func IsTrue(node *yaml.Node) bool { return OneOf(Text(node), "true", "yes", "on", "y") }

// IsFalse is the counterpart of IsTrue. An absent node is neither.
func IsFalse(node *yaml.Node) bool { return OneOf(Text(node), "false", "no", "off", "n") }

// OneOf reports whether a key or a value is one of the choices, in any letter case.
func OneOf(text string, choices ...string) bool {
	return slices.ContainsFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) })
}

// Items returns the items of a list, and nothing for any other node.
func Items(node *yaml.Node) []*yaml.Node {
	if !Is(node, yaml.SequenceNode) {
		return nil
	}
	items := make([]*yaml.Node, len(node.Content))
	for i, item := range node.Content {
		items[i] = Unalias(item)
	}
	return items
}

// First returns the first node that passes a test, among a node and all the keys and values within it.
func First(node *yaml.Node, test func(*yaml.Node) bool) *yaml.Node {
	node = Unalias(node)
	if node == nil || test(node) {
		return node
	}
	for _, child := range node.Content {
		if found := First(child, test); found != nil {
			return found
		}
	}
	return nil
}

// Contains reports whether First finds a node.
func Contains(node *yaml.Node, test func(*yaml.Node) bool) bool { return First(node, test) != nil }
