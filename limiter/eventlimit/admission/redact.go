package admission

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/lazyregexp"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/source"
)

// Users' files hold keys and passwords, and decoders quote what they trip
// over. So nothing of a file or a decoder is printed unless a pattern here
// knows it to be harmless.

var (
	// Go's names for types and fields. A number is quoted only for a numeric field, and those are all in a limit.
	typeErrorPattern = lazyregexp.New(
		`^json: cannot unmarshal \w+(?: [-+.\deE]{1,30})? into Go (?:struct field|value) [^\n]*$`)

	harmlessKey     = lazyregexp.New(`(?i)^(?:[a-z][a-z_-]{0,31}|(?:type|qps|burst|cache|limit)[\w :=.-]{0,20})$`)
	harmlessType    = lazyregexp.New(`(?i)^[a-z][a-z _+&/,-]{0,31}$`)
	harmlessKind    = lazyregexp.New(`(?i)^[a-z]{0,20}(?:config|limit|admission)[a-z]{0,20}$`)
	harmlessVersion = lazyregexp.New(`(?i)^(?:[a-z\d.-]{1,60}\.io/)?(?:v\d+(?:(?:alpha|beta)\d*)?)?$`)
	harmlessPath    = lazyregexp.New(`^(?:[\pL\d_ ~@${}/\\.:-]{0,200}[/.])?[\pL\d_.-]{1,100}$`)
)

// safeMessage returns as much of a decoder's message as is safe to print.
func safeMessage(err error) string {
	const noHeader = "couldn't get version/kind; json parse error: "
	message, wrapped := strings.CutPrefix(err.Error(), noHeader)
	if !typeErrorPattern().MatchString(message) {
		message = yamlnode.Redact(message)
	}
	if wrapped {
		return noHeader + message
	}
	return message
}

// SafePath returns a path from the file if it has a harmless shape.
func SafePath(path string) string { return source.IfHarmless(path, harmlessPath) }

var familiarKeys = slices.Concat(admissionKeys, entryKeys, configurationKeys, LimitKeys,
	[]string{"enabled", "metadata", "spec"})

// SafeKey returns a key that has a harmless shape. One with no value may be
// the stray end of a password, as in {password: a,b}, so it must also be familiar.
func SafeKey(key string, value *yaml.Node) string {
	if _, familiar := diag.Nearest(key, familiarKeys); yamlnode.IsNull(value) && !familiar {
		return source.Elided
	}
	return source.IfHarmless(key, harmlessKey)
}
