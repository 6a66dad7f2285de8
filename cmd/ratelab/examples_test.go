package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/ratelab/ratelab/scenarios"
)

// TestHelpExamples runs each verb's examples in order, in a copy of the docs' example files.
func TestHelpExamples(t *testing.T) {
	root := newRootCommand()
	for _, verb := range append(root.Commands(), root) {
		if verb.Name() == "load" || verb.Name() == "probe" {
			continue // its examples need servers, which its own tests start
		}
		t.Run(verb.Name(), func(t *testing.T) {
			t.Parallel()
			folder := t.TempDir()
			if err := os.CopyFS(folder, os.DirFS("../../docs/examples")); err != nil ||
				!strings.Contains(verb.Example, "ratelab") {
				t.Fatalf("%v; the examples are %q", err, verb.Example)
			}
			shell := exec.CommandContext(t.Context(), "sh", "-exc", verb.Example)
			shell.Dir = folder
			if output, err := shell.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}

func TestBuiltinsMeetTheirExpectations(t *testing.T) {
	for _, name := range scenarios.Names() {
		output, err := exec.CommandContext(t.Context(), "ratelab", "run", name).CombinedOutput()
		if err != nil || !strings.Contains(string(output), "\nmet ") {
			t.Errorf("%s: %v\n%s", name, err, output)
		}
		if text, _ := scenarios.Text(name); !strings.HasPrefix(string(text), "# ") {
			t.Errorf("%s does not open with a comment on the source of its figures", name)
		}
	}
}
