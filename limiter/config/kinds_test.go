package config

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/source"
)

var toyKind = &limiter.Kind{Name: "Toy"}

// A toyPolicy has a limit for each thing that its reader was given.
type toyPolicy struct {
	limiter.Policy
	names []string
}

func (toyPolicy) Kind() *limiter.Kind { return toyKind }

func (p toyPolicy) Settings() (settings []limiter.Setting) {
	for _, name := range p.names {
		settings = append(settings, limiter.Setting{Name: name})
	}
	return settings
}

var toyReader = &source.Reader{
	Contents:   "toy limits",
	Rules:      []string{"toy-rule"},
	Keywords:   []string{"toyratelimit"},
	Builtins:   []string{"toy-defaults"},
	Options:    []source.Option{{Name: "toy-size"}},
	Recognizes: func(n *yaml.Node) bool { return yamlnode.TextAt(n, "kind") == "ToyRateLimit" },
	Read: func(in source.Input) ([]*source.Set, error) {
		names := slices.Clone(in.Builtins)
		for _, d := range in.Documents {
			names = append(names, fmt.Sprintf("%s@%d", yamlnode.TextAt(d.Node, "metadata.name"), d.Node.Line))
		}
		set := in.NewSet()
		set.Policy = toyPolicy{names: append(names, "size="+in.Option("toy-size"))}
		return []*source.Set{set}, nil
	},
}

func TestAKindIsOneEntryInTheList(t *testing.T) {
	const toy = "{apiVersion: v1, kind: ToyRateLimit, metadata: {name: a}}\n"
	if got := transcript(lintText(t, []byte(toy))); got != "-:1:24 error not-modelled\n" {
		t.Errorf("before the kind is listed, got %s", got)
	}

	listed := Kinds
	t.Cleanup(func() { Kinds = listed })
	Kinds = append(slices.Clone(Kinds), Kind{toyKind, toyReader})

	for _, c := range []struct{ arg, stdin, want string }{
		{"-", toy + "---\n" + toy, "limits a@1 a@3 size=7."},
		{"-", "kind: List\nitems:\n- " + toy, "limits a@3 size=7."},
		{"-", "kind: ConfigMap\ndata:\n  toy.yaml: |\n    " + toy, "limits a@4 size=7."},
		{"-", "Apply this:\n\n```yaml\n" + toy + "```\n", "limits a@4 size=7."},
		{"toy-defaults", "", "limits toy-defaults size=7."},
		{"toy-defaults,-", toy, "limits toy-defaults a@1 size=7."},
		{"-", "a: b\n", "and no toy limits"},
		{"-", toy + "---\n" + shopPolicy, "(line 1: toy limits)"},
	} {
		loaded, err := Load(c.arg, t.TempDir(), strings.NewReader(c.stdin), source.Option{Name: "toy-size", Value: "7"})
		if got := outcome(loaded, err); !strings.Contains(got, c.want) || err == nil && len(loaded.Warnings) > 0 {
			t.Errorf("%s with %q: got %s, want %s and no warnings", c.arg, c.stdin, got, c.want)
		}
	}
	if CheckRule("toy-rule") != nil || !slices.Contains(Options(), toyReader.Options[0]) {
		t.Errorf("the rules are %v and the options %v", Rules(), Options())
	}
}
