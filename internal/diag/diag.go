// Package diag describes what is wrong in a user's file.
package diag

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/ratelab/ratelab/internal/words"
)

// Severity tells a file that cannot be used from one that misleads.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// A Diagnostic is a fault in a user's file: its place, its cause and its fix.
type Diagnostic struct {
	File     string   `json:"file,omitempty"`
	Severity Severity `json:"severity"`
	Line     int      `json:"line"`
	Column   int      `json:"column"`
	Rule     string   `json:"rule"`
	Message  string   `json:"message"`
	Server   string   `json:"server,omitempty"` // the real server's own words
	Fix      string   `json:"fix"`
}

// String gives the form that editors and CI logs link to a line.
func (d Diagnostic) String() string {
	var b strings.Builder
	b.WriteString(words.Printable(d.File))
	for _, n := range []int{d.Line, d.Column} {
		if n > 0 {
			fmt.Fprintf(&b, ":%d", n)
		}
	}
	fmt.Fprintf(&b, ": %s: %s", d.Severity, words.Printable(d.Message))
	if d.Rule != "" {
		fmt.Fprintf(&b, " [%s]", d.Rule)
	}
	if d.Server != "" {
		b.WriteString("\n  server: " + words.Printable(d.Server))
	}
	if d.Fix != "" {
		// A fix may show lines to paste.
		b.WriteString("\n  fix: " + strings.ReplaceAll(words.PrintableLines(d.Fix), "\n", "\n    "))
	}
	return b.String()
}

// List is all that one reading found. It serves as an error.
type List []Diagnostic

func (ds List) Error() string {
	lines := make([]string, len(ds))
	for i, d := range ds {
		lines[i] = d.String()
	}
	return strings.Join(lines, "\n")
}

// Has reports whether any diagnostic has the severity.
func (ds List) Has(severity Severity) bool {
	return slices.ContainsFunc(ds, func(d Diagnostic) bool { return d.Severity == severity })
}

// Nearest returns the valid word that is most like word, and whether it is
// near enough to be what a typist meant.
func Nearest(word string, valid []string) (nearest string, likely bool) {
	best := -1
	for _, candidate := range valid {
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate))
		if best < 0 || distance < best {
			nearest, best = candidate, distance
		}
	}
	return nearest, best >= 0 && best <= max(2, len(nearest)/3)
}

// A Failure is a check that failed. All outputs are still written, and the exit status is 1.
type Failure string

func (f Failure) Error() string { return string(f) }
