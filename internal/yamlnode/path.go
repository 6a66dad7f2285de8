package yamlnode

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Get returns the value at a path of keys such as "a.b|c", in which b and c are two spellings of one key.
func Get(node *yaml.Node, path string) *yaml.Node {
	for step := range strings.SplitSeq(path, ".") {
		node = Find(node, strings.Split(step, "|")...).Value
	}
	return node
}

// TextAt returns the scalar at a path as for Get, or "".
func TextAt(node *yaml.Node, path string) string { return Text(Get(node, path)) }

// Locate finds the field that a Kubernetes error names, such as "spec.rules[0].verbs" or "metadata.labels[a.io/b]".
// If the field is absent, it returns the deepest part of the path that is there, and false.
// The entry's Key and Value are never nil: the root and the items of a list stand as their own keys.
func Locate(root *yaml.Node, fieldPath string) (entry Entry, found bool) {
	root = Unalias(root)
	entry = Entry{Key: root, Value: root}
	for rest := fieldPath; rest != ""; {
		var next Entry
		next, rest = firstStep(entry.Value, rest)
		if next.Key == nil {
			return entry, false
		}
		entry = next
		rest = strings.TrimPrefix(rest, ".")
	}
	return entry, true
}

// firstStep follows the first step of a field path, and returns the rest of the path.
func firstStep(node *yaml.Node, path string) (step Entry, rest string) {
	if subscript, isSubscript := strings.CutPrefix(path, "["); isSubscript {
		subscript, rest, _ = strings.Cut(subscript, "]")
		index, err := strconv.Atoi(subscript)
		if err != nil || !Is(node, yaml.SequenceNode) || index < 0 || index >= len(node.Content) {
			return Find(node, subscript), rest
		}
		item := Unalias(node.Content[index])
		return Entry{Key: item, Value: item}, rest
	}
	// Strict decoding names an unknown key as it is, dots and all, so the longest key that fits is the one meant.
	for _, e := range Entries(node) {
		after, fits := strings.CutPrefix(path, e.Key.Value)
		fits = fits && e.Key.Value != "" && (after == "" || after[0] == '.' || after[0] == '[')
		if fits && (step.Key == nil || len(after) <= len(rest)) {
			step, rest = e, after
		}
	}
	return step, rest
}
