package config

import (
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	errorLine     = regexp.MustCompile(`^(?:yaml: )?line (\d+): `)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	oddIndent     = regexp.MustCompile(`(?m)^ *(\t|\x{A0})`)

	// Jinja, Go templates, ERB, and the variables of shells and Terraform.
	templateMark = regexp.MustCompile(`\{\{|\{%|<%|\$\{|^\$[A-Z_]+$`)
	templateLine = regexp.MustCompile(`(?m)^[^#\n]*?(\{\{|\{%|<%|%\{)`)
	yttDirective = regexp.MustCompile(`(?m)(?:^|\s)(#@)(?: |overlay/|data/)`)
)

var unrendered = fault{
	rule:    ruleTemplate,
	message: "this is an unrendered template, so its limits cannot be known yet",
	fix:     "render it first (helm template, ansible, ytt, envsubst) and give ratelab the result; - reads it from a pipe",
}

// isTemplated reports whether a part holds a placeholder. One that is not
// quoted, as in qps: {{ rate }}, parses as a mapping whose key is a mapping.
func isTemplated(part *yaml.Node) bool {
	return contains(part, func(n *yaml.Node) bool {
		return templateMark.MatchString(n.Value) || n.Kind == yaml.MappingNode && len(n.Content) > 0 && n.Content[0].Kind == yaml.MappingNode
	})
}

// search returns the place of a pattern's first group, or nil.
func (t *text) search(pattern *regexp.Regexp) *yaml.Node {
	content := t.String()
	if match := pattern.FindStringSubmatchIndex(content); match != nil {
		return t.atOffset(content, match[2])
	}
	return nil
}

// syntax explains a parser's error. The server's words are "" for a text that no server reads.
func (c checker) syntax(t *text, err error, server string) {
	if at := t.search(templateLine); at != nil {
		c.fail(at, unrendered)
		return
	}
	problem := errorLine.ReplaceAllString(serverWords(err), "")
	f := fault{ruleSyntax, "this is not valid YAML: " + strings.TrimPrefix(problem, "yaml: "), server,
		"check the indentation, quotes and brackets here and on the lines just after"}
	at := t.errorPlace(err)
	jsonError, isJSON := errors.AsType[*json.SyntaxError](err)
	anchor := unknownAnchor.FindStringSubmatch(err.Error())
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
	case oddIndent.MatchString(content):
		if odd := t.search(oddIndent); strings.Contains(problem, "tab") || odd.Line-at.Line <= 1 {
			at, f.fix = odd, "indent with plain spaces, not tabs or no-break spaces"
		}
	}
	c.fail(at, f)
}

// errorPlace marks the start of the line that a YAML parser names.
func (t *text) errorPlace(err error) *yaml.Node {
	line := 1
	if match := errorLine.FindStringSubmatch(err.Error()); match != nil {
		line, _ = strconv.Atoi(match[1])
	}
	content := t.line(line)
	return t.at(line, 1+len(content)-len(strings.TrimLeft(content, " ")))
}
