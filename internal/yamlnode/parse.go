package yamlnode

import (
	"bytes"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
)

// Parse returns the root of each document that is not empty. They are safe to walk.
// Its error is a diag.List, under RuleSyntax or RuleTooLarge.
func Parse(file string, data []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	var size Expansion
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			return nil, diag.List{Explain(data, err).Diagnostic(file)}
		}
		root := document.Content[0]
		if err := size.Check(file, root); err != nil {
			return nil, err
		}
		if !IsNull(root) {
			roots = append(roots, root)
		}
	}
}
