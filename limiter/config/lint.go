package config

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/source"
)

// A Verdict is what lint has to say of one argument.
type Verdict struct {
	File        string
	Sets        []*source.Set
	Diagnostics diag.List
}

// Valid reports whether there are no errors.
func (v Verdict) Valid() bool { return !v.Diagnostics.Has(diag.Error) }

// Limits returns the limits in force in file order, of one set after another. An invalid file has none.
func (v Verdict) Limits() []limiter.Setting {
	limits := []limiter.Setting{}
	if v.Valid() {
		for _, set := range v.Sets {
			if !set.Unread {
				limits = append(limits, set.Policy.Settings()...)
			}
		}
	}
	return limits
}

// Lint checks every set of limits in an argument, which is as for Load, and
// leaves out the warnings of the ignored rules. Its error is for an argument
// that cannot be opened.
func Lint(arg string, stdin io.Reader, ignore []string, options ...source.Option) (Verdict, error) {
	r, err := read(arg, "", stdin, options)
	if err != nil {
		return Verdict{}, err
	}
	return Verdict{arg, r.Sets, slices.DeleteFunc(diagnosticsOf(r), func(d diag.Diagnostic) bool {
		return d.Severity == diag.Warning && slices.Contains(ignore, d.Rule)
	})}, nil
}

// ruleSeveralSets is the one rule of this package's own. docs/lint.md explains it.
const ruleSeveralSets = "several-sets"

// Rules lists the name of every rule of every kind, in alphabetical order.
func Rules() []string {
	rules := append([]string{ruleSeveralSets}, source.Rules...)
	for _, k := range Kinds {
		rules = append(rules, k.Reader.Rules...)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

// CheckRule returns an error for a name that is no rule's.
func CheckRule(name string) error {
	rules := Rules()
	if slices.Contains(rules, name) {
		return nil
	}
	if nearest, likely := diag.Nearest(name, rules); likely {
		return fmt.Errorf("there is no rule %q; did you mean %s?", name, nearest)
	}
	return fmt.Errorf("there is no rule %q; the rules are %s", name, strings.Join(rules, ", "))
}
