package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/apiserver/pkg/apis/apiserver"
	apiserverv1 "k8s.io/apiserver/pkg/apis/apiserver/v1"
	strictjson "sigs.k8s.io/json"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
)

var (
	admissionKeys = []string{"apiVersion", "kind", "plugins"}
	entryKeys     = []string{"name", "path", "configuration"}
)

// isAdmission reports whether a node is meant as an AdmissionConfiguration, however wrong its header.
func isAdmission(n *yaml.Node) bool {
	plugins := findAnyCase(n, "plugins").value
	return strings.HasPrefix(strings.ToLower(scalar(findAnyCase(n, "kind").value)), "admissionconfig") ||
		plugins != nil && strings.HasPrefix(scalar(findAnyCase(n, "apiVersion").value), "apiserver.")
}

// isAdmissionFile also knows one with no header at all, which only a whole file can be taken for.
func isAdmissionFile(root *yaml.Node) bool {
	return isAdmission(root) || slices.ContainsFunc(items(get(root, "plugins")), meansPlugin)
}

// admission checks an AdmissionConfiguration, and then the limits that it leads to.
func (s *search) admission(c checker, t *text) {
	if t.changed {
		c.fail(t.root(), changedByScript)
		return
	}
	var plugins []apiserverv1.AdmissionPluginConfiguration
	decoded, err := decode[*apiserver.AdmissionConfiguration](admissionFormat, t.data)
	if mark := t.unexpanded(); mark != nil && (err != nil || !contains(t.root(), isPlugin)) {
		c.fail(mark, unrendered)
		return
	}
	if err == nil {
		for _, p := range decoded.Plugins {
			plugins = append(plugins, apiserverv1.AdmissionPluginConfiguration(p))
		}
	} else {
		var readable bool
		plugins, readable = c.explainAdmission(t, err)
		if c.unexplained(t, admissionFormat, err); !readable {
			return
		}
	}
	c.extraDocuments(t)
	// The server opens an entry only if its plugin is on.
	c.unread = c.unread || t.reader != nil && !t.reader.flags.enable()
	list := find(t.root(), "plugins")
	entry := cmp.Or(c.firstEntry(list.value), t.root())
	i := slices.IndexFunc(plugins, func(p apiserverv1.AdmissionPluginConfiguration) bool { return p.Name == pluginName })
	if i < 0 {
		c.pluginAbsent(cmp.Or(list.key, t.root()), list.value)
		c.set.forOtherPlugins = !contains(t.root(), meansLimits)
		return
	}
	var inline *text
	if raw := plugins[i].Configuration; raw != nil {
		node := cmp.Or(get(entry, "configuration"), entry)
		inline = &text{file: t.file, data: raw.Raw, origin: origin{node.Line, node.Column, true}, documents: []*yaml.Node{node}}
	}
	s.entry(c, t, entry, inline, plugins[i].Path)
}

// explainAdmission reports all that is wrong with a refused file, and returns what can be read of it.
func (c checker) explainAdmission(t *text, verdict error) (plugins []apiserverv1.AdmissionPluginConfiguration, readable bool) {
	asJSON := c.refused(t, admissionFormat, verdict)
	if asJSON == nil {
		return nil, false
	}
	if !utilyaml.IsJSONBuffer(t.data) {
		c.repeatedKeys(t)
	}
	fields := fieldsByPath(t.root())
	var config apiserverv1.AdmissionConfiguration
	faults, err := strictjson.UnmarshalStrict(asJSON, &config)
	if err != nil {
		c.fail(mistyped(t.root(), err), fault{ruleWrongType, "this value has the wrong type" + c.stops(),
			serverWords(err),
			"plugins is a list whose entries each start with a dash, and have a name and a path that are strings"})
		return config.Plugins, slices.ContainsFunc(items(get(t.root(), "plugins")), isPlugin)
	}
	for _, f := range faults {
		var field strictjson.FieldError
		if errors.As(f, &field) {
			c.strictField(cmp.Or(fields[field.FieldPath()], pair{key: t.root()}), field)
		}
	}
	return config.Plugins, true
}

