package config

import (
	"cmp"
	"slices"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter/source"
)

// diagnosticsOf sorts all the diagnostics of a result by position, and drops those that repeat another:
// a part with an anchor is checked once for each alias, and a key that the outer
// decoder refuses need not also be reported as one that the inner would ignore.
func diagnosticsOf(r source.Result) diag.List {
	all := slices.Clone(r.General)
	for _, set := range r.Sets {
		all = append(all, set.Diagnostics...)
	}
	type position struct {
		file, rule   string
		line, column int
	}
	failed := map[position]bool{}
	for _, d := range all {
		if d.Severity == diag.Error {
			failed[position{d.File, d.Rule, d.Line, d.Column}] = true
		}
	}
	kept := diag.List{}
	seen := map[diag.Diagnostic]bool{}
	for _, d := range all {
		if !seen[d] && (d.Severity == diag.Error || !failed[position{d.File, d.Rule, d.Line, d.Column}]) {
			seen[d] = true
			kept = append(kept, d)
		}
	}
	slices.SortStableFunc(kept, func(a, b diag.Diagnostic) int {
		return cmp.Or(slices.Index(r.Files, a.File)-slices.Index(r.Files, b.File), a.Line-b.Line, a.Column-b.Column)
	})
	return kept
}
