package config

import (
	"errors"
	"fmt"
	"io"
	"os"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/internal/yamlnode"
)

// maxSize is the stated limit on a config or a scenario, with its aliases expanded.
const maxSize = 16 << 20

// Stdin is the argument that stands for standard input.
const Stdin = "-"

// ReadFile reads a config or a scenario, or stdin for "-". For one that is
// too large, the error is a limiter.Diagnostics.
func ReadFile(path string, stdin io.Reader) ([]byte, error) {
	switch {
	case path != Stdin:
		return readNamed(path)
	case stdin == nil:
		return nil, errors.New("standard input cannot be read here; name a file")
	}
	return readAll(path, stdin)
}

func readNamed(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer file.Close()
	return readAll(path, file)
}

func readAll(path string, from io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, maxSize+1))
	switch {
	case err != nil:
		return nil, unreadable(path, err)
	case len(data) > maxSize:
		return nil, tooLarge(path, 1, 1, "the file is over the limit of 16 MiB", "check that this is the right file, or cut out the part that matters")
	}
	return data, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func unreadable(path string, err error) error {
	return fmt.Errorf("cannot read %s: %w", words.Printable(path), cause(err))
}

// cause strips the operation and the path from a file system's error.
func cause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func tooLarge(file string, line, column int, message, fix string) diag.List {
	return diag.List{{File: file, Severity: diag.Error, Line: line, Column: column, Rule: ruleTooLarge, Message: message, Fix: fix}}
}

// CheckExpansion returns a limiter.Diagnostics if a document's aliases make
// it endless or larger than 16 MiB. Any other document is safe to walk.
func CheckExpansion(file string, node *yaml.Node) error {
	return (&expansion{}).check(file, node)
}

// An expansion adds up what documents come to with their aliases written out.
type expansion struct {
	total   int
	written int                // the nodes passed, which the total counts without their punctuation
	anchors map[*yaml.Node]int // the size of each that has been passed
}

func (e *expansion) check(file string, node *yaml.Node) error {
	if e.anchors == nil {
		e.anchors = map[*yaml.Node]int{}
	}
	if at := e.add(node); at != nil {
		return tooLarge(file, at.Line, at.Column, "with its aliases expanded, the file is over the limit of 16 MiB",
			"remove the aliases that repeat large parts, or that refer to a part which holds them")
	}
	return nil
}

// add returns the node at which the limit is passed, if it is.
func (e *expansion) add(node *yaml.Node) *yaml.Node {
	const punctuation = len(", ")
	before := e.total + punctuation*e.written
	size, passed := e.anchors[yamlnode.Unalias(node)]
	switch {
	case passed:
		e.total += size
	case node.Kind == yaml.AliasNode:
		// The anchor lies outside the part that is being checked.
		if e.add(node.Alias) != nil {
			return node
		}
	default:
		if node.Anchor != "" {
			e.anchors[node] = maxSize + 1 // for an alias within, which never ends
		}
		e.total += len(node.Value)
		e.written++
		for _, child := range node.Content {
			if at := e.add(child); at != nil {
				return at
			}
		}
		if node.Anchor != "" {
			e.anchors[node] = e.total + punctuation*e.written - before
		}
	}
	if e.total > maxSize {
		return node
	}
	return nil
}
