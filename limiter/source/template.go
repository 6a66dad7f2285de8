package source

import (
	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/lazyregexp"
	"github.com/ratelab/ratelab/internal/yamlnode"
)

// Jinja, Go templates, ERB, ytt, and the variables of shells and Terraform.
var (
	templateMark = lazyregexp.New(`\{\{|\{%|<%|\$\{|^\$[A-Z_]+$`)
	// A mark outside quotes and comments.
	templateLine    = lazyregexp.New(`(?m)^(?:[^#\n"']|"[^"\n]*"|'[^'\n]*')*?(\{\{|\{%|<%|%\{)`)
	variableLine    = lazyregexp.New(`(?m)^[^#\n]*?(\$\{)`)
	onlyPlaceholder = lazyregexp.New(`\A\s*(?:\$\{(?s:.*)\}|\{\{.*\}\})\s*\z`)
	yttDirective    = lazyregexp.New(`(?m)(?:^|\s)(#@)(?: |overlay/|data/)`)
)

// Unrendered is the problem with a template whose placeholders stand where limits will be.
var Unrendered = Problem{
	Rule:    RuleTemplate,
	Message: "this is an unrendered template, so its limits cannot be known yet",
	Fix: "render it first (helm template, ansible, ytt, envsubst, terraform console) " +
		"and give ratelab the result; - reads it from a pipe",
}

// ChangedByScript is the problem with a text whose Changed is set.
var ChangedByScript = Problem{
	Rule:    RuleTemplate,
	Message: "a command of the script changes this text, so what the file ends up holding cannot be known yet",
	Fix:     "run the script somewhere safe, and give ratelab the file that it writes",
}

// HasPlaceholder reports whether a template or a shell is yet to fill in some of a string.
func HasPlaceholder(text string) bool { return templateMark().MatchString(text) }

// Placeholder returns the first placeholder in a part, or nil.
func Placeholder(part *yaml.Node) *yaml.Node {
	return yamlnode.First(part, func(n *yaml.Node) bool {
		// One that is not quoted, as in qps: {{ rate }}, parses as a mapping whose key is a mapping.
		unquoted := n.Kind == yaml.MappingNode && len(n.Content) > 0 && n.Content[0].Kind == yaml.MappingNode
		return unquoted || HasPlaceholder(n.Value)
	})
}

// IsTemplated reports whether a part has a placeholder.
func IsTemplated(part *yaml.Node) bool { return Placeholder(part) != nil }

// IsPlaceholder reports whether a text is a placeholder and nothing else.
func (t *Text) IsPlaceholder() bool { return onlyPlaceholder().Match(t.Data) }

// UnexpandedVariable returns the first ${...} in a text that another program will fill in and write out, or nil.
func (t *Text) UnexpandedVariable() *yaml.Node {
	if t.Outer == nil {
		return nil
	}
	return t.Find(variableLine)
}
