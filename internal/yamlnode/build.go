package yamlnode

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// New returns a node that has the position of another, so that a diagnostic about it points there.
func New(at *yaml.Node, kind yaml.Kind, value string, content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: kind, Value: value, Content: content, Line: at.Line, Column: at.Column}
}

// NewScalar is New for a scalar.
func NewScalar(at *yaml.Node, value string) *yaml.Node { return New(at, yaml.ScalarNode, value) }

// Marshal writes a part of a document as a document of its own, with the anchors that it refers to.
// Scalars keep their spelling, so that Kubernetes' decoders read the result as they would have read the part.
func Marshal(part *yaml.Node) ([]byte, error) {
	return yaml.Marshal(standalone(part, map[*yaml.Node]string{}))
}

func standalone(node *yaml.Node, anchors map[*yaml.Node]string) *yaml.Node {
	node = Unalias(node)
	if name, copied := anchors[node]; copied {
		return New(node, yaml.AliasNode, name)
	}
	copied := New(node, node.Kind, node.Value)
	copied.Style = node.Style &^ yaml.FlowStyle // Kubernetes takes a leading { to mean JSON
	if node.Style&yaml.TaggedStyle != 0 {
		copied.Tag = node.Tag
	}
	if node.Anchor != "" {
		copied.Anchor = fmt.Sprint("anchor", len(anchors))
		anchors[node] = copied.Anchor
	}
	for _, child := range node.Content {
		copied.Content = append(copied.Content, standalone(child, anchors))
	}
	return copied
}
