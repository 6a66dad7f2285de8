package installer

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ratelab/ratelab/internal/seal"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
)

// An editor changes parts of a YAML or JSON text, and leaves every other byte alone.
// It covers the usual ways to write a file, so its result must be checked.
// Each method returns the new text, which needs a new editor.
type editor struct {
	text   string
	isJSON bool
	root   *yaml.Node
	lines  []int // the offset at which each starts
}

var (
	lineBreak = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)
	comment   = regexp.MustCompile(`(?m)(?:^|[ \t])(#[^\r\n]*)`)
	// A document ends at a marker, or at the end of the text.
	documentEnd = regexp.MustCompile(`(?m)^(?:---|\.\.\.)(?:\s|\z)|\z`)
	// A scalar on one line, after any anchor or tag.
	scalarToken = regexp.MustCompile(`^(?:[&!]\S*\s+)*([^\s,\]}]+)`)
	// What a flow collection is made of: comments, quoted and plain scalars, and punctuation.
	flowToken = regexp.MustCompile(`#.*|"(?s:[^"\\]|\\.)*"|'[^']*'|[\[\]{},:]|[^\s\[\]{},:]+(?:[ \t]+[^\s\[\]{},:#]+)*`)
)

func looksLikeJSON(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "{") }

func newEditor(text string) (*editor, error) {
	e := &editor{text: text, isJSON: json.Valid([]byte(text)), lines: []int{0}}
	if e.isJSON {
		// The YAML parser lacks some of JSON's escapes. Only positions matter here, and they stay the same.
		text = strings.NewReplacer(`\\`, `\\`, `\/`, `//`, `\u`, `_u`).Replace(text)
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, err
	}
	if len(document.Content) == 0 {
		return nil, errLayout
	}
	e.root = document.Content[0]
	for _, match := range lineBreak.FindAllStringIndex(text, -1) {
		e.lines = append(e.lines, match[1])
	}
	return e, nil
}

// start returns the offset of a node. The parser counts columns in characters.
func (e *editor) start(n *yaml.Node) int {
	if n.Line > len(e.lines) {
		return len(e.text)
	}
	at := e.lines[n.Line-1]
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(e.text[at:])
		at += size
	}
	return at
}

// lineUpTo returns what comes before an offset on its line.
func (e *editor) lineUpTo(at int) string {
	return e.text[strings.LastIndexAny(e.text[:at], "\r\n")+1 : at]
}

func indentOf(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }

// splice puts lines in place of a span, with the file's line ending and an indent between them.
func (e *editor) splice(from, to int, lines, indent string) string {
	return e.text[:from] + strings.ReplaceAll(lines, "\n", seal.NewlineOf(e.text)+indent) + e.text[to:]
}

// setScalar replaces a number or an alias.
func (e *editor) setScalar(n *yaml.Node, value string) (string, error) {
	at := e.start(n)
	match := scalarToken.FindStringSubmatchIndex(e.text[at:])
	if match == nil || n.Value == "" {
		return "", errLayout
	}
	return e.splice(at+match[2], at+match[3], value, ""), nil
}

// extend appends the contents of one collection to another of its kind, which must not be an empty block.
func (e *editor) extend(collection, more *yaml.Node) string {
	if collection.Style&yaml.FlowStyle != 0 {
		return e.extendFlow(collection, more)
	}
	indent := e.blockIndent(collection)
	end := e.blockEnd(collection, indent)
	return e.splice(end, end, "\n"+strings.TrimSuffix(blockYAML(more), "\n"), indent)
}

func (e *editor) extendFlow(collection, more *yaml.Node) string {
	end, closer := e.flowEnd(collection)
	comma := ","
	if len(collection.Content) == 0 || e.text[end-1] == ',' {
		comma = ""
	}
	if len(collection.Content) == 0 {
		return e.splice(end, end, e.flowContents(more, false), "")
	}
	indent := e.lineUpTo(e.start(collection.Content[0]))
	if strings.TrimSpace(indent) != "" {
		return e.splice(end, end, comma+" "+e.flowContents(more, false), "")
	}
	// Each item has its own line, and the last keeps any comment beside it.
	beside := e.text[end : end+max(0, strings.IndexAny(e.text[end:closer], "\r\n"))]
	return e.splice(end, end+len(beside), comma+beside+"\n"+e.flowContents(more, true), indent)
}

