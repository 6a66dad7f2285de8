package yamlnode

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// There are two rules for a key that a mapping has twice. MappingOf follows the YAML specification, which suits
// ratelab's own files. Entries, Find and Get follow Kubernetes' decoder, which suits the files that a cluster reads.

// An Entry is a key and its value, with their aliases followed. The zero Entry is an absent one.
type Entry struct {
	Key, Value *yaml.Node
	MergeKey   *yaml.Node // the << that brought it in, if one did
}

// IsSet reports whether the entry is present and not null.
func (e Entry) IsSet() bool { return !IsNull(e.Value) }

// A Mapping has its merge keys applied as YAML defines them: the first entry with a key wins.
type Mapping struct {
	Node     *yaml.Node
	Entries  []Entry      // its own, then those that << merges in
	Repeated []Entry      // its own whose key came earlier
	Merged   []*yaml.Node // what << names, mappings or not
}

// MappingOf returns a Mapping with no entries for a node that is no mapping.
func MappingOf(node *yaml.Node) Mapping {
	m := Mapping{Node: Unalias(node)}
	if !Is(m.Node, yaml.MappingNode) {
		return m
	}
	seen := map[string]bool{}
	var mergeKeys []*yaml.Node // one for each of m.Merged
	for pair := range slices.Chunk(m.Node.Content, 2) {
		e := Entry{Key: Unalias(pair[0]), Value: Unalias(pair[1])}
		switch {
		case e.Key.ShortTag() == "!!merge":
			for _, source := range mergeSources(e.Value) {
				m.Merged = append(m.Merged, source)
				mergeKeys = append(mergeKeys, e.Key)
			}
		case seen[e.Key.Value]:
			m.Repeated = append(m.Repeated, e)
		default:
			seen[e.Key.Value] = true
			m.Entries = append(m.Entries, e)
		}
	}
	for i, source := range m.Merged {
		for _, e := range MappingOf(source).Entries {
			if !seen[e.Key.Value] {
				seen[e.Key.Value] = true
				m.Entries = append(m.Entries, Entry{Key: e.Key, Value: e.Value, MergeKey: mergeKeys[i]})
			}
		}
	}
	return m
}

// mergeSources returns what the value of a << names: one node, or a list of them.
func mergeSources(value *yaml.Node) []*yaml.Node {
	if value.Kind == yaml.SequenceNode {
		return value.Content
	}
	return []*yaml.Node{value}
}

// Get returns the entry with a key.
func (m Mapping) Get(key string) Entry {
	if i := slices.IndexFunc(m.Entries, func(e Entry) bool { return e.Key.Value == key }); i >= 0 {
		return m.Entries[i]
	}
	return Entry{}
}

// Child returns the mapping under a key.
func (m Mapping) Child(key string) Mapping { return MappingOf(m.Get(key).Value) }

// Text returns the scalar under a key, or "".
func (m Mapping) Text(key string) string { return Text(m.Get(key).Value) }

// Unknown returns the entries whose keys are not among the valid ones. diag.Nearest suggests what was meant.
func (m Mapping) Unknown(valid ...string) []Entry {
	return slices.DeleteFunc(slices.Clone(m.Entries), func(e Entry) bool { return slices.Contains(valid, e.Key.Value) })
}

// Entries lists a mapping's entries in the order that Kubernetes applies them, repeated keys included:
// the last with a key wins, whether it is written out or merged.
func Entries(node *yaml.Node) []Entry {
	if !Is(node, yaml.MappingNode) {
		return nil
	}
	entries := appendLastFirst(make([]Entry, 0, len(node.Content)/2), node, nil, map[*yaml.Node]bool{})
	slices.Reverse(entries)
	return entries
}

// appendLastFirst goes backward so that it can skip a mapping that is merged in again later.
func appendLastFirst(entries []Entry, mapping, mergeKey *yaml.Node, merged map[*yaml.Node]bool) []Entry {
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
		key, value := Unalias(mapping.Content[i]), Unalias(mapping.Content[i+1])
		if key.Tag != "!!merge" {
			entries = append(entries, Entry{Key: key, Value: value, MergeKey: mergeKey})
			continue
		}
		for _, source := range mergeSources(value) {
			source = Unalias(source)
			if Is(source, yaml.MappingNode) && !merged[source] {
				merged[source] = true
				entries = appendLastFirst(entries, source, cmp.Or(mergeKey, key), merged)
			}
		}
	}
	return entries
}

// FindFunc returns the last of a mapping's Entries whose key matches.
func FindFunc(node *yaml.Node, matches func(key string) bool) Entry {
	for _, e := range slices.Backward(Entries(node)) {
		if matches(e.Key.Value) {
			return e
		}
	}
	return Entry{}
}

// Find returns the last of a mapping's Entries that has one of the keys.
func Find(node *yaml.Node, keys ...string) Entry {
	return FindFunc(node, func(key string) bool { return slices.Contains(keys, key) })
}

// FindAnyCase is Find for keys in any letter case.
func FindAnyCase(node *yaml.Node, keys ...string) Entry {
	return FindFunc(node, func(key string) bool { return OneOf(key, keys...) })
}
