package source

import (
	"strings"
	"testing"

	"github.com/ratelab/ratelab/internal/yamlnode"
)

func TestALargeFileIsNotHeldWhole(t *testing.T) {
	const documents = 3000
	large := &Text{Data: []byte(strings.Repeat("kind: ConfigMap\ndata: {a: b}\n---\n", documents))}
	if err := large.parse(&yamlnode.Expansion{}); err != nil {
		t.Fatal(err)
	}
	if len(large.Documents) > documents/2 {
		t.Errorf("%d documents are held at once", len(large.Documents))
	}
}
