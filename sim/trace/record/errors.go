package record

import (
	"fmt"
	"strings"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/secret"
	"github.com/ratelab/ratelab/internal/words"
)

// An Error is bad input. Its file and line are filled in by whoever knows them.
type Error struct{ diag.Diagnostic }

func (e *Error) Error() string { return e.String() }

// Unwrap lets a caller treat a trace's error like any other file's.
func (e *Error) Unwrap() error { return diag.List{e.Diagnostic} }

// RuleNotTrace marks a file that is something else, which a folder may well hold.
const RuleNotTrace = "not-a-trace"

// Errorf returns an error under a rule's name.
func Errorf(rule, format string, args ...any) *Error {
	return &Error{diag.Diagnostic{Severity: diag.Error, Rule: rule, Message: fmt.Sprintf(format, args...)}}
}

// WithFix says what to do about the error.
func (e *Error) WithFix(format string, args ...any) *Error {
	e.Fix = fmt.Sprintf(format, args...)
	return e
}

// AtLine says where the error is.
func (e *Error) AtLine(line int) *Error {
	e.Line = line
	return e
}

// InFile says which file has the error.
func (e *Error) InFile(file string) *Error {
	e.File = file
	return e
}

// PastLimit refuses a trace that has too many of something.
func PastLimit(most int64, noun string) *Error {
	return Errorf("past-limit", "the trace has more than %s, which is the limit", words.Count(most, noun))
}

// Excerpt quotes only the start of a user's text, which may be long or secret.
func Excerpt(text string) string {
	const most = 40
	text = secret.Text.Hide(text)
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "..."
	}
	return `"` + words.Printable(text) + `"`
}

// ListSome lists names, but not hundreds.
func ListSome(names []string) string {
	const most = 16
	// What looks like a header may be a row of data, with secrets.
	text := words.Printable(secret.Text.Hide(strings.Join(names[:min(most, len(names))], ", ")))
	if len(names) > most {
		text += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return text
}
