package yamlnode

import (
	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
)

// MaxSize is the stated limit on a config or a scenario, in bytes, with its aliases expanded.
const MaxSize = 16 << 20

// The rules that this package reports under.
const (
	RuleSyntax   = "syntax"
	RuleTooLarge = "too-large"
)

// CheckExpansion returns a diag.List if a document's aliases make it endless or larger than MaxSize.
// Any other document is safe to walk.
func CheckExpansion(file string, document *yaml.Node) error {
	return new(Expansion).Check(file, document)
}

// An Expansion adds up the size of several documents with their aliases written out. Its zero value is ready to use.
type Expansion struct {
	bytes   int
	nodes   int                // those that are written in the file, whose punctuation bytes does not count
	anchors map[*yaml.Node]int // the size of each anchored node that has been counted
}

// Nodes returns the number of nodes counted so far, without those that aliases repeat.
func (e *Expansion) Nodes() int { return e.nodes }

// Check adds a document, and returns a diag.List if the total is now over MaxSize.
func (e *Expansion) Check(file string, document *yaml.Node) error {
	e.anchors = map[*yaml.Node]int{}
	at := e.add(document)
	if at == nil {
		return nil
	}
	return diag.List{{
		File: file, Severity: diag.Error, Line: at.Line, Column: at.Column, Rule: RuleTooLarge,
		Message: "with its aliases expanded, the file is over the limit of 16 MiB",
		Fix:     "remove the aliases that repeat large parts, or that refer to a part which holds them",
	}}
}

// add returns the node at which the limit is passed, or nil.
func (e *Expansion) add(node *yaml.Node) *yaml.Node {
	const punctuation = len(", ")
	before := e.bytes + punctuation*e.nodes
	size, counted := e.anchors[Unalias(node)]
	switch {
	case counted:
		e.bytes += size
	case node.Kind == yaml.AliasNode:
		// The anchor lies outside the part that is being checked.
		if e.add(node.Alias) != nil {
			return node
		}
	default:
		if node.Anchor != "" {
			e.anchors[node] = MaxSize + 1 // an alias to it from within it would never end
		}
		e.bytes += len(node.Value)
		e.nodes++
		for _, child := range node.Content {
			if at := e.add(child); at != nil {
				return at
			}
		}
		if node.Anchor != "" {
			e.anchors[node] = e.bytes + punctuation*e.nodes - before
		}
	}
	if e.bytes > MaxSize {
		return node
	}
	return nil
}
