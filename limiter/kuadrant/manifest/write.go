package manifest

import (
	"bytes"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/kuadrant/counter"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// Write returns the policies as documents to apply, with new rates by limit, and without what a server sets.
func Write(set *policy.Set, rates [][]counter.Rate) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for _, p := range set.Policies {
		if err := encoder.Encode(rewrite(set, p, rates)); err != nil {
			return nil, err
		}
	}
	err := encoder.Close()
	return out.Bytes(), err
}

func rewrite(set *policy.Set, source *policy.Policy, rates [][]counter.Rate) *yaml.Node {
	document := yamlnode.MappingOf(expand(source.Document))
	keep(document, func(key string) bool { return key != "status" })

	kept := []string{"name", "namespace", "labels", "annotations"}
	// Age decides between policies on one target, so without it they would read back differently. A server ignores it.
	if set.SharesTarget(source) {
		kept = append(kept, "creationTimestamp")
	}
	metadata := document.Child("metadata")
	keep(metadata.Child("annotations"),
		func(key string) bool { return key != "kubectl.kubernetes.io/last-applied-configuration" })
	keep(metadata, func(key string) bool {
		return slices.Contains(kept, key) && (metadata.Text(key) != "" || len(metadata.Child(key).Entries) > 0)
	})

	for i, written := range limitMappings(document.Child("spec"), source) {
		l := source.Limits[i]
		for which, r := range l.Rates {
			if now := rates[l.Index][which].Limit; now != r.Limit {
				*numberOf(written, r) = yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatInt(now, 10)}
			}
		}
	}
	return document.Node
}

// limitMappings returns the mapping that holds the rates of each of a policy's limits.
func limitMappings(spec yamlnode.Mapping, source *policy.Policy) []yamlnode.Mapping {
	var all []yamlnode.Mapping
	if source.Plans != nil {
		for _, plan := range yamlnode.Items(spec.Get("plans").Value) {
			all = append(all, yamlnode.MappingOf(plan).Child("limits"))
		}
		return all
	}
	block := spec
	for _, name := range []string{"defaults", "overrides"} {
		if spec.Get(name).IsSet() {
			block = spec.Child(name)
		}
	}
	for _, f := range block.Child("limits").Entries {
		if f.IsSet() {
			all = append(all, yamlnode.MappingOf(f.Value))
		}
	}
	return all
}

// numberOf returns the node that holds a rate's limit.
func numberOf(limit yamlnode.Mapping, r policy.ListedRate) *yaml.Node {
	if r.Field != "" {
		return limit.Get(r.Field).Value
	}
	return yamlnode.Get(yamlnode.Items(yamlnode.Get(limit.Node, "rates|custom"))[r.Entry], "limit")
}

// expand copies a node with its aliases written out, so that one number can change alone.
// Comments are left behind, since they may speak of the old numbers.
func expand(node *yaml.Node) *yaml.Node {
	node = yamlnode.Unalias(node)
	copied := &yaml.Node{Kind: node.Kind, Tag: node.Tag, Value: node.Value, Style: node.Style &^ yaml.FlowStyle}
	for _, element := range yamlnode.Items(node) {
		copied.Content = append(copied.Content, expand(element))
	}
	for _, f := range yamlnode.MappingOf(node).Entries {
		copied.Content = append(copied.Content, expand(f.Key), expand(f.Value))
	}
	return copied
}

func keep(o yamlnode.Mapping, wanted func(key string) bool) {
	if len(o.Entries) == 0 {
		return
	}
	o.Node.Content = nil
	for _, f := range o.Entries {
		if wanted(f.Key.Value) {
			o.Node.Content = append(o.Node.Content, f.Key, f.Value)
		}
	}
}
