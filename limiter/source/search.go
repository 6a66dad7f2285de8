package source

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/container"
	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
)

// A Request says what to search. It has at least one file or built-in config.
type Request struct {
	Readers  []*Reader
	Given    []*Text // the user's files
	Builtins []string
	Options  []Option
}

// A Result is all that a search found.
type Result struct {
	Files    []string          // those given, and then those that they led to
	Contents map[string][]byte // of each of Files
	Sets     []*Set            // all different, in file order; there is at least one, if only to carry an error
	General  diag.List         // the diagnostics that hold whichever set is chosen
}

// A Search is the state of one call of Find. Its exported parts are for a Visitor.
type Search struct {
	Result
	request   Request
	visitors  []Visitor
	documents map[*Reader][]Document

	sizes    map[layer]*yamlnode.Expansion
	unpacked int                 // the bytes that gzipped strings have added
	object   object              // the Kubernetes object being walked
	walked   map[*yaml.Node]bool // the nodes that an alias could repeat

	unreadTexts []unreadText
	skipped     diag.List // limits that are not read, or not modelled
	absences    diag.List // reported only if no limits are found
}

// A layer is all the texts at one depth of a file, which share the size limit.
type layer struct {
	file  string
	depth int
}

// Find returns every set of limits in the files. Its error is a Reader's, for a bad option.
func Find(request Request) (Result, error) {
	s := &Search{
		Result:    Result{Contents: map[string][]byte{}},
		request:   request,
		documents: map[*Reader][]Document{},
		sizes:     map[layer]*yamlnode.Expansion{},
		walked:    map[*yaml.Node]bool{},
	}
	for _, reader := range request.Readers {
		if reader.NewVisitor != nil {
			s.visitors = append(s.visitors, reader.NewVisitor(s))
		}
	}
	for _, t := range request.Given {
		s.AddFile(t.File, t.Data)
		s.beginDocument()
		s.NoteFile(t)
		s.searchText(t)
	}
	for _, v := range s.visitors {
		v.Finish()
	}
	if err := s.conclude(); err != nil {
		return Result{}, err
	}
	slices.SortStableFunc(s.Sets, func(a, b *Set) int {
		return cmp.Or(slices.Index(s.Files, a.File)-slices.Index(s.Files, b.File), a.Line-b.Line)
	})
	s.Sets = distinct(s.Sets)
	s.General = append(s.General, s.skipped...)
	return s.Result, nil
}

// Given returns the user's files.
func (s *Search) Given() []*Text { return s.request.Given }

// HasDocuments reports whether there is anything for a Reader's Read.
func (s *Search) HasDocuments() bool { return len(s.documents) > 0 || len(s.request.Builtins) > 0 }

// AddFile counts a file among those that were read.
func (s *Search) AddFile(file string, data []byte) {
	if !slices.Contains(s.Files, file) {
		s.Files = append(s.Files, file)
		s.Contents[file] = data
	}
}

// NewSet adds a set, which is dropped at the end if it has neither limits nor errors.
func (s *Search) NewSet(file string, at *yaml.Node) Checker {
	set := &Set{File: file, Line: at.Line}
	s.Sets = append(s.Sets, set)
	return Checker{Set: set, File: file}
}

// Parse parses a text, unless that is done, and reports whether it is within the size limit.
func (s *Search) Parse(c Checker, t *Text) bool {
	if t.Documents != nil || t.SyntaxError != nil {
		return true
	}
	return c.WithinSize(t.parse(s.sizeOf(t)))
}

func (s *Search) sizeOf(t *Text) *yamlnode.Expansion {
	in := layer{t.File, t.depth()}
	if s.sizes[in] == nil {
		s.sizes[in] = &yamlnode.Expansion{}
	}
	return s.sizes[in]
}

// WithinSize records an error if it is that of the size limit, and returns false if it is.
func (c Checker) WithinSize(err error) bool {
	tooLarge, over := errors.AsType[diag.List](err)
	c.Set.Diagnostics = append(c.Set.Diagnostics, tooLarge...)
	return !over
}

