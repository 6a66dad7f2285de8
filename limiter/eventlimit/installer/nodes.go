package installer

import (
	"iter"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/limiter/eventlimit"
)

const pluginName = "EventRateLimit"

func entryNode(limits eventlimit.Policy) *yaml.Node {
	return mappingOf(word("name"), word(pluginName), word("configuration"), configurationNode(limits))
}

func configurationNode(limits eventlimit.Policy) *yaml.Node {
	list := sequenceOf()
	for _, l := range limits {
		list.Content = append(list.Content, limitNode(l))
	}
	return mappingOf(
		word("apiVersion"), word("eventratelimit.admission.k8s.io/v1alpha1"),
		word("kind"), word("Configuration"),
		word("limits"), list)
}

func limitNode(l eventlimit.Limit) *yaml.Node {
	n := mappingOf(word("type"), word(string(l.Type)), word("qps"), number(l.QPS), word("burst"), number(l.Burst))
	if l.Buckets() > 0 {
		n.Content = append(n.Content, word("cacheSize"), number(l.Buckets()))
	}
	return n
}

func word(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func number(n int32) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!int", Value: strconv.Itoa(int(n))}
}

func mappingOf(keysAndValues ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: keysAndValues}
}

func sequenceOf(items ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.SequenceNode, Content: items}
}

func encode(n *yaml.Node) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(n); err != nil {
		return "", err
	}
	err := encoder.Close()
	return text.String(), err
}

// blockYAML writes a node that this package made.
func blockYAML(n *yaml.Node) string {
	text, _ := encode(n) // words, numbers and their collections always encode
	return text
}

// keyIndex returns the index in a mapping's Content of a key that is written in it, or -1.
// It follows no alias or merge key, since what those lead to is also used elsewhere.
func keyIndex(mapping *yaml.Node, key string) int {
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

// valueOf returns the value of a key that keyIndex finds, or nil.
func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	if i := keyIndex(mapping, key); i >= 0 {
		return mapping.Content[i+1]
	}
	return nil
}

// textOf returns the text of a key's value, or "".
func textOf(mapping *yaml.Node, key string) string {
	if value := valueOf(mapping, key); value != nil {
		return value.Value
	}
	return ""
}

// descendants yields a node and all that is written within it, in the file's order.
func descendants(n *yaml.Node) iter.Seq[*yaml.Node] {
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
