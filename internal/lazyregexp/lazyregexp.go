// Package lazyregexp compiles a regular expression on first use, to keep the program's start quick.
package lazyregexp

import (
	"regexp"
	"sync"
)

// A Regexp returns its compiled expression.
type Regexp = func() *regexp.Regexp

// New returns a Regexp that panics on first use if the expression is not valid.
func New(expr string) Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
