package yamlnode

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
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

func parseOne(t *testing.T, text string) *yaml.Node {
	t.Helper()
	roots, err := Parse("f.yaml", []byte(text))
	if err != nil || len(roots) != 1 {
		t.Fatalf("got %d documents and %v", len(roots), err)
	}
	return roots[0]
}

func TestKubernetesLetsALaterMergeBeatAnOwnKey(t *testing.T) {
	root := parseOne(t, "---\n---\nbase: &base {a: merged}\nuse: {a: own, b: 1, <<: *base}")
	use := Get(root, "use")
	if got := Find(use, "a"); got.Value.Value != "merged" || got.MergeKey == nil {
		t.Errorf("Find gave %q", got.Value.Value)
	}
	if m := MappingOf(use); m.Text("a") != "own" || len(m.Unknown("a")) != 1 {
		t.Errorf("MappingOf gave %q, and %d unknown keys", m.Text("a"), len(m.Unknown("a")))
	}
	alone, err := Marshal(use)
	if err != nil || TextAt(parseOne(t, string(alone)), "x|a") != "merged" {
		t.Errorf("Marshal gave %s and %v", alone, err)
	}
}

func TestLocate(t *testing.T) {
	root := parseOne(t, "labels:\n  a.io/b: x\nspec:\n  rules:\n  - verbs: [get]\n  - nouns: 1\n  rules.old: 2\n")
	for path, want := range map[string]string{
		"spec.rules[0].verbs":    "5:5 true",
		"spec.rules[0].verbs[0]": "5:13 true",
		"spec.rules[1].verbs":    "6:5 false",
		"spec.rules[2]":          "4:3 false",
		"spec.rules.old":         "7:3 true",
		"labels[a.io/b]":         "2:3 true",
		"status":                 "1:1 false",
	} {
		entry, found := Locate(root, path)
		if got := fmt.Sprintf("%d:%d %t", entry.Key.Line, entry.Key.Column, found); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestParseExplainsErrors(t *testing.T) {
	for _, c := range []struct{ text, position, words string }{
		{"a:\n  b: 1\n  c: 2\n d: 3\n", ":4:2:", "check the indentation"},
		{"a:\n\tb: 1\n", ":2:1:", "not tabs"},
		{"a: 1\npassword: *hunter2\n", ":2:11:", "quote a value"},
		{"```yaml\na: 1\n```\n", ":1:1:", "Markdown fence"},
		{"a\x00:\x00", ":1:1:", "UTF-16"},
		{"a: &a [*a]\n", ":1:8:", "[too-large]"},
	} {
		_, err := Parse("f.yaml", []byte(c.text))
		got := fmt.Sprint(err)
		if !strings.Contains(got, c.position) || !strings.Contains(got, c.words) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: got %s", c.text, got)
		}
	}
}

func FuzzLocate(f *testing.F) {
	f.Add("a: [{b: &x 1, <<: {c: *x}}]", "a[0].c")
	f.Fuzz(func(t *testing.T, text, path string) {
		roots, _ := Parse("f.yaml", []byte(text))
		for _, root := range roots {
			if entry, _ := Locate(root, path); entry.Key == nil || entry.Value == nil {
				t.Error("Locate gave no position")
			}
		}
	})
}

func TestExpansionCountsBytes(t *testing.T) {
	for copies, fits := range map[int]bool{14: true, 16: false} {
		_, err := Parse("a.yaml", []byte("- &a "+strings.Repeat("x", 1<<20)+strings.Repeat("\n- *a", copies)))
		if _, refused := errors.AsType[diag.List](err); refused == fits {
			t.Errorf("%d copies of 1 MiB: refused is %t", copies, refused)
		}
	}
}
