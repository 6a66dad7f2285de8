package kuadrant

import (
	"bytes"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
)

// YAML returns the policies as documents to apply, without what a server sets.
func (p *Policies) YAML() ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for _, policy := range p.Policies {
		if err := encoder.Encode(p.document(policy)); err != nil {
			return nil, err
		}
	}
	err := encoder.Close()
	return out.Bytes(), err
}

func (p *Policies) document(source *Policy) *yaml.Node {
	document := objectOf(expand(source.Document))
	keep(document, func(key string) bool { return key != "status" })

	kept := []string{"name", "namespace", "labels", "annotations"}
	// Age decides between policies on one target, so without it they would read back differently. A server ignores it.
	if len(slices.DeleteFunc(slices.Clone(p.attached[source.Target]), func(rival *Policy) bool { return rival.Kind != source.Kind })) > 1 {
		kept = append(kept, "creationTimestamp")
	}
	metadata := document.child("metadata")
	keep(metadata.child("annotations"), func(key string) bool { return key != "kubectl.kubernetes.io/last-applied-configuration" })
	keep(metadata, func(key string) bool {
		return slices.Contains(kept, key) && (metadata.scalar(key) != "" || len(metadata.child(key).fields) > 0)
	})

	block := document.child("spec")
	for _, name := range []string{"defaults", "overrides"} {
		if block.get(name).isSet() {
			block = block.child(name)
		}
	}
	for i, f := range slices.DeleteFunc(block.child("limits").fields, func(f field) bool { return !f.isSet() }) {
		l, entries := source.Limits[i], elements(objectOf(f.value).get("rates").value)
		for which, r := range l.Rates {
			if now := p.rates[l.Index][which].Limit; now != r.Limit {
				*objectOf(entries[r.Entry]).get("limit").value = yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatInt(now, 10)}
			}
		}
	}
	return document.node
}

// expand copies a node with its aliases written out, so that one number can change alone.
// Comments are left behind, since they may speak of the old numbers.
func expand(node *yaml.Node) *yaml.Node {
	node = yamlnode.Unalias(node)
	copied := &yaml.Node{Kind: node.Kind, Tag: node.Tag, Value: node.Value, Style: node.Style &^ yaml.FlowStyle}
	for _, element := range elements(node) {
		copied.Content = append(copied.Content, expand(element))
	}
	for _, f := range objectOf(node).fields {
		copied.Content = append(copied.Content, expand(f.key), expand(f.value))
	}
	return copied
}

func keep(o object, wanted func(key string) bool) {
	if len(o.fields) == 0 {
		return
	}
	o.node.Content = nil
	for _, f := range o.fields {
		if wanted(f.key.Value) {
			o.node.Content = append(o.node.Content, f.key, f.value)
		}
	}
}
