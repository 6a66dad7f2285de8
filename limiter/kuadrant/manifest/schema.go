package manifest

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// A source is the text of an expression, and what it is used for.
type source struct {
	text string
	role expr.Role
}

// A reader walks documents as the CRD's schema does, and collects what is wrong with them.
type reader struct {
	file        string
	diagnostics diag.List
	expressions map[source]*expr.Expression
}

func (r *reader) at(node *yaml.Node) policy.Position {
	return policy.Position{File: r.file, Node: node}
}

func (r *reader) report(severity diag.Severity, at policy.Position, rule, message, fix string) {
	r.diagnostics = append(r.diagnostics, diag.Diagnostic{
		File: at.File, Severity: severity, Line: at.Node.Line, Column: at.Node.Column,
		Rule: rule, Message: message, Fix: fix,
	})
}

func (r *reader) refuse(node *yaml.Node, rule, message, fix string) {
	r.report(diag.Error, r.at(node), rule, message, fix)
}

func (r *reader) warn(node *yaml.Node, rule, message, fix string) {
	r.report(diag.Warning, r.at(node), rule, message, fix)
}

// mapping checks that a node is a mapping with no key repeated and, if any are listed, only those keys.
func (r *reader) mapping(node *yaml.Node, what string, keys ...string) (yamlnode.Mapping, bool) {
	o := yamlnode.MappingOf(node)
	if o.Node.Kind != yaml.MappingNode {
		fix := "write it as name: value pairs"
		if len(keys) > 0 {
			fix = "write it with the keys " + strings.Join(keys, ", ") + ", as in `" + keys[0] + ": ...`"
		}
		r.refuse(node, ruleField, what+" must be a mapping, so the cluster will refuse this policy", fix)
		return o, false
	}
	for _, e := range o.Repeated {
		r.refuse(e.Key, ruleField, fmt.Sprintf("%s has the key %q twice, so one of them would be lost", what,
			e.Key.Value), "remove or rename one of them")
	}
	for _, f := range o.Entries {
		if len(keys) == 0 || slices.Contains(keys, f.Key.Value) {
			continue
		}
		fix := "remove it or correct its indentation; the fields here are " + strings.Join(keys, ", ")
		if nearest, likely := diag.Nearest(f.Key.Value, keys); likely {
			fix = "write " + nearest
		}
		r.refuse(f.Key, ruleUnknown, fmt.Sprintf("%s has no field %q: kubectl refuses it, and a client that does not "+
			"validate drops it", what, f.Key.Value), fix)
	}
	return o, true
}

// list returns the entries of an optional list.
func (r *reader) list(f yamlnode.Entry) []*yaml.Node {
	if f.IsSet() && f.Value.Kind != yaml.SequenceNode {
		r.refuse(f.Value, ruleField, f.Key.Value+" must be a list, so the cluster will refuse this policy",
			"start each entry with `- `")
	}
	return yamlnode.Items(f.Value)
}

// required returns a field that must be there.
func (r *reader) required(o yamlnode.Mapping, what, name, example string) (yamlnode.Entry, bool) {
	f := o.Get(name)
	if !f.IsSet() {
		r.refuse(o.Node, ruleField, fmt.Sprintf("%s has no %s, so the cluster will refuse this policy", what, name),
			fmt.Sprintf("add `%s: %s`", name, example))
	}
	return f, f.IsSet()
}

// text returns a field that must be a string and not empty.
func (r *reader) text(o yamlnode.Mapping, what, name, example string) (*yaml.Node, bool) {
	f, ok := r.required(o, what, name, example)
	switch {
	case !ok:
	case f.Value.Kind != yaml.ScalarNode || f.Value.ShortTag() != "!!str" && f.Value.ShortTag() != "!!timestamp":
		r.refuse(f.Value, ruleField, name+" must be a string, so the cluster will refuse this policy",
			"put the whole value in quotes")
	case f.Value.Value == "":
		r.refuse(f.Value, ruleField, name+" is empty, so the cluster will refuse this policy",
			fmt.Sprintf("write `%s: %s`", name, example))
	default:
		return f.Value, true
	}
	return nil, false
}
