// Package config finds limits in users' files, diagnoses them, and writes them back out.
//
// Whether kube-apiserver accepts a document is decided by Kubernetes' own
// decoders. A second, position-aware parse finds the documents and locates the faults.
package config

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/eventlimit"
)

// A Config is one set of limits that can be replayed.
type Config struct {
	Name     string            // as the user typed it
	Files    []string          // every file read, including those that a path: names
	Contents map[string][]byte // the bytes of each of Files, exactly as they were read
	Policy   limiter.Policy
	Warnings diag.List
}

// Load reads a value of --config: a file, "-" for stdin, or several files
// joined by commas. "#2" at its end chooses the second of several sets of
// limits. Paths start at dir. Faults in the files come back as limiter.Diagnostics.
func Load(arg, dir string, stdin io.Reader) (*Config, error) {
	r, err := read(arg, dir, stdin)
	if err != nil {
		return nil, err
	}
	return r.config(arg, chooseByFlag(arg))
}

// LoadForPlan is Load for a file that limits are about to be added to. An
// AdmissionConfiguration whose only fault is that it has no EventRateLimit
// entry gives a Config whose Policy is nil.
func LoadForPlan(arg, dir string, stdin io.Reader) (*Config, error) {
	r, err := read(arg, dir, stdin)
	if err != nil {
		return nil, err
	}
	if set := r.sets[0]; len(r.sets) == 1 && set.forOtherPlugins {
		set.diagnostics = slices.DeleteFunc(set.diagnostics, func(d diag.Diagnostic) bool {
			return d.Rule == rulePluginAbsent
		})
	}
	return r.config(arg, chooseByFlag(arg))
}

func chooseByFlag(arg string) func(n int) string {
	return func(n int) string { return fmt.Sprintf("--config '%s#%d'", arg, n) }
}

// Inline reads a config that is written out in a scenario. As no server reads
// that, its limits need no header.
func Inline(file string, node *yaml.Node) (*Config, error) {
	if is(node, yaml.DocumentNode) {
		node = node.Content[0]
	}
	if err := CheckExpansion(file, node); err != nil {
		return nil, err
	}
	node = yamlnode.Unalias(node)
	if findAnyCase(node, "limits").key != nil && findAnyCase(node, headerKeys...).key == nil {
		node = withHeader(node, node.Content...)
	}
	s := newSearch(partOf(file, node))
	r := reading{sets: s.run()}
	r.files, r.contents = s.files, s.contents
	c, err := r.config(file, func(n int) string { return fmt.Sprintf("keep only set %d", n) })
	if err == nil {
		c.Files = c.Files[1:] // the scenario is the caller's to account for
		delete(c.Contents, file)
	}
	return c, err
}

// config returns the one set that was found. It never guesses among several.
func (r reading) config(name string, howToChoose func(n int) string) (*Config, error) {
	diagnostics := r.diagnostics()
	if len(r.sets) > 1 && slices.ContainsFunc(r.sets, func(s *Set) bool { return s.Policy != nil }) {
		const listed = 10
		choices := []string{"choose one:"}
		for i, set := range r.sets[:min(len(r.sets), listed)] {
			choices = append(choices, fmt.Sprintf("%s  (line %d: %s)", howToChoose(i+1), set.Line, set.brief()))
		}
		diagnostics = append(diagnostics, diag.Diagnostic{
			File: r.sets[1].File, Severity: diag.Error, Line: r.sets[1].Line, Column: 1, Rule: ruleSeveralSets,
			Message: fmt.Sprintf("there are %d different sets of limits, and only one can be replayed", len(r.sets)),
			Fix:     strings.Join(choices, "\n"),
		})
	}
	if diagnostics.Has(diag.Error) {
		return nil, diagnostics
	}
	return &Config{Name: name, Files: r.files, Contents: r.contents, Policy: r.sets[0].Policy, Warnings: diagnostics}, nil
}

func (s *Set) brief() string {
	switch policy := s.Policy.(type) {
	case nil:
		return "has errors"
	case eventlimit.Policy:
		return spell(policy)
	}
	return "Kuadrant's policies"
}
