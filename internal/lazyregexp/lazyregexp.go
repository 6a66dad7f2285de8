package config

import (
	"regexp"
	"sync"
)

// A lazyRegexp is compiled on first use, to keep start-up quick.
type lazyRegexp = func() *regexp.Regexp

func pattern(expr string) lazyRegexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
