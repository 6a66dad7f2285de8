package scenarios

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
)

const quoteBraces = "inside {...} or [...], and at its start, YAML needs quotes around a value that holds braces: " +
	`{namespace: "team-{i}"}`

var (
	quotedText       = regexp.MustCompile(`"[^"]*"|'[^']*'|#.*`)
	placeholderStart = regexp.MustCompile(`\$\{|\{ *i\b *[^ :a-z]`)
	placeholder      = regexp.MustCompile(`\$\{[^{}]*\}|\{ *i\b[^{}:]*\}`)
)

// blameBraces returns a clearer error for a syntax error that comes from a {i} or ${...} with no quotes.
// It returns any other error as it is.
func blameBraces(name string, data []byte, err error) error {
	failure, isDiagnostic := errors.AsType[diag.List](err)
	if !isDiagnostic || failure[0].Rule != yamlnode.RuleSyntax {
		return err
	}
	// The parser names a line near the start of the collection that it gave up on, so the cause may come later.
	const lookAhead = 40
	lines := strings.Split(yamlnode.UTF8(data), "\n")
	for i := max(0, failure[0].Line-2); i < min(len(lines), failure[0].Line+lookAhead); i++ {
		unquoted := quotedText.ReplaceAllString(lines[i], "")
		if placeholderStart.MatchString(unquoted) && !failsWithoutPlaceholders(name, lines, i, failure) {
			return Position{File: name, Line: i + 1}.Error("quote-braces", "a value with braces has no quotes",
				quoteBraces)
		}
	}
	return err
}

// failsWithoutPlaceholders reports whether a file fails in the same way once the placeholders up to a line are gone.
func failsWithoutPlaceholders(name string, lines []string, last int, failure diag.List) bool {
	head := strings.Join(lines[:last+1], "\n")
	for range 2 { // ${...} may stand inside {i...}
		head = placeholder.ReplaceAllString(head, "x")
	}
	_, err := yamlnode.Parse(name, []byte(head+"\n"+strings.Join(lines[last+1:], "\n")))
	again, _ := errors.AsType[diag.List](err)
	return slices.Equal(again, failure)
}
