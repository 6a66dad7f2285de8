package scenarios

import (
	"bytes"
	"path/filepath"

	"go.yaml.in/yaml/v3"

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
	roots, err := yamlnode.Parse(name, data)
	switch {
	case err != nil:
		return nil, blameBraces(name, data, err)
	case len(roots) == 0:
		return nil, Position{name, 1, 1}.Error(yamlnode.RuleSyntax, "the file is empty",
			"`ratelab scenarios burst` prints a scenario to start from")
	case len(roots) > 1:
		return nil, Position{name, roots[1].Line, roots[1].Column}.Error(yamlnode.RuleSyntax,
			"a second document starts here", "keep one scenario in each file")
	}
	return &Source{Name: name, root: roots[0]}, nil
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
