package container

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func describe(texts []Text) string {
	var parts []string
	for _, t := range texts {
		part := fmt.Sprintf("%s@%d %q", t.Name, t.Line, t.Data)
		if t.Changed {
			part += " changed"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

var scripts = map[string]string{
	"cat >f <<E\na\nE":                           `f@2 "a\n"`,
	"cat <<E | sudo tee f g >/dev/null\na\nE":    `f@2 "a\n", g@2 "a\n"`,
	"X=1\ncat >f <<E\n$X \\$X $Y ${Y:-2}\nE":     `f@3 "1 $X ${Y} ${...}\n"`,
	"X=1\ncat >f <<'E'\n$X \\$X\nE":              `f@3 "$X \\$X\n"`,
	"X=1; X=2\necho $X >f":                       `f@2 "${X}\n"`,
	"X=1; read X\necho $X >f":                    `f@2 "${X}\n"`,
	"echo a >~/f":                                `~/f@1 "a\n"`,
	"echo a >f; echo b >>f":                      `f@1 "a\nb\n"`,
	"echo a >f; echo b >f":                       `f@1 "b\n"`,
	"echo a >f; date >>f":                        `f@1 "a\n" changed`,
	"echo a >f; if x; then echo b >>f; fi":       `f@1 "a\n" changed`,
	"echo a >f; date >f":                         ``,
	"echo a | sed s/a/b/ >f":                     `f@1 "a\n" changed`,
	"{ echo a; printf '%s-' b c; } >f":           `f@1 "a\nb-c-"`,
	"echo a >f.yaml; mv f.yaml /etc/":            `/etc/f.yaml@1 "a\n"`,
	"echo a 2>f":                                 `@1 "a\n"`,
	"sh -c 'a\nb'":                               `@1 "a\nb"`,
	"install -m 600 /dev/stdin f.yml <<E\na\nE":  `f.yml@2 "a\n"`,
	"if x; then echo a >f; else echo b >f; fi\n": `f@1 "a\n", f@1 "b\n"`,
}

func TestShellFollowsTextsToFiles(t *testing.T) {
	for source, want := range scripts {
		script, err := Shell(source)
		if got := describe(script.Texts); got != want || err != nil {
			t.Errorf("%q: got %s (%v), want %s", source, got, err, want)
		}
	}
}

func TestLooksLikeYAML(t *testing.T) {
	for source, want := range map[string]bool{
		"# note\na: b\n  c: [":              true,
		"a: |\n  x = 1\n  y = 2\n  z = 3\n": true,
		"{\"a\": 1,}":                       true,
		"{{- if .on }}\na: b":               true,
		"Note: this is prose: see?":         false,
		"[Service]\nExecStart=a":            false,
		"X = \"\"\"\na: b\nc: d\n\"\"\"":    false,
		"#!/bin/sh\na: b":                   false,
	} {
		if LooksLikeYAML(source) != want {
			t.Errorf("%q: want %t", source, want)
		}
	}
}

func TestWhatWouldExhaustAParserIsRefused(t *testing.T) {
	_, brackets := Shell("#!/bin/sh\n" + strings.Repeat("(", 100_000))
	_, copies := Shell("echo " + strings.Repeat("a", 100_000) + " >f\n" + manyCopies())
	_, operators := Terraform("locals {\na = " + strings.Repeat("!", 500_000) + "b\n}")
	_, directives := Terraform("locals {\na = \"" + strings.Repeat("%{if a}", 100_000) + "\"\n}")
	_, lists := Markdown(strings.Repeat("- ", 50_000) + "```")
	for i, err := range []error{brackets, copies, operators, directives, lists} {
		if !errors.Is(err, ErrTooLarge) {
			t.Errorf("input %d: got %v", i, err)
		}
	}
}

func manyCopies() string {
	var b strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&b, "cp f %d.yaml\n", i)
	}
	return b.String()
}

func FuzzContainers(f *testing.F) {
	for source := range scripts {
		f.Add(source)
	}
	f.Add("locals {\n a = \"${local.b}\"\n b = yamlencode({c = [-1, local.a]})\n}\n" +
		"dynamic \"d\" {\n e = <<-E\n f\n E\n}")
	f.Add("# A\n\n1. Do:\n\n   ```yaml\n   a: b\n   ```\n")
	f.Fuzz(func(t *testing.T, source string) {
		script, _ := Shell(source)
		blocks, _ := Markdown(source)
		_, _ = Terraform(source)
		for _, text := range append(script.Texts, blocks...) {
			if text.Line < 1 || text.Column < 1 || text.Line > 1+strings.Count(source, "\n") {
				t.Errorf("%+v is outside %q", text, source)
			}
		}
	})
}
