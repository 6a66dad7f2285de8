package kuadrant

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
)

// A reader walks documents as the CRD's schema does, and collects what is wrong with them.
type reader struct {
	file        string
	diagnostics diag.List
	expressions map[expressionKey]*Expression
}

func (r *reader) at(node *yaml.Node) Position { return Position{r.file, node} }

func (r *reader) report(severity diag.Severity, at Position, rule, message, fix string) {
	r.diagnostics = append(r.diagnostics, diag.Diagnostic{
		File: at.File, Severity: severity, Line: at.Node.Line, Column: at.Node.Column, Rule: rule, Message: message, Fix: fix,
	})
}

func (r *reader) refuse(node *yaml.Node, rule, message, fix string) {
	r.report(diag.Error, r.at(node), rule, message, fix)
}

func (r *reader) warn(node *yaml.Node, rule, message, fix string) {
	r.report(diag.Warning, r.at(node), rule, message, fix)
}

// A field is one entry of a mapping. The zero field is an absent one.
type field struct{ key, value *yaml.Node }

// isSet is false for null too, which the API server drops.
func (f field) isSet() bool { return f.value != nil && f.value.ShortTag() != "!!null" }

// An object is a mapping, with its aliases followed and its merge keys applied.
type object struct {
	node     *yaml.Node
	fields   []field
	repeated []yamlnode.Entry
}

// objectOf returns an object with no fields for a node that is no mapping.
func objectOf(node *yaml.Node) object {
	o, m := object{node: yamlnode.Unalias(node)}, yamlnode.MappingOf(node)
	for _, e := range m.Entries {
		o.fields = append(o.fields, field{e.Key, e.Value})
	}
	o.repeated = m.Repeated
	return o
}

// elements returns nothing for a node that is no sequence.
func elements(node *yaml.Node) []*yaml.Node {
	if node == nil || node.Kind != yaml.SequenceNode {
		return nil
	}
	return slices.Clone(node.Content)
}

func (o object) get(name string) field {
	if i := slices.IndexFunc(o.fields, func(f field) bool { return f.key.Value == name }); i >= 0 {
		return o.fields[i]
	}
	return field{}
}

func (o object) child(name string) object { return objectOf(o.get(name).value) }

// scalar returns a field's text, whatever its type, or "" if it has none.
func (o object) scalar(name string) string {
	if f := o.get(name); f.isSet() {
		return f.value.Value
	}
	return ""
}

// mapping checks that a node is a mapping with no key repeated and, if any are listed, only those keys.
func (r *reader) mapping(node *yaml.Node, what string, keys ...string) (object, bool) {
	o := objectOf(node)
	if o.node.Kind != yaml.MappingNode {
		fix := "write it as name: value pairs"
		if len(keys) > 0 {
			fix = "write it with the keys " + strings.Join(keys, ", ") + ", as in `" + keys[0] + ": ...`"
		}
		r.refuse(node, ruleField, what+" must be a mapping, so the cluster will refuse this policy", fix)
		return o, false
	}
	for _, e := range o.repeated {
		r.refuse(e.Key, ruleField, fmt.Sprintf("%s has the key %q twice, so one of them would be lost", what, e.Key.Value), "remove or rename one of them")
	}
	for _, f := range o.fields {
		if len(keys) == 0 || slices.Contains(keys, f.key.Value) {
			continue
		}
		fix := "remove it or correct its indentation; the fields here are " + strings.Join(keys, ", ")
		if nearest, likely := diag.Nearest(f.key.Value, keys); likely {
			fix = "write " + nearest
		}
		r.refuse(f.key, ruleUnknown, fmt.Sprintf("%s has no field %q: kubectl refuses it, and a client that does not validate drops it", what, f.key.Value), fix)
	}
	return o, true
}

// list returns the entries of an optional list.
func (r *reader) list(f field) []*yaml.Node {
	if f.isSet() && f.value.Kind != yaml.SequenceNode {
		r.refuse(f.value, ruleField, f.key.Value+" must be a list, so the cluster will refuse this policy", "start each entry with `- `")
	}
	return elements(f.value)
}

// required returns a field that must be there.
func (r *reader) required(o object, what, name, example string) (field, bool) {
	f := o.get(name)
	if !f.isSet() {
		r.refuse(o.node, ruleField, fmt.Sprintf("%s has no %s, so the cluster will refuse this policy", what, name), fmt.Sprintf("add `%s: %s`", name, example))
	}
	return f, f.isSet()
}

// text returns a field that must be a string and not empty.
func (r *reader) text(o object, what, name, example string) (*yaml.Node, bool) {
	f, ok := r.required(o, what, name, example)
	switch {
	case !ok:
	case f.value.Kind != yaml.ScalarNode || f.value.ShortTag() != "!!str" && f.value.ShortTag() != "!!timestamp":
		r.refuse(f.value, ruleField, name+" must be a string, so the cluster will refuse this policy", "put the whole value in quotes")
	case f.value.Value == "":
		r.refuse(f.value, ruleField, name+" is empty, so the cluster will refuse this policy", fmt.Sprintf("write `%s: %s`", name, example))
	default:
		return f.value, true
	}
	return nil, false
}
