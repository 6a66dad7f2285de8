package config

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/kuadrant"
)

// absent notes why a place that could hold limits has none.
func (s *search) absent(file string, at *yaml.Node, f fault) {
	s.absences = append(s.absences, f.at(file, at, diag.Error))
}

// conclude says what only the whole of the files can show.
func (s *search) conclude() {
	if len(s.entryless) > 0 && !s.wired {
		s.unwired(s.entryless[0])
	}
	if len(s.policies) > 0 {
		c := s.newSet(s.policies[0].File, s.policies[0].Node)
		policies, diagnostics := kuadrant.Read(s.policies)
		if c.set.diagnostics = diagnostics; !c.set.failed() {
			c.set.Policy = policies
		}
	}
	if !slices.ContainsFunc(s.sets, func(set *Set) bool { return set.Policy != nil || set.failed() }) {
		s.nothingFound()
	}
	// ytt's templates parse, since they keep their code in comments.
	for _, t := range s.given {
		failed := func(set *Set) bool { return set.File == t.file && set.failed() }
		if !slices.ContainsFunc(s.sets, failed) {
			continue
		}
		if at := t.search(yttDirective); at != nil {
			s.sets = slices.DeleteFunc(s.sets, failed)
			s.newSet(t.file, at).fail(at, unrendered)
		}
	}
}

// unwired deals with an AdmissionConfiguration that leads to none of the limits beside it.
func (s *search) unwired(t *text) {
	i := slices.IndexFunc(s.sets, func(set *Set) bool { return set.Policy != nil })
	switch {
	case i < 0 && len(s.policies) == 0:
		s.admission(s.readBy(s.newSet(t.file, t.root()), t), t)
	case i >= 0 && s.flags.enable():
		s.readBy(checker{set: s.sets[i], file: t.file}, t).pluginAbsent(t.root(), nil)
	case i >= 0:
		checker{set: s.sets[i], file: t.file}.warn(t.root(), fault{rule: ruleNotEnabled,
			message: "this AdmissionConfiguration has no " + pluginName + " entry, so the limits beside it are never read",
			fix:     "add an entry with name: " + pluginName + " and the path of the limits"})
	}
}

var (
	noBreakSpace    = pattern(`(?m)(?:^ *|:)(\x{A0})`)
	templatedLimits = pattern(`(?im)^[^#\n]*event.?rate.?limit.*?(\{\{|\{%|\$\{)`)
)

func (s *search) nothingFound() {
	t := s.given[0]
	c := s.newSet(t.file, t.root())
	f := fault{rule: ruleNoLimits, message: "the file holds no " + pluginName + " limits and no Kuadrant policy",
		fix: "give an AdmissionConfiguration, the plugin's Configuration, an installer's file that has limits, or a RateLimitPolicy"}
	if t.language == inMarkdown {
		f.message = "no limits were found in the page, of which only the fenced blocks are read"
	}
	var flag *serverFlag
	var onlyFlags fault
	for _, l := range s.launches {
		if flag == nil {
			flag, onlyFlags = flagsOnly(l)
		}
	}
	switch noBreak, template := t.search(noBreakSpace), t.search(templatedLimits); {
	case noBreak != nil:
		f.fix = "use plain spaces: this line has no-break spaces, as text copied from a web page often does"
		c.fail(noBreak, f)
	case len(s.absences) > 0:
		for _, empty := range s.sets {
			s.absences = append(s.absences, empty.diagnostics...) // a misspelt key may be the reason
		}
		c.set.diagnostics = s.absences
	case len(s.passedOver) > 0:
		for _, d := range s.passedOver {
			d.Severity = diag.Error
			c.set.diagnostics = append(c.set.diagnostics, d)
		}
	case template != nil && t.language == inYAML:
		c.fail(template, unrendered)
	case flag != nil:
		c.in(flag.file).fail(flag.at, onlyFlags)
	case t.language == inYAML &&
		!slices.ContainsFunc(t.documents, func(n *yaml.Node) bool { return !yamlnode.IsNull(n) }):
		f.message, f.server = "the file is empty, and an API server that is given it will not start", noKindWords
		c.fail(t.at(1, 1), f)
	default:
		c.fail(t.root(), f)
	}
}
