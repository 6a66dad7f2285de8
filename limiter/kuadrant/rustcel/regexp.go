package rustcel

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// unicodeClasses spell out what \d, \s and \w match in Rust. In Go they match only ASCII.
var unicodeClasses = map[string]string{
	`\d`: `\p{Nd}`,
	`\s`: `\t-\r\x{85}\p{Z}`,
	`\w`: `\pL\pM\p{Nd}\p{Nl}\p{Pc}\x{200C}\x{200D}\x{24B6}-\x{24E9}` +
		`\x{1F130}-\x{1F149}\x{1F150}-\x{1F169}\x{1F170}-\x{1F189}`,
}

var (
	escape        = regexp.MustCompile(`\\.`)
	escapeOrClass = regexp.MustCompile(`\\.|\[\^?\]?(\[:\^?\w+:\]|\\.|[^\]])*\]`)
)

func matches(text, pattern string) ref.Val {
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		pattern = escapeOrClass.ReplaceAllStringFunc(pattern, withUnicodeClasses)
	}
	matched, err := regexp.MatchString(pattern, text)
	if err != nil {
		return nil
	}
	return types.Bool(matched)
}

// withUnicodeClasses rewrites one escape, or one class in brackets.
func withUnicodeClasses(part string) string {
	switch part {
	case `\d`, `\s`, `\w`:
		return "[" + unicodeClasses[part] + "]"
	case `\D`, `\S`, `\W`:
		return "[^" + unicodeClasses[strings.ToLower(part)] + "]"
	}
	return escape.ReplaceAllStringFunc(part, func(inner string) string {
		switch inner {
		case `\d`, `\s`, `\w`:
			return unicodeClasses[inner]
		case `\D`:
			return `\P{Nd}`
		case `\b`, `\B`, `\S`, `\W`:
			stop(NotModelled, "write the pattern without "+inner)
		}
		return inner
	})
}
