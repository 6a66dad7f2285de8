package source

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/lazyregexp"
	"github.com/ratelab/ratelab/internal/yamlnode"
)

// A Text is what some program will read as a whole file: one of the user's
// files, or a string in one. Its nodes have their positions in the user's file.
type Text struct {
	File  string // the user's file that holds it
	Data  []byte // what a server would be given
	Outer *Text  // the text that holds this one; nil for one of the user's files
	Name  string // the path or file name that it is given there

	Object  string // the ConfigMap or Secret that it is a key of
	Excerpt bool   // it is shown or piped somewhere, so it may be part of a file, or several files
	Changed bool   // a script edits it after writing it
	Claimed bool   // a path or a flag names it, so it is checked for whatever names it, and not on its own

	Language    Language
	Documents   []*yaml.Node // all of them, or the first few of a large file
	SyntaxError error        // why the document after these does not parse

	origin origin
	rest   *yaml.Decoder // the other documents, which are parsed one at a time
	lines  []string
}

// An origin is where a text starts in its file.
type origin struct {
	line, column int
	pinned       bool // its lines are not the file's, as in base64, so all of it is located at the start
}

func (o origin) position(line, column int) (int, int) {
	if o.pinned {
		return o.line, o.column
	}
	return o.line + line, o.column + column
}

// At returns an empty node that marks a position in the text.
func (t *Text) At(line, column int) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode}
	n.Line, n.Column = t.origin.position(line, column)
	return n
}

// Root returns the first document, or an empty one.
func (t *Text) Root() *yaml.Node {
	if len(t.Documents) == 0 {
		return t.At(1, 1)
	}
	return t.Documents[0]
}

// The two escapes of JSON's that the YAML parser lacks.
var (
	jsonSurrogate = lazyregexp.New(`\\u[dD][89a-fA-F][0-9a-fA-F]{2}`)
	jsonSlash     = strings.NewReplacer(`\\`, `\\`, `\/`, `/`)
)

// firstDocument matches a YAML file up to the --- that ends its first document.
var firstDocument = lazyregexp.New(`(?ms)\A(.*?^[^#%\s-].*?)^---\s`)

// parse fills in the documents. Its error is the size limit's.
func (t *Text) parse(size *yamlnode.Expansion) error {
	data := t.Data
	if json.Valid(data) {
		data = jsonSurrogate().ReplaceAllLiteral([]byte(jsonSlash.Replace(string(data))), []byte(`\ufffd`))
	}
	t.rest = yaml.NewDecoder(bytes.NewReader(data))
	// Two documents with content show how the server would take the file. A small file is kept whole.
	const fewNodes = 10_000
	for start, filled := size.Nodes(), 0; filled < 2 || size.Nodes()-start < fewNodes; {
		document, err := t.next(size)
		if err != nil {
			t.Documents = nil
			return err
		}
		if document == nil {
			break
		}
		if !yamlnode.IsNull(document) {
			filled++
		} else if len(t.Documents) > 1 {
			continue
		}
		t.Documents = append(t.Documents, document)
	}
	if t.Documents == nil && t.SyntaxError != nil {
		// This parser reads further ahead than the server's, which may never meet the error.
		if match := firstDocument().FindStringSubmatch(t.String()); match != nil {
			alone := &Text{File: t.File, Outer: t.Outer, origin: t.origin, Data: []byte(match[1])}
			err := alone.parse(size)
			t.Documents = alone.Documents
			return err
		}
	}
	return nil
}

// next parses one more document. It returns nil at the end of the text, or where that is broken.
func (t *Text) next(size *yamlnode.Expansion) (*yaml.Node, error) {
	if t.rest == nil {
		return nil, nil
	}
	var document yaml.Node
	if err := t.rest.Decode(&document); err != nil {
		t.rest = nil
		if !errors.Is(err, io.EOF) {
			t.SyntaxError = err
		}
		return nil, nil
	}
	root := document.Content[0]
	if t.Outer != nil {
		t.relocate(root)
	}
	return root, size.Check(t.File, root)
}

func (t *Text) relocate(n *yaml.Node) {
	n.Line, n.Column = t.origin.position(n.Line, n.Column)
	for _, child := range n.Content {
		t.relocate(child)
	}
}

// TextOf makes a text of a node that another program will write out as a file.
func TextOf(file string, n *yaml.Node) *Text {
	data, err := yamlnode.Marshal(n)
	t := DecodedText(file, n, data)
	t.SyntaxError = err
	return t
}

// DecodedText makes a text of the bytes that a decoder has made of a node.
func DecodedText(file string, n *yaml.Node, data []byte) *Text {
	return &Text{File: file, Data: data, origin: origin{n.Line, n.Column, true}, Documents: []*yaml.Node{n}}
}

// Portion makes a text of some of this one, whose lines have the same numbers.
func (t *Text) Portion(content string) *Text {
	return &Text{File: t.File, Outer: t, origin: t.origin, Data: []byte(content)}
}

// StartLine returns the line of the user's file at which the text starts, give or take one.
func (t *Text) StartLine() int { return t.origin.line }

// FirstWithContent returns the first document that is not empty, or nil.
func FirstWithContent(documents []*yaml.Node) *yaml.Node {
	for _, document := range documents {
		if !yamlnode.IsNull(document) {
			return document
		}
	}
	return nil
}

// String returns the text in UTF-8, without a byte order mark.
func (t *Text) String() string { return yamlnode.UTF8(t.Data) }

// line returns a line of the text, counting from 1, or "" past its end.
func (t *Text) line(n int) string {
	if n < 1 || n > t.lineCount() {
		return ""
	}
	return t.lines[n-1]
}

func (t *Text) lineCount() int {
	if t.lines == nil {
		t.lines = strings.Split(strings.TrimSuffix(t.String(), "\n"), "\n")
	}
	return len(t.lines)
}

// Find marks the position of a pattern's first group, or returns nil.
func (t *Text) Find(pattern lazyregexp.Regexp) *yaml.Node {
	content := t.String()
	match := pattern().FindStringSubmatchIndex(content)
	if match == nil {
		return nil
	}
	at := yamlnode.PositionOf(content, match[2])
	return t.At(at.Line, at.Column)
}

// HasFileName reports whether the input says what a text's file is called.
func (t *Text) HasFileName() bool {
	if t.Outer == nil {
		return t.File != Stdin && !strings.HasPrefix(t.File, "/dev/")
	}
	return t.Object != "" || strings.ContainsAny(t.Name, "./") && !HasPlaceholder(path.Base(t.Name))
}