// replacePair puts a mapping's contents in place of the key at an index, and its value. Their comments stay.
func (e *editor) replacePair(mapping *yaml.Node, i int, pair *yaml.Node) string {
	from := e.start(mapping.Content[i])
	before := e.lineUpTo(from)
	indent := strings.Repeat(" ", utf8.RuneCountInString(before))
	ownLine := strings.TrimSpace(before) == ""
	if ownLine {
		indent = before
	}
	var to int
	var lines string
	switch {
	case mapping.Style&yaml.FlowStyle == 0:
		to, lines = e.blockEnd(mapping.Content[i+1], indent), strings.TrimSuffix(blockYAML(pair), "\n")
	case i+2 < len(mapping.Content):
		to, lines = e.start(mapping.Content[i+2]), e.flowContents(pair, ownLine)+", "
		if ownLine {
			lines = strings.TrimSuffix(lines, " ") + "\n"
		}
	default:
		to, _ = e.flowEnd(mapping)
		lines = e.flowContents(pair, ownLine)
	}
	if !e.isJSON {
		for _, match := range slices.Backward(comment.FindAllStringSubmatch(e.text[from:to], -1)) {
			lines = match[1] + "\n" + lines
		}
	}
	return e.splice(from, to, lines, indent)
}

// blockIndent returns the spaces that put a new key or dash in line with a block collection's own.
func (e *editor) blockIndent(collection *yaml.Node) string {
	first := collection.Content[0]
	if collection.Kind == yaml.MappingNode {
		return strings.Repeat(" ", first.Column-1)
	}
	for line := first.Line; line >= collection.Line; line-- {
		if text := e.text[e.lines[line-1]:]; strings.HasPrefix(strings.TrimLeft(text, " "), "-") {
			return indentOf(text)
		}
	}
	return ""
}

// blockEnd returns the end of the last line of a node in a block that has the given indent.
// Comments that are indented no deeper belong to what follows.
func (e *editor) blockEnd(n *yaml.Node, indent string) int {
	from := e.start(n)
	end := from + documentEnd.FindStringIndex(e.text[from:])[0]
	if next := e.after(n); next != nil {
		end = e.lines[next.Line-1]
	}
	for end > from {
		end = len(strings.TrimRight(e.text[:end], "\r\n"))
		line := e.lineUpTo(end)
		content := strings.TrimSpace(line)
		outside := strings.HasPrefix(content, "#") && len(indentOf(line)) <= len(indent) ||
			content == "-" && len(indentOf(line)) < len(indent)
		if content != "" && !outside {
			break
		}
		end -= len(line)
	}
	return max(from, end)
}

// after returns the first node that follows all of another, or nil.
func (e *editor) after(n *yaml.Node) *yaml.Node {
	for len(n.Content) > 0 {
		n = n.Content[len(n.Content)-1]
	}
	var previous *yaml.Node
	for next := range yamlnode.WrittenNodes(e.root) {
		if previous == n {
			return next
		}
		previous = next
	}
	return nil
}

// flowEnd returns where a flow collection's contents end, and the offset of its closing bracket.
func (e *editor) flowEnd(collection *yaml.Node) (end, closer int) {
	end = e.start(collection)
	for at, depth := end, 0; ; {
		token := flowToken.FindStringIndex(e.text[at:])
		if token == nil {
			return end, end
		}
		from := at + token[0]
		at += token[1]
		switch e.text[from] {
		case '#':
			continue
		case '[', '{':
			depth++
		case ']', '}':
			depth--
			if depth == 0 {
				return end, from
			}
		}
		end = at
	}
}

// flowContents writes a collection in flow style, without its brackets. JSON may be spread over lines.
func (e *editor) flowContents(collection *yaml.Node, spread bool) string {
	collection.Style = yaml.FlowStyle
	for n := range yamlnode.WrittenNodes(collection) {
		if e.isJSON && n.Tag == "!!str" {
			n.Style = yaml.DoubleQuotedStyle
		}
	}
	text := strings.TrimSpace(blockYAML(collection))
	var pretty bytes.Buffer
	step := indentOf(e.lineUpTo(e.start(e.root.Content[0])))
	if e.isJSON && spread && json.Indent(&pretty, []byte(text), "", step) == nil {
		text = strings.ReplaceAll(pretty.String(), "\n"+step, "\n")
	}
	return strings.TrimSpace(text[1 : len(text)-1])
}
