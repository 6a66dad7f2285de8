package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// inRepository makes a repository of the given files the working folder. In them, ' stands for a backtick.
func inRepository(t *testing.T, contents map[string]string) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the pages' commands need sh")
	}
	t.Chdir(t.TempDir())
	contents["docs/examples/in.txt"] = "one\n\ntwo\n"
	for path, content := range contents {
		if err := update(filepath.FromSlash(path), []byte(ticks(content)), false); err != nil {
			t.Fatal(err)
		}
	}
}

func ticks(text string) string { return strings.ReplaceAll(text, "'", "`") }

func wantFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != ticks(want) {
		t.Errorf("%s (%v):\n%s\nwant:\n%s", path, err, got, ticks(want))
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestOutputIsRewritten(t *testing.T) {
	for name, c := range map[string]struct{ before, after string }{
		"old output":  {"'''console\n$ cat in.txt\nold\n'''\n", "'''console\n$ cat in.txt\none\n\ntwo\n'''\n"},
		"in a list":   {"  '''console\n  $ cat in.txt\n  '''", "  '''console\n  $ cat in.txt\n  one\n\n  two\n  '''"},
		"continued":   {"'''console\n$ echo a \\\n  b >&2\n'''", "'''console\n$ echo a \\\n  b >&2\na b\n'''"},
		"exit status": {"'''console\n$ exit 2\n$ echo $?\n'''", "'''console\n$ exit 2\n$ echo $?\n2\n'''"},
		"hidden": {
			"<!-- $ echo a > f -->\n'''console\n$ cat f\n'''", "<!-- $ echo a > f -->\n'''console\n$ cat f\na\n'''",
		},
		"other fences": {"''''md\n'''console\n$ exit 2\n'''\n''''", "''''md\n'''console\n$ exit 2\n'''\n''''"},
	} {
		t.Run(name, func(t *testing.T) {
			inRepository(t, map[string]string{"README.md": c.before})
			if err := refresh("", nil, false); err != nil {
				t.Fatal(err)
			}
			wantFile(t, "README.md", c.after)
		})
	}
}

func TestCheckFailsUntilRefreshed(t *testing.T) {
	const page = "'''console\n$ echo new | tee a.svg\n'''\n![](img/a.svg)\n"
	inRepository(t, map[string]string{"README.md": "", "docs/a.md": page, "docs/img/a.svg": "old\n"})
	err := refresh("", nil, true)
	wantError(t, err, "a.md is stale")
	wantError(t, err, "a.svg is stale")
	wantFile(t, "docs/a.md", page)
	wantFile(t, "docs/img/a.svg", "old\n")

	for _, check := range []bool{false, true} {
		if err := refresh("", nil, check); err != nil {
			t.Fatal(err)
		}
	}
	wantFile(t, "docs/img/a.svg", "new\n")
}

func TestFaultyPages(t *testing.T) {
	for want, contents := range map[string]map[string]string{
		"README.md:2: exit 2: exit status 2": {"README.md": "\n'''console\n$ exit 2\n'''"},
		"never ends":                         {"README.md": "'''console\n$ true"},
		"needs a line that starts":           {"README.md": "'''console\noutput\n'''"},
		"would read as a command":            {"README.md": "'''console\n$ echo $ true\n'''"},
		"none of its commands writes a.svg":  {"README.md": "![](docs/img/a.svg)", "docs/img/a.svg": "pasted"},
		"no page links":                      {"README.md": "", "docs/img/a.svg": "left over"},
		"draws it differently": {
			"README.md": "<!-- $ echo 1 > a.svg -->\n![](docs/img/a.svg)",
			"docs/a.md": "<!-- $ echo 2 > a.svg -->\n![](img/a.svg)",
		},
	} {
		t.Run(want, func(t *testing.T) {
			inRepository(t, contents)
			wantError(t, refresh("", nil, false), want)
		})
	}
}
