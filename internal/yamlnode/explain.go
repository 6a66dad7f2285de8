package yamlnode

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	yamlv2 "go.yaml.in/yaml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/lazyregexp"
)

// The YAML libraries give their errors only as text, so this file is the one place that reads that text.
var (
	linePrefix    = lazyregexp.New(`^(?:yaml: )?(?:unmarshal errors:\s+)?(?:line (\d+): )?`)
	unknownAnchor = lazyregexp.New(`unknown anchor '(.*)' referenced`)
	tabOrNoBreak  = lazyregexp.New(`(?m)^ *\t|\x{A0}`)
	markdownFence = lazyregexp.New("(?m)^```")
	// A parser's fixed words, and quotes of at most one character.
	fixedWords = lazyregexp.New(`^(?:yaml: )?(?:line \d+: )?(?:[\w <>%!+-]|'(?:\\?[^\n]|\\x\w\w)')*`)
)

// A Position is a line and a column, both counted from 1.
type Position struct{ Line, Column int }

// PositionOf returns the position of the byte at an offset in a text.
func PositionOf(text string, offset int) Position {
	before := text[:max(0, min(offset, len(text)))]
	lineStart := strings.LastIndexByte(before, '\n') + 1
	return Position{Line: 1 + strings.Count(before, "\n"), Column: 1 + utf8.RuneCountInString(before[lineStart:])}
}

// UTF8 returns a file's text as the parser sees it: in UTF-8, without a byte order mark.
func UTF8(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text)
}

// A SyntaxError is a parser's error, explained. It quotes nothing from the file, which may hold secrets.
type SyntaxError struct {
	Position
	Pinpointed   bool // the position is that of the cause, and not just where the parser gave up
	Message, Fix string
}

// Diagnostic returns the error as a diagnostic under RuleSyntax.
func (e SyntaxError) Diagnostic(file string) diag.Diagnostic {
	return diag.Diagnostic{
		File: file, Severity: diag.Error, Line: e.Line, Column: e.Column,
		Rule: RuleSyntax, Message: e.Message, Fix: e.Fix,
	}
}

// Explain explains the error that a YAML or JSON parser gave for some data.
func Explain(data []byte, err error) SyntaxError {
	text := UTF8(data)
	_, cause := Cause(err)
	e := SyntaxError{
		Position: ErrorPosition(data, err),
		Message:  "this is not valid YAML: " + cause,
		Fix:      "check the indentation, quotes and brackets on this line and the one before",
	}
	pinpoint := func(at Position, fix string) { e.Position, e.Pinpointed, e.Fix = at, true, fix }
	isNear := func(at Position) bool { return at.Line > 0 && max(at.Line-e.Line, e.Line-at.Line) <= 1 }
	jsonError, isJSON := errors.AsType[*json.SyntaxError](err)
	anchor := unknownAnchor().FindStringSubmatch(err.Error())
	oddSpace, fence := firstMatch(text, tabOrNoBreak()), firstMatch(text, markdownFence())
	switch {
	case isJSON:
		e.Message = "a file that starts with { must be JSON, and this is not: " + cause
		pinpoint(PositionOf(string(data), int(jsonError.Offset)-1), "put keys and strings in double quotes and "+
			"remove comments and trailing commas, or write block YAML without the outer braces")
	case anchor != nil:
		pinpoint(PositionOf(text, strings.Index(text, "*"+anchor[1])),
			"quote a value that starts with *, or define its anchor above it")
	case strings.ContainsRune(text, 0):
		e.Fix = "save the file as UTF-8 text; it looks like binary data, or UTF-16 without a byte order mark"
	case strings.Contains(cause, "UTF-8"):
		e.Fix = "save the file as UTF-8"
	case isNear(oddSpace) || oddSpace.Line > 0 && strings.Contains(cause, "tab"):
		pinpoint(oddSpace, "use plain spaces, not tabs or no-break spaces")
	case isNear(fence):
		pinpoint(fence, "remove the lines that start with ```, which are a Markdown fence copied along with the text")
	}
	return e
}

// firstMatch returns the zero Position if nothing matches.
func firstMatch(text string, pattern *regexp.Regexp) Position {
	if match := pattern.FindStringIndex(text); match != nil {
		return PositionOf(text, match[0])
	}
	return Position{}
}

// Cause splits a parser's error into its line, or 0 if it names none, and its cause in words that are safe to print.
// It serves a reader that streams its input, and so has no data to give to Explain.
func Cause(err error) (line int, cause string) {
	match := linePrefix().FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(match[1])
	cause = err.Error()[len(match[0]):]
	if strings.HasPrefix(cause, "mapping key ") {
		return line, "a key is repeated"
	}
	return line, Redact(cause)
}

// Redact cuts a parser's message where it starts to quote the file.
func Redact(message string) string {
	if safe := fixedWords().FindString(message); safe != message {
		return strings.TrimSpace(safe) + " …"
	}
	return message
}

// ErrorPosition returns the start of the line at which a YAML parser gave up on some data.
func ErrorPosition(data []byte, err error) Position {
	line, cause := Cause(err)
	if strings.Contains(cause, "did not find expected") {
		// Version 3 of the library names the start of the whole block. Version 2 names the line before the mistake.
		before, _ := Cause(firstErrorOfV2(data))
		line = max(line, before+1)
	}
	lines := strings.Split(strings.TrimSuffix(UTF8(data), "\n"), "\n")
	line = max(1, min(line, len(lines)))
	content := lines[line-1]
	return Position{Line: line, Column: 1 + len(content) - len(strings.TrimLeft(content, " "))}
}

// firstErrorOfV2 returns io.EOF for data that parses.
func firstErrorOfV2(data []byte) error {
	decoder := yamlv2.NewDecoder(bytes.NewReader(data))
	for {
		if err := decoder.Decode(new(undecoded)); err != nil {
			return err
		}
	}
}

// undecoded stands for a document that is parsed and then thrown away.
type undecoded struct{}

func (*undecoded) UnmarshalYAML(func(any) error) error { return nil }
