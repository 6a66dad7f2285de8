package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
)

// The functions here read parsed YAML. A nil node is an absent one, and gives nothing.

func is(n *yaml.Node, kind yaml.Kind) bool { return n != nil && n.Kind == kind }

func isEmptyMapping(n *yaml.Node) bool { return is(n, yaml.MappingNode) && len(n.Content) == 0 }

// scalar returns a scalar's text, and "" for anything else.
func scalar(n *yaml.Node) string {
	if !is(n, yaml.ScalarNode) || yamlnode.IsNull(n) {
		return ""
	}
	return n.Value
}

// isTrue and isFalse know YAML 1.1's spellings, as the installers do.
func isTrue(n *yaml.Node) bool  { return oneOf(scalar(n), "true", "yes", "on", "y") }
func isFalse(n *yaml.Node) bool { return oneOf(scalar(n), "false", "no", "off", "n") }

// oneOf ignores case.
func oneOf(word string, words ...string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return strings.EqualFold(w, word) })
}

func items(n *yaml.Node) []*yaml.Node {
	if !is(n, yaml.SequenceNode) {
		return nil
	}
	list := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		list[i] = yamlnode.Unalias(item)
	}
	return list
}

// A pair is one entry of a mapping.
type pair struct {
	key, value *yaml.Node
	merge      *yaml.Node // the << that brought it in, if one did
}

// pairs lists a mapping's entries in the order that kube-apiserver applies
// them: the last with a key wins, whether it is written out or merged.
func pairs(n *yaml.Node) []pair {
	if !is(n, yaml.MappingNode) {
		return nil
	}
	list := appendLastFirst(make([]pair, 0, len(n.Content)/2), n, nil, map[*yaml.Node]bool{})
	slices.Reverse(list)
	return list
}

// appendLastFirst goes backward so that it can skip a mapping that is merged in again later.
func appendLastFirst(list []pair, n, merge *yaml.Node, merged map[*yaml.Node]bool) []pair {
	for i := len(n.Content) - 2; i >= 0; i -= 2 {
		key, value := yamlnode.Unalias(n.Content[i]), yamlnode.Unalias(n.Content[i+1])
		if key.Tag != "!!merge" {
			list = append(list, pair{key, value, merge})
			continue
		}
		for _, source := range append(items(value), value) {
			if is(source, yaml.MappingNode) && !merged[source] {
				merged[source] = true
				list = appendLastFirst(list, source, cmp.Or(merge, key), merged)
			}
		}
	}
	return list
}

func findBy(n *yaml.Node, match func(key string) bool) pair {
	for _, p := range slices.Backward(pairs(n)) {
		if match(p.key.Value) {
			return p
		}
	}
	return pair{}
}

// find returns the entry that has one of the keys.
func find(n *yaml.Node, keys ...string) pair {
	return findBy(n, func(key string) bool { return slices.Contains(keys, key) })
}

// findAnyCase is find for keys in any case.
func findAnyCase(n *yaml.Node, keys ...string) pair {
	return findBy(n, func(key string) bool { return oneOf(key, keys...) })
}

// get follows a path such as "a.b|c", in which b and c are two spellings of one key.
func get(n *yaml.Node, path string) *yaml.Node {
	for step := range strings.SplitSeq(path, ".") {
		n = find(n, strings.Split(step, "|")...).value
	}
	return n
}

// first returns the first node that passes a test, of a node and all within it.
func first(n *yaml.Node, test func(*yaml.Node) bool) *yaml.Node {
	if n = yamlnode.Unalias(n); n == nil || test(n) {
		return n
	}
	for _, child := range n.Content {
		if found := first(child, test); found != nil {
			return found
		}
	}
	return nil
}

func contains(n *yaml.Node, test func(*yaml.Node) bool) bool { return first(n, test) != nil }

// made returns a new node that is located at another.
func made(at *yaml.Node, kind yaml.Kind, value string, content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: kind, Value: value, Content: content, Line: at.Line, Column: at.Column}
}

func word(at *yaml.Node, value string) *yaml.Node { return made(at, yaml.ScalarNode, value) }

// standalone copies a part of a document so that it can be written out alone,
// moving in the anchors that it refers to. Scalars keep their spelling, for
// the server's decoder to interpret.
func standalone(n *yaml.Node, anchors map[*yaml.Node]string) *yaml.Node {
	n = yamlnode.Unalias(n)
	if name, copied := anchors[n]; copied {
		return made(n, yaml.AliasNode, name)
	}
	copied := made(n, n.Kind, n.Value)
	copied.Style = n.Style &^ yaml.FlowStyle // a leading { would mean JSON
	if n.Style&yaml.TaggedStyle != 0 {
		copied.Tag = n.Tag
	}
	if n.Anchor != "" {
		copied.Anchor = fmt.Sprint("anchor", len(anchors))
		anchors[n] = copied.Anchor
	}
	for _, child := range n.Content {
		copied.Content = append(copied.Content, standalone(child, anchors))
	}
	return copied
}
