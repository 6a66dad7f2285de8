// Package source searches users' files for the documents that each kind of limiter reads.
//
// It looks through YAML and JSON, the files that their strings hold, Markdown pages, shell scripts and Terraform.
// It knows no limiter: each one describes itself with a Reader.
package source

import (
	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/limiter"
)

// A Reader turns what users write into the limits of one kind of limiter.
// Most need only Contents, Rules, Keywords, Recognizes and Read.
type Reader struct {
	// Contents names what it reads, in the plural, as in "the file holds no Contents".
	Contents string
	// Examples lists what a user could give it, each with its article. It may be empty.
	Examples []string
	// Rules lists the names that its diagnostics have, besides this package's own.
	Rules []string

	// Recognizes reports whether a mapping is meant as one of its documents, valid or not. It is asked
	// about every mapping at any depth, so it must be quick. Nothing else looks inside one that it takes.
	Recognizes func(mapping *yaml.Node) bool
	// Read returns the sets of limits in its input, each with its diagnostics. It is called only if there
	// is a document or a built-in config, and then returns at least one set. Its error is for a bad option.
	Read func(Input) ([]*Set, error)
	// NewVisitor takes the place of Recognizes and Read where limits have no document of their own.
	NewVisitor func(*Search) Visitor
	// CompleteInline expands any short form that a config may have within a scenario. It may be nil.
	CompleteInline func(config *yaml.Node) *yaml.Node

	// Keywords are in lower case. A file within a file is parsed only if it has one of some reader's keywords.
	Keywords []string
	// MentionedIn reports whether a file within a file, which is not valid YAML, may be meant to hold these limits.
	// WrittenIn reports whether a text in a language that is not read has them written out.
	// Both decide whether the user is told of the text. If nil, they look for the Keywords.
	MentionedIn, WrittenIn func(text string) bool

	// Builtins lists the names that --config takes in place of a file.
	Builtins []string
	// Options lists the command-line flags whose values Read takes.
	Options []Option

	// ParseLimits reads the values of --limit. It is nil if that flag cannot set these limits.
	ParseLimits func(values []string) (limiter.Policy, error)
	// Override lays what ParseLimits returned over a config's limits. It is set if ParseLimits is.
	Override func(base, limits limiter.Policy) limiter.Policy
	// FormatLimits writes limits on one line, as ParseLimits takes them. It is set if ParseLimits is.
	FormatLimits func(limiter.Policy) string
}

// An Option is a command-line flag that a Reader takes.
type Option struct {
	Name  string // without its dashes
	Usage string
	Value string // as the user typed it
}

// A Document is a mapping that a Reader recognized. Its nodes have their positions in File, and are safe to walk.
type Document struct {
	File string
	Node *yaml.Node
}

// Input is what one value of --config, or one argument of lint, holds for a Reader.
type Input struct {
	Documents []Document // in the order of the files
	Builtins  []string   // those of the Reader's that the user named

	search *Search
}

// Option returns the value that the user gave to one of the Reader's options, or "".
func (in Input) Option(name string) string {
	for _, option := range in.search.request.Options {
		if option.Name == name {
			return option.Value
		}
	}
	return ""
}

// ReadFile reads a further file, such as one that an option names, and counts it among the config's files.
func (in Input) ReadFile(path string) ([]byte, error) {
	data, err := ReadFile(path)
	if err == nil {
		in.search.AddFile(path, data)
	}
	return data, err
}

// NewSet returns an empty set that is located at the first document, or else at the built-in config.
func (in Input) NewSet() *Set {
	if len(in.Documents) == 0 {
		return &Set{File: in.Builtins[0], Line: 1}
	}
	return &Set{File: in.Documents[0].File, Line: in.Documents[0].Node.Line}
}
