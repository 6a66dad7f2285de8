package config

import (
	"errors"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter/config/container"
)

// The functions here search the texts that are not YAML.

// A language is what a text turned out to be written in.
type language int

const (
	inYAML language = iota
	inTerraform
	inShell
	inMarkdown
)

// container searches a text if it is Terraform, shell or Markdown with fenced blocks, and reports whether it is.
func (s *search) container(t *text, content string) bool {
	root, err := container.Terraform(content)
	if err == nil {
		t.language = inTerraform
		t.relocate(root)
		s.walk(t, root, nil, "")
		return true
	}
	if errors.Is(err, container.ErrOtherKind) {
		var script container.Script
		if script, err = container.Shell(content); script.Certain {
			s.script(t, script)
			return true
		}
	}
	var blocks []container.Text
	if err == nil || errors.Is(err, container.ErrOtherKind) {
		blocks, err = container.Markdown(content)
	}
	if err != nil && !errors.Is(err, container.ErrOtherKind) {
		s.brokenContainer(t, err)
		return true
	}
	s.page(t, blocks)
	return blocks != nil
}

func (s *search) script(t *text, script container.Script) {
	t.language = inShell
	for _, piece := range script.Texts {
		inner := t.holding(piece)
		inner.excerpt = inner.name == ""
		s.apart(func() { s.nested(inner) })
	}
	for _, command := range script.Commands {
		t.relocate(command)
		s.walk(t, command, nil, "")
	}
}

func (s *search) page(t *text, blocks []container.Text) {
	for _, block := range blocks {
		t.language = inMarkdown
		inner := t.holding(block)
		inner.excerpt = true
		s.apart(func() { s.nested(inner) })
	}
}

// pageAfterAll searches a text that begins like YAML and goes on as Markdown, and reports whether it does.
func (s *search) pageAfterAll(t *text, content string) bool {
	// An indented fence may be in a string of broken YAML, unless it comes after a page's front matter.
	_, body, _ := cutLast(content, "\n---")
	if !strings.Contains(content, "\n```") && !strings.Contains(content, "\n~~~") && container.LooksLikeYAML(body) ||
		admissionFormat.accepts(t.data) || pluginFormat.accepts(t.data) {
		return false
	}
	blocks, _ := container.Markdown(content)
	s.page(t, blocks)
	return blocks != nil
}

// holding makes a text of a piece of this one.
func (t *text) holding(piece container.Text) *text {
	inner := &text{file: t.file, outer: t, name: piece.Name, data: []byte(piece.Data), changed: piece.Changed}
	if decoded := unpack(piece.Data); decoded != nil {
		inner.data, piece.Verbatim = decoded, false
	}
	at := t.at(piece.Line, piece.Column)
	inner.origin = origin{at.Line, at.Column, true}
	if piece.Verbatim && !t.origin.pinned {
		inner.origin = origin{line: at.Line - 1, column: at.Column - 1}
	}
	return inner
}

var commentedName = pattern(`\A#\s*(?:(?i:file|path):\s*)?(\S+\.(?:ya?ml|json))\s*(?:\n|\z)`)

// nameInComment returns the path in a comment above a document, which is how pages say where a block belongs.
func nameInComment(document *yaml.Node) string {
	if !is(document, yaml.MappingNode) || len(document.Content) == 0 {
		return ""
	}
	if match := commentedName().FindStringSubmatch(document.Content[0].HeadComment); match != nil {
		return path.Clean(match[1])
	}
	return ""
}

func (s *search) brokenContainer(t *text, err error) {
	at := t.at(1, 1)
	f := fault{rule: ruleTooLarge, fix: "cut out the part that holds the limits",
		message: "a script, a page or a Terraform file is read only up to 1 MiB, " +
			"and this is larger or too deeply nested"}
	if syntax, ok := errors.AsType[*container.SyntaxError](err); ok {
		at = t.at(syntax.Line, syntax.Column)
		f = fault{rule: ruleSyntax, message: syntax.Error(),
			fix: "check the quotes, brackets and here-documents on this line and before it"}
		if mark := t.search(templateLine); mark != nil && mark.Line == at.Line {
			at, f = mark, unrendered
		}
	}
	s.unreadable(t, at, f)
}

// isCode reports whether a document is prose or a program that happens to parse as YAML.
func isCode(root *yaml.Node) bool {
	if is(root, yaml.ScalarNode) {
		return root.Style == 0 && scalar(root) != "" && unpack(root.Value) == nil
	}
	entries := pairs(root)
	return len(entries) > 0 && entries[0].key.Style == 0 && strings.ContainsAny(entries[0].key.Value, `="'(`)
}

// otherKind deals with a text that is in none of the languages that are read.
func (s *search) otherKind(t *text, content string) {
	if t.outer != nil {
		// A systemd unit, or a session copied from a terminal, is near enough to shell to be read as that.
		script, err := container.Shell(content)
		writesFile := slices.ContainsFunc(script.Texts, func(piece container.Text) bool { return piece.Name != "" })
		isUnit := (!t.excerpt || strings.Contains(content, "ExecStart=")) &&
			strings.Contains(content, "apiserver") && !spellsLimits(content)
		if err == nil && (writesFile || isUnit) {
			s.script(t, script)
			return
		}
	} else if _, err := container.Markdown(content); err == nil && !spellsLimits(content) {
		t.language = inMarkdown
		return
	}
	f := fault{rule: ruleNotRead, message: "this kind of file is not read",
		fix: "put the limits in a YAML file; ratelab reads YAML, JSON, Markdown's fenced blocks, shell and Terraform"}
	if t.outer != nil {
		f.message = "this part seems to hold limits, but this kind of text is not read"
		if strings.HasPrefix(content, "${") {
			f = unrendered
		}
	}
	s.unreadable(t, t.at(1, 1), f)
}

// unreadable reports a text that cannot be searched: always if the user named it, and otherwise if it shows limits.
func (s *search) unreadable(t *text, at *yaml.Node, f fault) {
	if t.outer == nil {
		s.found(&s.lastChecks, t, at, func(c checker) { c.fail(at, f) })
	} else if spellsLimits(t.String()) {
		s.lastChecks = append(s.lastChecks, func() {
			if !t.claimed {
				s.passedOver = append(s.passedOver, f.at(t.file, at, diag.Warning))
			}
		})
	}
}
