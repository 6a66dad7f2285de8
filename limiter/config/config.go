// Package config loads the limits in a config argument, of whichever of the Kinds they are.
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
	"github.com/ratelab/ratelab/limiter/source"
)

// A Config is one set of limits that can be replayed.
type Config struct {
	Name     string            // as the user typed it
	Files    []string          // every file read, including those that a path: names
	Contents map[string][]byte // the bytes of each of Files, exactly as they were read
	Policy   limiter.Policy
	Warnings diag.List
}

// Load reads a value of --config: a file, "-" for stdin, one of the Builtins, or several of these joined by commas.
// "#2" at its end chooses the second of several sets of limits. Paths start at dir. The options are those of
// Options that the user gave. Errors in the files come back as a diag.List.
func Load(arg, dir string, stdin io.Reader, options ...source.Option) (*Config, error) {
	r, err := read(arg, dir, stdin, options)
	if err != nil {
		return nil, err
	}
	return onlySet(r, arg, chooseByFlag(arg))
}

// LoadForPlan is Load for a file that limits are about to be added to.
// If its only error is that it has no limits yet, it gives a Config whose Policy is nil.
func LoadForPlan(arg, dir string, stdin io.Reader, options ...source.Option) (*Config, error) {
	r, err := read(arg, dir, stdin, options)
	if err != nil {
		return nil, err
	}
	if set := r.Sets[0]; len(r.Sets) == 1 && set.MissingLimitsRule != "" {
		set.Diagnostics = slices.DeleteFunc(set.Diagnostics, func(d diag.Diagnostic) bool {
			return d.Rule == set.MissingLimitsRule
		})
	}
	return onlySet(r, arg, chooseByFlag(arg))
}

func chooseByFlag(arg string) func(n int) string {
	return func(n int) string { return fmt.Sprintf("--config '%s#%d'", arg, n) }
}

// Inline reads a config that is written out in a scenario.
func Inline(file string, node *yaml.Node, options ...source.Option) (*Config, error) {
	if yamlnode.Is(node, yaml.DocumentNode) {
		node = node.Content[0]
	}
	if err := yamlnode.CheckExpansion(file, node); err != nil {
		return nil, err
	}
	node = yamlnode.Unalias(node)
	for _, k := range Kinds {
		if k.Reader.CompleteInline != nil {
			node = k.Reader.CompleteInline(node)
		}
	}
	given := []*source.Text{source.TextOf(file, node)}
	r, err := source.Find(source.Request{Readers: readers(), Given: given, Options: options})
	if err != nil {
		return nil, err
	}
	c, err := onlySet(r, file, func(n int) string { return fmt.Sprintf("keep only set %d", n) })
	if err == nil {
		c.Files = c.Files[1:] // the scenario is the caller's to account for
		delete(c.Contents, file)
	}
	return c, err
}

// onlySet returns the one set that was found. It never guesses among several.
func onlySet(r source.Result, name string, howToChoose func(n int) string) (*Config, error) {
	diagnostics := diagnosticsOf(r)
	if len(r.Sets) > 1 && slices.ContainsFunc(r.Sets, func(s *source.Set) bool { return s.Policy != nil }) {
		const listed = 10
		choices := []string{"choose one:"}
		for i, set := range r.Sets[:min(len(r.Sets), listed)] {
			choices = append(choices, fmt.Sprintf("%s  (line %d: %s)", howToChoose(i+1), set.Line, describe(set)))
		}
		diagnostics = append(diagnostics, diag.Diagnostic{
			File: r.Sets[1].File, Severity: diag.Error, Line: r.Sets[1].Line, Column: 1, Rule: ruleSeveralSets,
			Message: fmt.Sprintf("there are %d different sets of limits, and only one can be replayed", len(r.Sets)),
			Fix:     strings.Join(choices, "\n"),
		})
	}
	if diagnostics.Has(diag.Error) {
		return nil, diagnostics
	}
	return &Config{
		Name: name, Files: r.Files, Contents: r.Contents, Policy: r.Sets[0].Policy, Warnings: diagnostics,
	}, nil
}

// describe tells a set from others in a few words.
func describe(set *source.Set) string {
	if set.Policy == nil {
		return "has errors"
	}
	reader := readerOf(set.Policy)
	if reader.FormatLimits == nil {
		return reader.Contents
	}
	return reader.FormatLimits(set.Policy)
}
