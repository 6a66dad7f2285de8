// Package container takes apart the files that people keep configs in: Markdown
// pages, shell scripts and Terraform. It knows no limiter, and runs nothing.
//
// A value that is known only when the file is run comes out as ${...}.
package container

import (
	"errors"
	"strings"
)

// A Text is a piece of a container that may be a file of its own.
type Text struct {
	Name         string // the path that it is written to, if the container says
	Data         string
	Line, Column int  // where it starts
	Verbatim     bool // each of its lines is a line of the container, so that positions in it can be found there
	Changed      bool // a command edits it, so Data is not what the file ends up holding
}

// ErrOtherKind says that a file is not of the kind that it was tried as.
var ErrOtherKind = errors.New("the file is of another kind")

// ErrTooLarge says that a file is past MaxSize, or is nested too deeply for a parser's stack.
var ErrTooLarge = errors.New("the file is too large or too deeply nested")

// MaxSize is the limit on a container, since its parser holds all of it as a tree.
const MaxSize = 1 << 20

// A SyntaxError is an error in a file whose kind is plain. It quotes nothing, since files hold secrets.
type SyntaxError struct {
	Language     string
	Line, Column int
}

func (e *SyntaxError) Error() string { return "this is not valid " + e.Language }

// checkSize keeps a recursive parser from overflowing its stack, which cannot be recovered from.
func checkSize(source string) error {
	const maxDepth = 5000
	if len(source) > MaxSize || strings.Count(source, "%{") > maxDepth {
		return ErrTooLarge
	}
	brackets, operators := 0, 0
	for _, c := range source {
		switch c {
		case '(', '[', '{':
			brackets++
		case ')', ']', '}':
			brackets = max(0, brackets-1)
		case '!', '?', '-':
			operators++
		case '\n':
			if brackets == 0 {
				operators = 0
			}
		}
		if brackets > maxDepth || operators > 10*maxDepth {
			return ErrTooLarge
		}
	}
	return nil
}

func isBlankOrComment(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}
