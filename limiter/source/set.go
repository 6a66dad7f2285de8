package source

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter"
)

// A Set is one set of limits in a file.
type Set struct {
	File        string
	Line        int
	Policy      limiter.Policy // Find makes it nil if the set has errors
	Diagnostics diag.List
	Notes       []string // how it was found, and what was assumed
	Unread      bool     // it is in a document that the server would not reach

	// MissingLimitsRule is set for a file that is only waiting for limits to be added.
	// It is the rule of the error that says so, which a plan for that file passes over.
	MissingLimitsRule string
}

// A Checker records what is wrong with a set, in one of the files that make it up.
type Checker struct {
	Set    *Set
	File   string
	Unread bool // nothing shows that a server reads these bytes, so no diagnostic quotes a server
}

// In returns a checker for another of the set's files.
func (c Checker) In(file string) Checker {
	c.File = file
	return c
}

// A Problem is a diagnostic before it is given a position and a severity.
type Problem struct {
	Rule, Message string
	Server        string // the error that the real server gives, if it gives one
	Fix           string
}

// At makes the problem a diagnostic.
func (p Problem) At(file string, n *yaml.Node, severity diag.Severity) diag.Diagnostic {
	return diag.Diagnostic{
		File: file, Severity: severity, Line: n.Line, Column: n.Column,
		Rule: p.Rule, Message: p.Message, Server: p.Server, Fix: p.Fix,
	}
}

// Fail records an error.
func (c Checker) Fail(at *yaml.Node, p Problem) { c.Report(at, p, diag.Error) }

// Warn records a warning.
func (c Checker) Warn(at *yaml.Node, p Problem) { c.Report(at, p, diag.Warning) }

// Report records a problem with the given severity.
func (c Checker) Report(at *yaml.Node, p Problem, severity diag.Severity) {
	if c.Unread {
		p.Server = ""
	}
	c.Set.Diagnostics = append(c.Set.Diagnostics, p.At(c.File, at, severity))
}

// Note says how the set was found, or what was assumed.
func (c Checker) Note(format string, args ...any) {
	c.Set.Notes = append(c.Set.Notes, fmt.Sprintf(format, args...))
}

// Failed reports whether the set has errors.
func (s *Set) Failed() bool { return s.Diagnostics.Has(diag.Error) }

// identity is equal for two valid sets that give the same verdicts.
func (s *Set) identity() string {
	var terms []string
	for _, setting := range s.Policy.Settings() {
		terms = append(terms, string(setting.JSON))
	}
	slices.Sort(terms)
	return fmt.Sprint(s.Policy.Kind().Name, terms)
}

// distinct drops the empty sets and joins those that repeat an earlier one.
func distinct(sets []*Set) []*Set {
	var kept []*Set
	first := map[string]*Set{}
	for _, s := range sets {
		switch {
		case s.Failed():
			s.Policy = nil
			kept = append(kept, s)
		case s.Policy == nil:
		case first[s.identity()] != nil:
			earlier := first[s.identity()]
			earlier.Diagnostics = append(earlier.Diagnostics, s.Diagnostics...)
		default:
			first[s.identity()] = s
			kept = append(kept, s)
		}
	}
	return kept
}
