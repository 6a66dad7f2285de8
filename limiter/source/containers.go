package source

import (
	"errors"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/container"
	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/lazyregexp"
	"github.com/ratelab/ratelab/internal/yamlnode"
)

// The functions here search the texts that are not YAML.

// A Language is what a text turned out to be written in.
type Language int

// The languages.
const (
	YAML Language = iota
	Terraform
	Shell
	Markdown
)

// searchContainer searches a text if it is Terraform, shell or Markdown with fenced blocks, and reports whether it is.
func (s *Search) searchContainer(t *Text, content string) bool {
	root, err := container.Terraform(content)
	if err == nil {
		t.Language = Terraform
		t.relocate(root)
		s.walk(&Location{Text: t, Node: root})
		return true
	}
	if errors.Is(err, container.ErrOtherKind) {
		var script container.Script
		script, err = container.Shell(content)
		if script.Certain {
			s.searchScript(t, script)
			return true
		}
	}
	var blocks []container.Text
	if err == nil || errors.Is(err, container.ErrOtherKind) {
		blocks, err = container.Markdown(content)
	}
	if err != nil && !errors.Is(err, container.ErrOtherKind) {
		s.failContainer(t, err)
		return true
	}
	s.searchPage(t, blocks)
	return blocks != nil
}

func (s *Search) searchScript(t *Text, script container.Script) {
	t.Language = Shell
	for _, piece := range script.Texts {
		inner := t.textOfPiece(piece)
		inner.Excerpt = inner.Name == ""
		s.searchNestedFile(inner)
	}
	for _, command := range script.Commands {
		t.relocate(command)
		s.walk(&Location{Text: t, Node: command})
	}
}

func (s *Search) searchPage(t *Text, blocks []container.Text) {
	for _, block := range blocks {
		t.Language = Markdown
		inner := t.textOfPiece(block)
		inner.Excerpt = true
		s.searchNestedFile(inner)
	}
}

// searchAsPage searches a text that begins like YAML and goes on as Markdown, and reports whether it does.
func (s *Search) searchAsPage(t *Text, content string) bool {
	// An indented fence may be in a string of broken YAML, unless it comes after a page's front matter.
	body := ""
	if i := strings.LastIndex(content, "\n---"); i >= 0 {
		body = content[i+len("\n---"):]
	}
	if !strings.Contains(content, "\n```") && !strings.Contains(content, "\n~~~") && container.LooksLikeYAML(body) ||
		s.anyDecodes(t) {
		return false
	}
	blocks, _ := container.Markdown(content)
	s.searchPage(t, blocks)
	return blocks != nil
}

// textOfPiece makes a text of a piece of this one.
func (t *Text) textOfPiece(piece container.Text) *Text {
	inner := &Text{File: t.File, Outer: t, Name: piece.Name, Data: []byte(piece.Data), Changed: piece.Changed}
	if decoded := unpack(piece.Data); decoded != nil {
		inner.Data, piece.Verbatim = decoded, false
	}
	at := t.At(piece.Line, piece.Column)
	inner.origin = origin{at.Line, at.Column, true}
	if piece.Verbatim && !t.origin.pinned {
		inner.origin = origin{line: at.Line - 1, column: at.Column - 1}
	}
	return inner
}

var commentedName = lazyregexp.New(`\A#\s*(?:(?i:file|path):\s*)?(\S+\.(?:ya?ml|json))\s*(?:\n|\z)`)

// NameInComment returns the path in a comment above a document, which is how pages say where a block belongs.
func NameInComment(document *yaml.Node) string {
	if !yamlnode.Is(document, yaml.MappingNode) || len(document.Content) == 0 {
		return ""
	}
	if match := commentedName().FindStringSubmatch(document.Content[0].HeadComment); match != nil {
		return path.Clean(match[1])
	}
	return ""
}

func (s *Search) failContainer(t *Text, err error) {
	at := t.At(1, 1)
	f := Problem{
		Rule: RuleTooLarge,
		Message: "a script, a page or a Terraform file is read only up to 1 MiB, " +
			"and this is larger or too deeply nested",
		Fix: "cut out the part that holds the limits",
	}
	if syntax, ok := errors.AsType[*container.SyntaxError](err); ok {
		at = t.At(syntax.Line, syntax.Column)
		f = Problem{
			Rule:    RuleSyntax,
			Message: syntax.Error(),
			Fix:     "check the quotes, brackets and here-documents on this line and before it",
		}
		if mark := t.Find(templateLine); mark != nil && mark.Line == at.Line {
			at, f = mark, Unrendered
		}
	}
	s.reportUnread(t, at, f)
}

// isCode reports whether a document is prose or a program that happens to parse as YAML.
func isCode(root *yaml.Node) bool {
	if yamlnode.Is(root, yaml.ScalarNode) {
		return root.Style == 0 && yamlnode.Text(root) != "" && unpack(root.Value) == nil
	}
	entries := yamlnode.Entries(root)
	return len(entries) > 0 && entries[0].Key.Style == 0 && strings.ContainsAny(entries[0].Key.Value, `="'(`)
}

// searchOtherLanguage deals with a text that is in none of the languages that are read.
func (s *Search) searchOtherLanguage(t *Text, content string) {
	if t.Outer != nil {
		// A systemd unit, or a session copied from a terminal, is near enough to shell to be read as that.
		script, err := container.Shell(content)
		writesFile := slices.ContainsFunc(script.Texts, func(piece container.Text) bool { return piece.Name != "" })
		isUnit := (!t.Excerpt || strings.Contains(content, "ExecStart=")) &&
			strings.Contains(content, "apiserver") && !s.hasLimitsWrittenOut(content)
		if err == nil && (writesFile || isUnit) {
			s.searchScript(t, script)
			return
		}
	} else if _, err := container.Markdown(content); err == nil && !s.hasLimitsWrittenOut(content) {
		t.Language = Markdown
		return
	}
	f := Problem{
		Rule:    RuleNotRead,
		Message: "this kind of file is not read",
		Fix: "put the limits in a YAML file; ratelab reads YAML, JSON, Markdown's fenced blocks, " +
			"shell and Terraform",
	}
	if t.Outer != nil {
		f.Message = "this part seems to hold limits, but this kind of text is not read"
		if strings.HasPrefix(content, "${") {
			f = Unrendered
		}
	}
	s.reportUnread(t, t.At(1, 1), f)
}

// An unreadText is a file within a file that has limits written out, but cannot be searched.
type unreadText struct {
	text    *Text
	warning diag.Diagnostic
}

// reportUnread reports a text that cannot be searched: always if the user named it, and otherwise if it shows limits.
func (s *Search) reportUnread(t *Text, at *yaml.Node, p Problem) {
	if t.Outer == nil {
		s.postpone(t, at, func(c Checker) { c.Fail(at, p) })
	} else if s.hasLimitsWrittenOut(t.String()) {
		s.unreadTexts = append(s.unreadTexts, unreadText{t, p.At(t.File, at, diag.Warning)})
	}
}
