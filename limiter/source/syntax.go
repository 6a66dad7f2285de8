package source

import (
	"cmp"
	"encoding/json"
	"slices"

	"go.yaml.in/yaml/v3"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/ratelab/ratelab/internal/yamlnode"
)

// ToJSON is the first step of Kubernetes' decoders: what starts with { is JSON, and all else is YAML.
func ToJSON(data []byte) ([]byte, error) {
	if utilyaml.IsJSONBuffer(data) {
		return data, json.Unmarshal(data, new(json.RawMessage))
	}
	return sigsyaml.YAMLToJSON(data)
}

// FailNotYAML reports a text that has a SyntaxError. serverError is what a server that reads the text says, or "".
func (c Checker) FailNotYAML(t *Text, serverError string) {
	if t.Changed {
		c.Fail(t.Root(), ChangedByScript)
		return
	}
	c.Unread = c.Unread || t.Excerpt
	if _, err := ToJSON(t.Data); err != nil && len(t.Documents) == 0 {
		c.FailSyntax(t, err, serverError)
	} else {
		c.FailSyntax(t, t.SyntaxError, "") // a server stops reading before the error
	}
}

// FailSyntax reports a parser's error, or the unrendered template that caused it.
func (c Checker) FailSyntax(t *Text, err error, serverError string) {
	at := t.ErrorPosition()
	if mark := t.Find(templateLine); mark != nil && (t.SyntaxError == nil || mark.Line <= at.Line+1) {
		c.Fail(mark, Unrendered)
		return
	}
	if mark := t.UnexpandedVariable(); mark != nil && mark.Line <= at.Line+1 {
		c.Fail(mark, Unrendered)
		return
	}
	explained := yamlnode.Explain(t.Data, err)
	if explained.Pinpointed {
		at = t.At(explained.Line, explained.Column)
	}
	c.Fail(at, Problem{Rule: RuleSyntax, Message: explained.Message, Server: serverError, Fix: explained.Fix})
}

// ErrorPosition marks where a text stops being YAML that Kubernetes can read.
func (t *Text) ErrorPosition() *yaml.Node {
	if t.SyntaxError == nil {
		return cmp.Or(yamlnode.First(t.Root(), hasNoJSONForm), t.Root())
	}
	at := yamlnode.ErrorPosition(t.Data, t.SyntaxError)
	return t.At(at.Line, at.Column)
}

// hasNoJSONForm finds what parses as YAML, but may be more than Kubernetes can turn into JSON.
func hasNoJSONForm(n *yaml.Node) bool {
	return n.Style&yaml.TaggedStyle != 0 || yamlnode.OneOf(n.Value, ".inf", "-.inf", ".nan") ||
		slices.ContainsFunc(yamlnode.Entries(n), func(e yamlnode.Entry) bool { return yamlnode.Text(e.Key) == "" })
}
