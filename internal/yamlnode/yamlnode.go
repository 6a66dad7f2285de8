// Package yamlnode reads parsed YAML for readers that keep positions, which
// decoding into Go values would lose.
package yamlnode

import (
	"slices"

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

// An Entry is a key and its value, with their aliases followed.
type Entry struct{ Key, Value *yaml.Node }

// A Mapping has its merge keys applied as YAML defines them: the first entry with a key wins.
type Mapping struct {
	Entries  []Entry      // its own, then those that << merges in
	Repeated []Entry      // its own whose key came earlier
	Merged   []*yaml.Node // what << names, mappings or not
}

// MappingOf returns an empty Mapping for a node that is none.
func MappingOf(node *yaml.Node) (m Mapping) {
	if node = Unalias(node); node == nil || node.Kind != yaml.MappingNode {
		return m
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		switch e := (Entry{Unalias(pair[0]), Unalias(pair[1])}); {
		case e.Key.ShortTag() == "!!merge" && e.Value.Kind == yaml.SequenceNode:
			m.Merged = append(m.Merged, e.Value.Content...)
		case e.Key.ShortTag() == "!!merge":
			m.Merged = append(m.Merged, e.Value)
		case seen[e.Key.Value]:
			m.Repeated = append(m.Repeated, e)
		default:
			seen[e.Key.Value], m.Entries = true, append(m.Entries, e)
		}
	}
	for _, source := range m.Merged {
		for _, e := range MappingOf(source).Entries {
			if !seen[e.Key.Value] {
				seen[e.Key.Value], m.Entries = true, append(m.Entries, e)
			}
		}
	}
	return m
}
