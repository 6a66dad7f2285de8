package yamlnode

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestOwnKeysBeatMergedOnesAndTheFirstMergeWins(t *testing.T) {
	var document yaml.Node
	const text = "- &first {a: 1, b: 1, <<: {d: 1}}\n- {<<: [*first, {b: 2, c: 2}, 7], a: 3, a: 4}"
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	m := MappingOf(document.Content[0].Content[1])
	var got []string
	for _, e := range append(m.Entries, m.Repeated...) {
		got = append(got, e.Key.Value+"="+e.Value.Value)
	}
	if strings.Join(got, " ") != "a=3 b=1 d=1 c=2 a=4" || len(m.Repeated) != 1 || len(m.Merged) != 3 {
		t.Errorf("got %v, with %d repeated and %d merged", got, len(m.Repeated), len(m.Merged))
	}
}
