package admission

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
	apiserverv1 "k8s.io/apiserver/pkg/apis/apiserver/v1"
	strictjson "sigs.k8s.io/json"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/lazyregexp"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/source"
)

var (
	admissionKeys = []string{"apiVersion", "kind", "plugins"}
	entryKeys     = []string{"name", "path", "configuration"}
)

// A Plugin is an entry of an AdmissionConfiguration, as the server decodes it.
type Plugin = apiserverv1.AdmissionPluginConfiguration

// Plugins checks an AdmissionConfiguration, and returns as many of its entries as can be read.
func (c Checker) Plugins(t *source.Text) (plugins []Plugin, readable bool) {
	if t.Changed {
		c.Fail(t.Root(), source.ChangedByScript)
		return nil, false
	}
	decoded, err := DecodeAdmission(t.Data)
	if mark := t.UnexpandedVariable(); mark != nil && (err != nil || !yamlnode.Contains(t.Root(), IsPluginEntry)) {
		c.Fail(mark, source.Unrendered)
		return nil, false
	}
	if err == nil {
		for _, p := range decoded.Plugins {
			plugins = append(plugins, Plugin(p))
		}
	} else {
		plugins, readable = c.explainAdmission(t, err)
		c.failIfUnexplained(t, admissionFormat, err)
		if !readable {
			return nil, false
		}
	}
	c.extraDocuments(t)
	return plugins, true
}

// explainAdmission reports all that is wrong with a refused file, and returns what can be read of it.
func (c Checker) explainAdmission(t *source.Text, decodeErr error) (plugins []Plugin, readable bool) {
	asJSON := c.explainHeader(t, admissionFormat, decodeErr)
	if asJSON == nil {
		return nil, false
	}
	if !utilyaml.IsJSONBuffer(t.Data) {
		c.repeatedKeys(t)
	}
	var config apiserverv1.AdmissionConfiguration
	strictErrors, err := strictjson.UnmarshalStrict(asJSON, &config)
	if err != nil {
		c.Fail(mistypedValue(t.Root(), err), source.Problem{
			Rule:    RuleWrongType,
			Message: "this value has the wrong type" + c.StopsServer(),
			Server:  safeMessage(err),
			Fix: "plugins is a list whose entries each start with a dash, " +
				"and have a name and a path that are strings",
		})
		return config.Plugins, slices.ContainsFunc(yamlnode.Items(yamlnode.Get(t.Root(), "plugins")), IsPluginEntry)
	}
	for _, f := range strictErrors {
		var field strictjson.FieldError
		if errors.As(f, &field) {
			at, _ := yamlnode.Locate(t.Root(), field.FieldPath())
			c.strictField(at, field)
		}
	}
	return config.Plugins, true
}

// mistypedValue finds the value that a decoder's error is about.
func mistypedValue(root *yaml.Node, err error) *yaml.Node {
	list := yamlnode.Get(root, "plugins")
	if typeError, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		key := strings.TrimPrefix(typeError.Field, "plugins.")
		for _, entry := range yamlnode.Items(list) {
			if !yamlnode.Is(entry, yaml.MappingNode) {
				return entry
			} else if value := yamlnode.Get(entry, key); !yamlnode.IsNull(value) && value.ShortTag() != "!!str" {
				return value
			}
		}
	}
	return cmp.Or(list, root)
}

var fieldPath = lazyregexp.New(`(?s)^(plugins\[\d+\]\.)?(.*)`)

func (c Checker) strictField(p yamlnode.Entry, field strictjson.FieldError) {
	parts := fieldPath().FindStringSubmatch(field.FieldPath())
	entry, key, valid := parts[1], parts[2], admissionKeys
	if entry != "" {
		valid = entryKeys
	}
	name := SafeKey(key, p.Value)
	field.SetFieldPath(entry + name)
	server := "strict decoding error: " + field.Error()
	if slices.Contains(valid, key) {
		c.Fail(p.Key, c.repeatedKey(key, server))
		return
	}
	fix := fixForUnknownKey(key, valid)
	if yamlnode.OneOf(key, "limits") || entry != "" && yamlnode.OneOf(key, headerKeys...) {
		fix = "indent it under the plugin's configuration:"
	}
	c.Fail(p.Key, source.Problem{
		Rule:    RuleUnknownKey,
		Message: "unknown key " + strconv.Quote(name) + c.StopsServer() + " (since Kubernetes 1.32)",
		Server:  server,
		Fix:     fix,
	})
}

func fixForUnknownKey(key string, valid []string) string {
	if nearest, likely := diag.Nearest(key, valid); likely {
		return "write " + nearest + "; keys are case-sensitive"
	}
	return "remove it; the keys here are " + strings.Join(valid, ", ")
}

func (c Checker) repeatedKey(key, server string) source.Problem {
	return source.Problem{
		Rule:    RuleDuplicateKey,
		Message: "key " + strconv.Quote(key) + " is set twice" + c.StopsServer() + " (since Kubernetes 1.32)",
		Server:  server,
		Fix: "keep one, or add the dash that starts a new entry; in this file, " +
			"a key that << brings in cannot be overridden either",
	}
}

var repeatedKeyError = lazyregexp.New(`(?s)^line (\d+): key "?(.*?)"? already set in map$`)

// repeatedKeys reports what the strict YAML decoder refuses, in any plugin's part.
func (c Checker) repeatedKeys(t *source.Text) {
	_, err := sigsyaml.YAMLToJSONStrict(t.Data)
	repeats, ok := errors.AsType[*yamlv2.TypeError](err)
	if !ok {
		return
	}
	// The decoder gives the line of the value.
	type position struct {
		line int
		key  string
	}
	keys := map[position]*yaml.Node{}
	yamlnode.Contains(t.Root(), func(n *yaml.Node) bool {
		for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
			keys[position{n.Content[i+1].Line, n.Content[i].Value}] = n.Content[i]
		}
		return false
	})
	for _, message := range repeats.Errors {
		if match := repeatedKeyError().FindStringSubmatch(message); match != nil {
			line, _ := strconv.Atoi(match[1])
			key, at := match[2], t.At(line, 1)
			at = cmp.Or(keys[position{at.Line, key}], at)
			if !slices.Contains(familiarKeys, key) {
				key = source.Elided
			}
			server := fmt.Sprintf("line %d: key %q already set in map", line, key)
			c.Fail(at, c.repeatedKey(key, "strict decoding error: yaml: unmarshal errors: "+server))
		}
	}
}