func (s *Search) beginDocument() {
	for _, v := range s.visitors {
		v.BeginDocument()
	}
}

// NoteFile tells the visitors of a text that a path or a flag could name.
func (s *Search) NoteFile(t *Text) {
	t.Object = s.object.name
	for _, v := range s.visitors {
		v.NoteFile(t)
	}
}

func (s *Search) anyDecodes(t *Text) bool {
	return slices.ContainsFunc(s.visitors, func(v Visitor) bool { return v.Decodes(t) })
}

// searchText searches a file, or a string that may hold one. Its content alone says what language it is in.
// It reports whether a visitor took the text as a whole.
func (s *Search) searchText(t *Text) (taken bool) {
	content := t.String()
	likeYAML := container.LooksLikeYAML(content) || s.anyDecodes(t)
	if !likeYAML && s.searchContainer(t, content) {
		return false
	}
	c := Checker{Set: &Set{File: t.File, Line: t.Root().Line}}
	if !s.Parse(c, t) {
		s.Sets = append(s.Sets, c.Set)
		return false
	}
	root := cmp.Or(FirstWithContent(t.Documents), t.Root())
	broken := t.SyntaxError != nil
	switch {
	case !likeYAML && (broken || isCode(root)):
		s.searchOtherLanguage(t, content)
	case broken && s.searchAsPage(t, content):
	case t.Excerpt && !broken && (len(t.Documents) > 1 || NameInComment(root) != ""):
		s.WalkDocuments(t, t.Documents)
	case slices.ContainsFunc(s.visitors, func(v Visitor) bool { return v.TakeFile(t, root) }):
		return true
	case !broken:
		s.WalkDocuments(t, t.Documents)
	case s.MayHoldLimits(t):
		s.postpone(t, t.Root(), func(c Checker) { c.FailNotYAML(t, "") })
	}
	return false
}

// WalkDocuments searches some of a text's parsed documents, and then those that are yet to be parsed.
func (s *Search) WalkDocuments(t *Text, documents []*yaml.Node) {
	walk := func(document *yaml.Node) {
		if t.Outer == nil {
			s.beginDocument()
			clear(s.walked)
		}
		s.walk(&Location{Text: t, Node: document})
	}
	for _, document := range documents {
		walk(document)
	}
	for t.rest != nil {
		switch document, err := t.next(s.sizeOf(t)); {
		case err != nil:
			s.NewSet(t.File, document).WithinSize(err)
			return
		case document != nil:
			walk(document)
		case t.SyntaxError != nil:
			s.NewSet(t.File, t.Root()).FailSyntax(t, t.SyntaxError, "")
		}
	}
}

// postpone reports on a text that cannot be searched, at once unless a visitor takes that over.
func (s *Search) postpone(t *Text, at *yaml.Node, report func(Checker)) {
	if !slices.ContainsFunc(s.visitors, func(v Visitor) bool { return v.Postpone(t, at, report) }) {
		report(s.NewSet(t.File, at))
	}
}

// SearchNested searches a text within another.
func (s *Search) SearchNested(t *Text) {
	promising := s.hasKeyword(t.Data)
	if promising || strings.ContainsAny(t.Name, "./") {
		s.NoteFile(t)
	}
	if !promising || t.depth() > maxNesting {
		return
	}
	before := len(s.Sets)
	if taken := s.searchText(t); !taken && len(s.Sets) == before {
		// This saves memory. It is parsed again if a flag or a path names it.
		t.Documents, t.SyntaxError, t.lines = nil, nil, nil
	}
}

// searchNestedFile is SearchNested for a text that is known to be a file of its own.
func (s *Search) searchNestedFile(t *Text) {
	for _, v := range s.visitors {
		v.EnterFile()
		defer v.Leave()
	}
	s.SearchNested(t)
}
