package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
)

var (
	errorLine     = pattern(`^(?:yaml: )?line (\d+): `)
	unknownAnchor = pattern(`unknown anchor '(.*)' referenced`)
	oddIndent     = pattern(`(?m)(^ *\t|\x{A0})`)

	// Jinja, Go templates, ERB, and the variables of shells and Terraform.
	templateMark    = pattern(`\{\{|\{%|<%|\$\{|^\$[A-Z_]+$`)
	templateLine    = pattern(`(?m)^(?:[^#\n"']|"[^"\n]*"|'[^'\n]*')*?(\{\{|\{%|<%|%\{)`) // outside quotes and comments
	variableLine    = pattern(`(?m)^[^#\n]*?(\$\{)`)
	onlyPlaceholder = pattern(`\A\s*(?:\$\{(?s:.*)\}|\{\{.*\}\})\s*\z`)
	yttDirective    = pattern(`(?m)(?:^|\s)(#@)(?: |overlay/|data/)`)
)

var unrendered = fault{
	rule:    ruleTemplate,
	message: "this is an unrendered template, so its limits cannot be known yet",
	fix: "render it first (helm template, ansible, ytt, envsubst, terraform console) " +
		"and give ratelab the result; - reads it from a pipe",
}

var changedByScript = fault{
	rule:    ruleTemplate,
	message: "a command of the script changes this text, so what the file ends up holding cannot be known yet",
	fix:     "run the script somewhere safe, and give ratelab the file that it writes",
}

// placeholder returns the first placeholder in a part, or nil. One that is not
// quoted, as in qps: {{ rate }}, parses as a mapping whose key is a mapping.
func placeholder(part *yaml.Node) *yaml.Node {
	return first(part, func(n *yaml.Node) bool {
		return templateMark().MatchString(n.Value) || n.Kind == yaml.MappingNode && len(n.Content) > 0 && n.Content[0].Kind == yaml.MappingNode
	})
}

func isTemplated(part *yaml.Node) bool { return placeholder(part) != nil }

// unexpanded returns the first ${...} in a text that another program will fill in and write out, or nil.
func (t *text) unexpanded() *yaml.Node {
	if t.outer == nil {
		return nil
	}
	return t.search(variableLine)
}

// search returns the place of a pattern's first group, or nil.
func (t *text) search(sought lazyRegexp) *yaml.Node {
	content := t.String()
	if match := sought().FindStringSubmatchIndex(content); match != nil {
		return t.atOffset(content, match[2])
	}
	return nil
}

// syntax explains a parser's error. The server's words are "" for a text that no server reads.
func (c checker) syntax(t *text, err error, server string) {
	at := t.errorPlace()
	if mark := t.search(templateLine); mark != nil && (t.broken == nil || mark.Line <= at.Line+1) {
		c.fail(mark, unrendered)
		return
	}
	if mark := t.unexpanded(); mark != nil && mark.Line <= at.Line+1 {
		c.fail(mark, unrendered)
		return
	}
	problem := errorLine().ReplaceAllString(serverWords(err), "")
	f := fault{ruleSyntax, "this is not valid YAML: " + strings.TrimPrefix(problem, "yaml: "), server,
		"check the indentation, quotes and brackets on this line and the one before"}
	jsonError, isJSON := errors.AsType[*json.SyntaxError](err)
	anchor := unknownAnchor().FindStringSubmatch(err.Error())
	switch content := t.String(); {
	case isJSON:
		at = t.atOffset(string(t.data), int(jsonError.Offset)-1)
		f.message = "a file that starts with { must be JSON, and this is not: " + problem
		f.fix = "put keys and strings in double quotes and remove comments and trailing commas, or write block YAML without the outer braces"
	case anchor != nil:
		at = t.atOffset(content, strings.Index(content, "*"+anchor[1]))
		f.fix = "quote a value that starts with *, or define its anchor above it"
	case strings.ContainsRune(content, 0):
		f.fix = "save the file as UTF-8 text; it looks like binary data, or UTF-16 without a byte order mark"
	case strings.Contains(problem, "UTF-8"):
		f.fix = "save the file as UTF-8"
	case oddIndent().MatchString(content):
		if odd := t.search(oddIndent); strings.Contains(problem, "tab") || max(odd.Line-at.Line, at.Line-odd.Line) <= 1 {
			at, f.fix = odd, "use plain spaces, not tabs or no-break spaces"
		}
	}
	c.fail(at, f)
}

// errorPlace marks where a text stops being YAML.
func (t *text) errorPlace() *yaml.Node {
	if t.broken == nil {
		return cmp.Or(first(t.root(), notJSON), t.root())
	}
	line := lineOf(t.broken)
	if strings.Contains(t.broken.Error(), "did not find expected") {
		// Our parser names the start of the whole block. The server's names the line before the fault.
		decoder := yamlv2.NewDecoder(bytes.NewReader(t.data))
		var err error
		for err == nil {
			err = decoder.Decode(new(skipped))
		}
		line = max(line, lineOf(err)+1)
	}
	line = max(1, min(line, t.lineCount()))
	content := t.line(line)
	return t.at(line, 1+len(content)-len(strings.TrimLeft(content, " ")))
}

// notJSON finds what parses as YAML, but may be more than the server can turn into JSON.
func notJSON(n *yaml.Node) bool {
	return n.Style&yaml.TaggedStyle != 0 || oneOf(n.Value, ".inf", "-.inf", ".nan") ||
		slices.ContainsFunc(pairs(n), func(p pair) bool { return scalar(p.key) == "" })
}

// skipped is a document that is parsed and not decoded.
type skipped struct{}

func (*skipped) UnmarshalYAML(func(any) error) error { return nil }

func lineOf(err error) (line int) {
	if match := errorLine().FindStringSubmatch(err.Error()); match != nil {
		line, _ = strconv.Atoi(match[1])
	}
	return line
}
