package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ratelab/ratelab/internal/yamlnode"
)

// A text is what some program will read as a whole file: one of the user's
// files, or a string in one. Its nodes are located in the user's file.
type text struct {
	file   string
	data   []byte // what a server would be given
	origin origin
	outer  *text  // the text that holds this one
	name   string // the path or file name that it is given there

	object  string  // the ConfigMap or Secret that it is a key of
	excerpt bool    // it is shown or piped somewhere, so it may be part of a file, or several files
	changed bool    // a script edits it after writing it
	writer  *launch // the container whose script writes it
	reader  *launch // the server whose flag names it

	language  language
	documents []*yaml.Node  // all of them, or the first few of a large file
	rest      *yaml.Decoder // the others, which are parsed one at a time
	broken    error         // why the document after these does not parse
	scope     *scope
	claimed   bool // a path: names it, so it is no set of limits on its own
	lines     []string
}

// An origin is where a text starts in its file.
type origin struct {
	line, column int
	pinned       bool // its lines are not the file's, so all of it is located at the start
}

func (o origin) place(line, column int) (int, int) {
	if o.pinned {
		return o.line, o.column
	}
	return o.line + line, o.column + column
}

// at returns an empty node that marks a place in the text.
func (t *text) at(line, column int) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode}
	n.Line, n.Column = t.origin.place(line, column)
	return n
}

// root returns the first document, or an empty one.
func (t *text) root() *yaml.Node {
	if len(t.documents) == 0 {
		return t.at(1, 1)
	}
	return t.documents[0]
}

// The two escapes of JSON's that the YAML parser lacks.
var (
	jsonSurrogate = pattern(`\\u[dD][89a-fA-F][0-9a-fA-F]{2}`)
	jsonSlash     = strings.NewReplacer(`\\`, `\\`, `\/`, `/`)
)

// firstDocument matches a YAML file up to the --- that ends its first document.
var firstDocument = pattern(`(?ms)\A(.*?^[^#%\s-].*?)^---\s`)

// parse fills in the documents. Its error is the size limit's.
func (t *text) parse(size *expansion) error {
	data := t.data
	if json.Valid(data) {
		data = jsonSurrogate().ReplaceAllLiteral([]byte(jsonSlash.Replace(string(data))), []byte(`\ufffd`))
	}
	t.rest = yaml.NewDecoder(bytes.NewReader(data))
	// Two documents with content show how the server would take the file. A small file is kept whole.
	const fewNodes = 10_000
	for start, filled := size.written, 0; filled < 2 || size.written-start < fewNodes; {
		document, err := t.next(size)
		if err != nil {
			t.documents = nil
			return err
		}
		if document == nil {
			break
		}
		if !yamlnode.IsNull(document) {
			filled++
		} else if len(t.documents) > 1 {
			continue
		}
		t.documents = append(t.documents, document)
	}
	if t.documents == nil && t.broken != nil {
		// This parser reads further ahead than the server's, which may never meet the fault.
		if match := firstDocument().FindStringSubmatch(t.String()); match != nil {
			alone := &text{file: t.file, outer: t.outer, origin: t.origin, data: []byte(match[1])}
			err := alone.parse(size)
			t.documents = alone.documents
			return err
		}
	}
	return nil
}

// next parses one more document. It returns nil at the end of the text, or where that is broken.
func (t *text) next(size *expansion) (*yaml.Node, error) {
	if t.rest == nil {
		return nil, nil
	}
	var document yaml.Node
	if err := t.rest.Decode(&document); err != nil {
		if t.rest = nil; !errors.Is(err, io.EOF) {
			t.broken = err
		}
		return nil, nil
	}
	root := document.Content[0]
	if t.outer != nil {
		t.relocate(root)
	}
	clear(size.anchors)
	return root, size.check(t.file, root)
}

func (t *text) relocate(n *yaml.Node) {
	n.Line, n.Column = t.origin.place(n.Line, n.Column)
	for _, child := range n.Content {
		t.relocate(child)
	}
}

// partOf makes a text of a node that an installer will write out as a file.
func partOf(file string, n *yaml.Node) *text {
	data, err := yaml.Marshal(standalone(n, map[*yaml.Node]string{}))
	return &text{file: file, data: data, origin: origin{n.Line, n.Column, true}, documents: []*yaml.Node{n}, broken: err}
}

// String returns the text in UTF-8, without a byte order mark.
func (t *text) String() string {
	plain, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), t.data)
	return string(plain)
}

// line returns a line of the text, counting from 1, or "" past its end.
func (t *text) line(n int) string {
	if n < 1 || n > t.lineCount() {
		return ""
	}
	return t.lines[n-1]
}

func (t *text) lineCount() int {
	if t.lines == nil {
		t.lines = strings.Split(strings.TrimSuffix(t.String(), "\n"), "\n")
	}
	return len(t.lines)
}

// atOffset marks the place of a byte of content, which is the text or its String.
func (t *text) atOffset(content string, offset int) *yaml.Node {
	before := content[:max(0, min(offset, len(content)))]
	return t.at(1+strings.Count(before, "\n"), 1+len([]rune(before[strings.LastIndexByte(before, '\n')+1:])))
}

// hasFileName reports whether the input says what a text's file is called.
func (t *text) hasFileName() bool {
	if t.outer == nil {
		return t.file != Stdin && !strings.HasPrefix(t.file, "/dev/")
	}
	return t.object != "" || strings.ContainsAny(t.name, "./") && !templateMark().MatchString(path.Base(t.name))
}
