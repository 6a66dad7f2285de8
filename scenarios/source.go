package scenarios

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/filetype"
	"github.com/ratelab/ratelab/internal/yamlnode"
)

// A Source is a scenario's parsed file, before its params are filled in.
type Source struct {
	Name    string
	Builtin bool
	root    *yaml.Node
}

// Recognize reports whether the start of a file is that of a scenario, and not of a trace.
func Recognize(start []byte) bool {
	// Without its zero bytes and its byte order mark, UTF-16 reads as ASCII does.
	text := bytes.TrimLeft(bytes.ReplaceAll(start, []byte{0}, nil), "\ufeff\xff")
	return filetype.Archive(start) == "" && filetype.Of(string(text)) == filetype.Scenario
}

// Parse reads a scenario's YAML. Paths in it start from the folder of name.
func Parse(name string, data []byte) (*Source, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, syntaxError(name, data, err)
		}
		if node := document.Content[0]; !yamlnode.IsNull(node) && root != nil {
			return nil, Place{name, node.Line, node.Column}.Error("syntax", "a second document starts here", "keep one scenario in each file")
		} else if !yamlnode.IsNull(node) {
			root = node
		}
	}
	if root == nil {
		return nil, Place{name, 1, 1}.Error("syntax", "the file is empty", "`ratelab scenarios burst` prints a scenario to start from")
	}
	if err := yamlnode.CheckExpansion(name, root); err != nil {
		return nil, err
	}
	return &Source{Name: name, root: root}, nil
}

// Resolve fills in the params, with the given ones replacing the file's, and checks the whole.
func (s *Source) Resolve(set map[string]float64) (*Scenario, error) {
	d := &decoder{file: s.Name, dir: filepath.Dir(s.Name)}
	scenario := d.scenario(s.root, set)
	if len(d.errors) > 0 {
		return nil, d.errors
	}
	return scenario, nil
}

var (
	errorLine   = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	quotedText  = regexp.MustCompile(`"[^"]*"|'[^']*'|#.*`)
	placeholder = regexp.MustCompile(`\$\{|\{ *i\b *[^ :a-z]`)
)

const quoteBraces = "inside {...} or [...], and at its start, YAML needs quotes around a value that holds braces: {namespace: \"team-{i}\"}"

func syntaxError(name string, data []byte, err error) error {
	place, message := Place{File: name, Line: 1}, err.Error()
	if m := errorLine.FindStringSubmatch(message); m != nil {
		message = message[len(m[0]):]
		if line, err := strconv.Atoi(m[1]); err == nil {
			place.Line = line
		}
	}
	// The parser names the line before the collection that it gave up on. If
	// quoting one line's braces gets it further, that line is the cause.
	lines := strings.Split(string(data), "\n")
	const lookAhead = 40
	for i := max(0, place.Line-2); i < min(len(lines), place.Line+lookAhead); i++ {
		if placeholder.MatchString(quotedText.ReplaceAllString(lines[i], "")) && mendedBy(lines, i, err) {
			return Place{File: name, Line: i + 1}.Error("quote-braces", "a value with braces has no quotes", quoteBraces)
		}
	}
	for i := max(0, place.Line-2); i < min(len(lines), place.Line+1); i++ {
		if at := (Place{File: name, Line: i + 1}); strings.HasPrefix(lines[i], "```") {
			return at.Error("syntax", "this is a Markdown fence, copied along with the scenario", "remove the lines that start with ```")
		} else if strings.Contains(lines[i], "\u00a0") {
			return at.Error("syntax", "this line has a no-break space, as text copied from a web page may", "retype its spaces")
		}
	}
	return place.Error("syntax", "this is not valid YAML: "+message, "check the indentation (spaces only), brackets and quotes from this line on")
}

var bracedPart = regexp.MustCompile(`\$\{[^{}]*\}|\{ *i\b[^{}:]*\}`)

// mendedBy reports whether dropping the placeholders up to a line changes the parser's error.
func mendedBy(lines []string, last int, failure error) bool {
	head := strings.Join(lines[:last+1], "\n")
	for range 2 { // ${...} may stand inside {i...}
		head = bracedPart.ReplaceAllString(head, "x")
	}
	var node yaml.Node
	err := yaml.Unmarshal([]byte(head+"\n"+strings.Join(lines[last+1:], "\n")), &node)
	return err == nil || err.Error() != failure.Error()
}

func isDiagnostic(err error) bool {
	_, is := errors.AsType[diag.List](err)
	return is
}
