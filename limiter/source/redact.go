package source

import (
	"github.com/ratelab/ratelab/internal/lazyregexp"
)

// Elided stands in a message for a word of the file that may be a secret.
const Elided = "…"

// IfHarmless returns a word from the file if it has a harmless shape, and otherwise Elided.
func IfHarmless(word string, harmless lazyregexp.Regexp) string {
	if harmless().MatchString(word) {
		return word
	}
	return Elided
}
