package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
)

// Users' files hold keys and passwords, and decoders quote what they trip
// over. So nothing of a file or a decoder is printed unless a pattern here
// knows it to be harmless.

const elided = "…"

var (
	// Fixed words, and quotes of at most one character.
	parserWords = pattern(`^(?:yaml: )?(?:line \d+: )?(?:[\w <>%!+-]|'(?:\\?[^\n]|\\x\w\w)')*`)
	// Go's names for types and fields. A number is quoted only for a numeric field, and those are all in a limit.
	typeWords = pattern(`^json: cannot unmarshal \w+(?: [-+.\deE]{1,30})? into Go (?:struct field|value) [^\n]*$`)

	harmlessKey     = pattern(`(?i)^(?:[a-z][a-z_-]{0,31}|(?:type|qps|burst|cache|limit)[\w :=.-]{0,20})$`)
	harmlessType    = pattern(`(?i)^[a-z][a-z _+&/,-]{0,31}$`)
	harmlessKind    = pattern(`(?i)^[a-z]{0,20}(?:config|limit|admission)[a-z]{0,20}$`)
	harmlessVersion = pattern(`(?i)^(?:[a-z\d.-]{1,60}\.io/)?(?:v\d+(?:(?:alpha|beta)\d*)?)?$`)
	harmlessPath    = pattern(`^(?:[\pL\d_ ~@${}/\\.:-]{0,200}[/.])?[\pL\d_.-]{1,100}$`)
)

// serverWords returns as much of a decoder's message as is safe to print.
func serverWords(err error) string {
	const noHeader = "couldn't get version/kind; json parse error: "
	message, wrapped := strings.CutPrefix(err.Error(), noHeader)
	if safe := parserWords().FindString(message); safe != message && !typeWords().MatchString(message) {
		message = strings.TrimSpace(safe) + " " + elided
	}
	if wrapped {
		return noHeader + message
	}
	return message
}

// shown returns a word from the file if it has a harmless shape.
func shown(word string, harmless lazyRegexp) string {
	if harmless().MatchString(word) {
		return word
	}
	return elided
}

var familiarKeys = slices.Concat(admissionKeys, entryKeys, configurationKeys, limitKeys, []string{"enabled", "metadata", "spec"})

// shownKey returns a key that has a harmless shape. One with no value may be
// the stray end of a password, as in {password: a,b}, so it must also be familiar.
func shownKey(key string, value *yaml.Node) string {
	if _, familiar := diag.Nearest(key, familiarKeys); yamlnode.IsNull(value) && !familiar {
		return elided
	}
	return shown(key, harmlessKey)
}
