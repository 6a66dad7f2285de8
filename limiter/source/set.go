package config

import (
	"cmp"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter"
)

// A Set is one set of limits in a file.
type Set struct {
	File   string
	Line   int
	Policy limiter.Policy // nil if the set has errors
	Notes  []string       // how it was found, and what was assumed
	Unread bool           // it is in a document that kube-apiserver would not reach

	diagnostics     diag.List
	general         diag.List // of the flags, and of the files as a whole
	forOtherPlugins bool      // it is an AdmissionConfiguration in which nothing is meant for EventRateLimit
}

// A checker records what is wrong with a set, in one of the files that make it up.
type checker struct {
	set    *Set
	file   string
	unread bool // nothing shows that a server reads these bytes, so no fault speaks for one
}

// in returns a checker for another of the set's files.
func (c checker) in(file string) checker {
	c.file = file
	return c
}

// stops ends the message of a fault on which the server exits.
func (c checker) stops() string {
	if c.unread {
		return ", which would stop an API server that read it"
	}
	return ", so the API server will not start"
}

// refuses ends the message of a fault that the plugin's validation finds.
func (c checker) refuses() string {
	if c.unread {
		return c.stops()
	}
	return ", so the API server will refuse this config"
}

// A fault is a diagnostic before it is given a place and a severity.
type fault struct{ rule, message, server, fix string }

func (f fault) at(file string, n *yaml.Node, severity diag.Severity) diag.Diagnostic {
	return diag.Diagnostic{
		File: file, Severity: severity, Line: n.Line, Column: n.Column,
		Rule: f.rule, Message: f.message, Server: f.server, Fix: f.fix,
	}
}

func (c checker) fail(at *yaml.Node, f fault) { c.report(at, f, diag.Error) }
func (c checker) warn(at *yaml.Node, f fault) { c.report(at, f, diag.Warning) }

func (c checker) report(at *yaml.Node, f fault, severity diag.Severity) {
	if c.unread {
		f.server = ""
	}
	c.set.diagnostics = append(c.set.diagnostics, f.at(c.file, at, severity))
}

func (c checker) note(format string, args ...any) {
	c.set.Notes = append(c.set.Notes, fmt.Sprintf(format, args...))
}

func (s *Set) failed() bool { return s.diagnostics.Has(diag.Error) }

// identity is equal for two valid sets that give the same verdicts.
func (s *Set) identity() string {
	var terms []string
	for _, setting := range s.Policy.Settings() {
		terms = append(terms, string(setting.JSON))
	}
	slices.Sort(terms)
	return fmt.Sprint(terms)
}

// distinct drops the empty sets and joins those that repeat an earlier one.
func distinct(sets []*Set) []*Set {
	var kept []*Set
	first := map[string]*Set{}
	for _, s := range sets {
		switch {
		case s.failed():
			s.Policy = nil
			kept = append(kept, s)
		case s.Policy == nil:
		case first[s.identity()] != nil:
			twin := first[s.identity()]
			twin.diagnostics = append(twin.diagnostics, s.diagnostics...)
		default:
			first[s.identity()] = s
			kept = append(kept, s)
		}
	}
	return kept
}

// tidy sorts diagnostics by place, and drops those that repeat another: a
// part with an anchor is checked once for each alias, and a key that the outer
// decoder refuses need not also be reported as one that the inner would ignore.
func tidy(all diag.List, files []string) diag.List {
	type place struct {
		file, rule   string
		line, column int
	}
	failed := map[place]bool{}
	for _, d := range all {
		if d.Severity == diag.Error {
			failed[place{d.File, d.Rule, d.Line, d.Column}] = true
		}
	}
	kept := diag.List{}
	seen := map[diag.Diagnostic]bool{}
	for _, d := range all {
		if !seen[d] && (d.Severity == diag.Error || !failed[place{d.File, d.Rule, d.Line, d.Column}]) {
			seen[d] = true
			kept = append(kept, d)
		}
	}
	slices.SortStableFunc(kept, func(a, b diag.Diagnostic) int {
		return cmp.Or(slices.Index(files, a.File)-slices.Index(files, b.File), a.Line-b.Line, a.Column-b.Column)
	})
	return kept
}
