package installer

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/limiter/eventlimit/admission"
)

func entryNode(limits eventlimit.Policy) *yaml.Node {
	return mappingOf(word("name"), word(admission.PluginName), word("configuration"), configurationNode(limits))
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
