package scenarios

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/secret"
	"github.com/ratelab/ratelab/internal/yamlnode"
)

// maxErrors keeps one mistake that an alias repeats from filling the screen.
const maxErrors = 20

// A decoder reads YAML nodes as typed values, and collects all that is wrong with them.
type decoder struct {
	file, dir string
	params    map[string]float64
	errors    diag.List
}

func (d *decoder) position(node *yaml.Node) Position { return Position{d.file, node.Line, node.Column} }

func (d *decoder) fail(node *yaml.Node, rule, message, fix string) {
	failure := d.position(node).Error(rule, message, fix)[0]
	samePosition := func(e diag.Diagnostic) bool {
		return e.Line == failure.Line && e.Column == failure.Column && (e.Message == message || e.Rule != "missing-key")
	}
	if len(d.errors) < maxErrors && !slices.ContainsFunc(d.errors, samePosition) {
		d.errors = append(d.errors, failure)
	}
}

// entries returns a mapping's entries, with what << merges in after its own.
func (d *decoder) entries(node *yaml.Node, what string) []yamlnode.Entry {
	node = yamlnode.Unalias(node)
	if node.Kind != yaml.MappingNode {
		d.fail(node, "wrong-type", what+" must be a mapping", "write it as key: value lines")
		return nil
	}
	m := yamlnode.MappingOf(node)
	for _, e := range m.Repeated {
		d.fail(e.Key, "duplicate-key",
			fmt.Sprintf("%q is set twice in %s", e.Key.Value, what),
			"remove one; if a new item was meant, start it with a dash")
	}
	for _, source := range m.Merged {
		d.entries(source, "what << merges") // to report what is wrong with it
	}
	return m.Entries
}

// fields maps each valid key to what reads its value.
type fields map[string]func(value *yaml.Node)

// given holds the values of the keys that a mapping sets.
type given map[string]*yaml.Node

// object reads a mapping with fixed keys, in any letter case. A null value is as if absent.
func (d *decoder) object(node *yaml.Node, what string, readers fields, required ...string) given {
	valid, set, errors := slices.Sorted(maps.Keys(readers)), given{}, len(d.errors)
	for _, e := range d.entries(node, what) {
		i := slices.IndexFunc(valid, func(key string) bool { return strings.EqualFold(key, e.Key.Value) })
		switch {
		case i < 0:
			nearest, _ := diag.Nearest(clip(e.Key.Value), valid)
			d.fail(e.Key, "unknown-key",
				fmt.Sprintf("%s has no key %q; the nearest is %q", what, clip(e.Key.Value),
					nearest),
				"use one of "+strings.Join(valid, ", "))
		case set[valid[i]] != nil:
			d.fail(e.Key, "duplicate-key", fmt.Sprintf("%q is set twice in %s", valid[i], what), "remove one")
		case !yamlnode.IsNull(e.Value):
			set[valid[i]] = e.Value
			readers[valid[i]](e.Value)
		}
	}
	// A misspelt key is the likely cause of a missing one, and has been reported.
	if len(d.errors) == errors {
		d.require(node, what, set, required...)
	}
	return set
}

func (d *decoder) require(node *yaml.Node, what string, set given, keys ...string) {
	for _, key := range keys {
		if set[key] == nil {
			d.fail(node, "missing-key",
				fmt.Sprintf("%s has no %s", what, key),
				"add it; `ratelab scenarios NAME` prints examples")
		}
	}
}

// forbid reports keys that would have no effect.
func (d *decoder) forbid(set given, why string, keys ...string) {
	for _, key := range keys {
		if set[key] != nil {
			d.fail(set[key], "conflicting-key", key+" has no meaning "+why, "remove it")
		}
	}
}

func list[T any](d *decoder, node *yaml.Node, what string, read func(*yaml.Node) T) []T {
	if node.Kind != yaml.SequenceNode {
		d.fail(node, "wrong-type", what+" must be a list", "start each item with a dash")
		return nil
	}
	items := make([]T, len(node.Content))
	for i, item := range node.Content {
		items[i] = read(yamlnode.Unalias(item))
	}
	return items
}

// texts reads a list of words, or just one.
func (d *decoder) texts(node *yaml.Node) []string {
	if node.Kind == yaml.ScalarNode {
		return []string{d.text(node)}
	}
	return list(d, node, "this", d.text)
}

func (d *decoder) textMap(node *yaml.Node, what string) map[string]string {
	values := map[string]string{}
	for _, e := range d.entries(node, what) {
		values[e.Key.Value] = d.text(e.Value)
	}
	return values
}

// text reads a scalar, with its params filled in.
func (d *decoder) text(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.MappingNode && node.Style == yaml.FlowStyle && len(node.Content) == 2 &&
		yamlnode.IsNull(node.Content[1]):
		d.fail(node, "quote-braces",
			"YAML reads this value as a mapping, because it starts with a brace and has no quotes", quoteBraces)
	case node.Kind != yaml.ScalarNode:
		d.fail(node, "wrong-type", "this must be a single value, not a list or a mapping", "check the indentation")
	case !yamlnode.IsNull(node):
		return d.expand(node, false)
	}
	return ""
}

// parsed reads a scalar with a parser, whose error is the message.
func parsed[T any](d *decoder, node *yaml.Node, parse func(string) (T, error), fix string) T {
	value, err := parse(strings.TrimSpace(d.text(node)))
	if err != nil {
		d.fail(node, "bad-value", err.Error(), fix)
	}
	return value
}

func (d *decoder) duration(node *yaml.Node) time.Duration {
	return parsed(d, node, ParseDuration, "write it like 500ms, 30s, 5m, 1h30m or 7d")
}

func (d *decoder) positiveDuration(node *yaml.Node) time.Duration {
	value := d.duration(node)
	if value == 0 {
		d.fail(node, "bad-value", "this must be longer than 0", "write it like 30s or 5m")
	}
	return value
}

// count reads a whole number. One that params made is rounded to the nearest.
func (d *decoder) count(node *yaml.Node, least int64) int64 {
	return parsed(d, node, func(text string) (int64, error) {
		if exact, err := strconv.ParseInt(text, 10, 64); err == nil && exact >= least {
			return exact, nil
		}
		value, err := parseNumber(text)
		if strings.Contains(node.Value, "${") {
			value = math.Round(value)
		}
		if err != nil || value != math.Trunc(value) || value < float64(least) || value >= math.MaxInt64 {
			return least, fmt.Errorf("%q is not a whole number of %d or more", clip(text), least)
		}
		return int64(value), nil
	}, "write it with digits only")
}

func (d *decoder) flag(node *yaml.Node) (value bool) {
	// YAML 1.1's yes and no are what many people type.
	plain := yaml.Node{Kind: yaml.ScalarNode, Value: strings.ToLower(d.text(node))}
	if plain.Decode(&value) != nil {
		d.fail(node, "bad-value", fmt.Sprintf("%q is neither true nor false", clip(plain.Value)), "write true or false")
	}
	return value
}

func choice[T ~string](d *decoder, node *yaml.Node, choices ...T) T {
	text := d.text(node)
	names := make([]string, len(choices))
	for i, c := range choices {
		names[i] = string(c)
		if strings.EqualFold(names[i], text) {
			return c
		}
	}
	d.fail(node, "bad-value", fmt.Sprintf("%q is not known here", clip(text)), "use "+strings.Join(names, " or "))
	return choices[0]
}

// clip keeps a message from echoing more of a file than it needs.
func clip(text string) string {
	const most = 40
	text = secret.Text.Hide(text)
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}
