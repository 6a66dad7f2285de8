package source

import (
	"slices"

	"github.com/dustin/go-humanize/english"
	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/lazyregexp"
)

// NoteAbsence notes why a part that could hold limits has none. It is reported only if no limits are found at all.
func (s *Search) NoteAbsence(file string, at *yaml.Node, p Problem) {
	s.absences = append(s.absences, p.At(file, at, diag.Error))
}

// conclude has the readers read their documents, and says what only the whole of the files can show.
func (s *Search) conclude() error {
	for _, reader := range s.request.Readers {
		if err := s.read(reader); err != nil {
			return err
		}
	}
	for _, unread := range s.unreadTexts {
		if !unread.text.Claimed {
			s.skipped = append(s.skipped, unread.warning)
		}
	}
	if !slices.ContainsFunc(s.Sets, func(set *Set) bool { return set.Policy != nil || set.Failed() }) {
		s.failNoLimits()
	}
	// ytt's templates parse, since they keep their code in comments. Errors in one only mean that it is unrendered.
	for _, t := range s.Given() {
		failed := func(set *Set) bool { return set.File == t.File && set.Failed() }
		if !slices.ContainsFunc(s.Sets, failed) {
			continue
		}
		if at := t.Find(yttDirective); at != nil {
			s.Sets = slices.DeleteFunc(s.Sets, failed)
			s.NewSet(t.File, at).Fail(at, Unrendered)
		}
	}
	return nil
}

func (s *Search) read(reader *Reader) error {
	in := Input{Documents: s.documents[reader], search: s}
	for _, name := range s.request.Builtins {
		if slices.Contains(reader.Builtins, name) {
			in.Builtins = append(in.Builtins, name)
		}
	}
	if in.Documents == nil && in.Builtins == nil {
		return nil
	}
	sets, err := reader.Read(in)
	s.Sets = append(s.Sets, sets...)
	return err
}

var noBreakSpace = lazyregexp.New(`(?m)(?:^ *|:)(\x{A0})`)

// failNoLimits gives the likeliest reason why the files hold no limits.
func (s *Search) failNoLimits() {
	t := s.Given()[0]
	c := s.NewSet(t.File, t.Root())
	p := s.NoLimits()
	switch noBreak := t.Find(noBreakSpace); {
	case noBreak != nil:
		p.Fix = "use plain spaces: this line has no-break spaces, as text copied from a web page often does"
		c.Fail(noBreak, p)
	case len(s.absences) > 0:
		for _, empty := range s.Sets {
			s.absences = append(s.absences, empty.Diagnostics...) // a misspelt key may be the reason
		}
		c.Set.Diagnostics = s.absences
	case len(s.skipped) > 0:
		for _, d := range s.skipped {
			d.Severity = diag.Error
			c.Set.Diagnostics = append(c.Set.Diagnostics, d)
		}
	case slices.ContainsFunc(s.visitors, func(v Visitor) bool { return v.ExplainNoLimits(c) }):
	default:
		c.Fail(t.Root(), p)
	}
}

// NoLimits describes files that hold no limits, for no reason in particular.
func (s *Search) NoLimits() Problem {
	var contents, examples []string
	for _, reader := range s.request.Readers {
		contents = append(contents, "no "+reader.Contents)
		examples = append(examples, reader.Examples...)
	}
	p := Problem{
		Rule:    RuleNoLimits,
		Message: "the file holds " + english.WordSeries(contents, "and"),
		Fix:     "give " + english.OxfordWordSeries(examples, "or"),
	}
	if s.Given()[0].Language == Markdown {
		p.Message = "no limits were found in the page, of which only the fenced blocks are read"
	}
	return p
}