// mistyped finds the value that a decoder's error is about.
func mistyped(root *yaml.Node, err error) *yaml.Node {
	list := get(root, "plugins")
	if typeError, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		key := strings.TrimPrefix(typeError.Field, "plugins.")
		for _, entry := range items(list) {
			if !is(entry, yaml.MappingNode) {
				return entry
			} else if value := get(entry, key); !yamlnode.IsNull(value) && value.ShortTag() != "!!str" {
				return value
			}
		}
	}
	return cmp.Or(list, root)
}

// fieldsByPath gives each entry that is decoded strictly by the decoder's name for it.
func fieldsByPath(root *yaml.Node) map[string]pair {
	fields := map[string]pair{}
	for _, p := range pairs(root) {
		fields[p.key.Value] = p
	}
	for i, entry := range items(get(root, "plugins")) {
		for _, p := range pairs(entry) {
			fields[fmt.Sprintf("plugins[%d].%s", i, p.key.Value)] = p
		}
	}
	return fields
}

var fieldPath = pattern(`(?s)^(plugins\[\d+\]\.)?(.*)`)

func (c checker) strictField(p pair, field strictjson.FieldError) {
	parts := fieldPath().FindStringSubmatch(field.FieldPath())
	entry, key, valid := parts[1], parts[2], admissionKeys
	if entry != "" {
		valid = entryKeys
	}
	name := shownKey(key, p.value)
	field.SetFieldPath(entry + name)
	server := "strict decoding error: " + field.Error()
	if slices.Contains(valid, key) {
		c.fail(p.key, c.repeatedKey(key, server))
		return
	}
	fix := respell(key, valid)
	if oneOf(key, "limits") || entry != "" && oneOf(key, headerKeys...) {
		fix = "indent it under the plugin's configuration:"
	}
	c.fail(p.key, fault{ruleUnknownKey,
		"unknown key " + strconv.Quote(name) + c.stops() + " (since Kubernetes 1.32)", server, fix})
}

func respell(key string, valid []string) string {
	if nearest, likely := diag.Nearest(key, valid); likely {
		return "write " + nearest + "; keys are case-sensitive"
	}
	return "remove it; the keys here are " + strings.Join(valid, ", ")
}

func (c checker) repeatedKey(key, server string) fault {
	return fault{ruleDuplicateKey,
		"key " + strconv.Quote(key) + " is set twice" + c.stops() + " (since Kubernetes 1.32)", server,
		"keep one, or add the dash that starts a new entry; in this file, a key that << brings in cannot be overridden either"}
}

var repeatedKeyWords = pattern(`(?s)^line (\d+): key "?(.*?)"? already set in map$`)

// repeatedKeys reports what the strict YAML decoder refuses, in any plugin's part.
func (c checker) repeatedKeys(t *text) {
	_, err := sigsyaml.YAMLToJSONStrict(t.data)
	repeats, ok := errors.AsType[*yamlv2.TypeError](err)
	if !ok {
		return
	}
	// The decoder gives the line of the value.
	type place struct {
		line int
		key  string
	}
	keys := map[place]*yaml.Node{}
	contains(t.root(), func(n *yaml.Node) bool {
		for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
			keys[place{n.Content[i+1].Line, n.Content[i].Value}] = n.Content[i]
		}
		return false
	})
	for _, message := range repeats.Errors {
		if match := repeatedKeyWords().FindStringSubmatch(message); match != nil {
			line, _ := strconv.Atoi(match[1])
			key, at := match[2], t.at(line, 1)
			at = cmp.Or(keys[place{at.Line, key}], at)
			if !slices.Contains(familiarKeys, key) {
				key = elided
			}
			c.fail(at, c.repeatedKey(key,
				fmt.Sprintf("strict decoding error: yaml: unmarshal errors: line %d: key %q already set in map", line, key)))
		}
	}
}
