package yamlnode

import (
	"iter"

	"go.yaml.in/yaml/v3"
)

// The functions here follow no alias or merge key, which suits code that edits a file:
// what those lead to is also used elsewhere.

// WrittenIndex returns the index in a mapping's Content of a key that is written in it, or -1.
func WrittenIndex(mapping *yaml.Node, key string) int {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return -1
	}
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// WrittenValue returns the value of a key that WrittenIndex finds, or nil.
func WrittenValue(mapping *yaml.Node, key string) *yaml.Node {
	if i := WrittenIndex(mapping, key); i >= 0 {
		return mapping.Content[i+1]
	}
	return nil
}

// WrittenNodes yields a node and all that is written within it, in the file's order.
func WrittenNodes(n *yaml.Node) iter.Seq[*yaml.Node] {
	return func(yield func(*yaml.Node) bool) { visit(n, yield) }
}

func visit(n *yaml.Node, yield func(*yaml.Node) bool) bool {
	if !yield(n) {
		return false
	}
	for _, child := range n.Content {
		if !visit(child, yield) {
			return false
		}
	}
	return true
}
