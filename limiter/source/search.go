package config

import (
	"cmp"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/config/container"
	"github.com/ratelab/ratelab/limiter/kuadrant"
)

// A search finds every set of limits in the files of one argument. It walks
// them all before it checks any, because a path: or a flag may refer to a
// part that comes later.
type search struct {
	given    []*text
	files    []string          // those given, and then those that a path: led to
	contents map[string][]byte // of each of files
	size     map[layer]*expansion
	unpacked int // the bytes that gzipped strings have added

	scope  *scope             // the document being walked
	launch *launch            // the server whose flags are being walked
	object object             // the Kubernetes object being walked
	named  map[string][]*text // by base name
	walked map[*yaml.Node]bool

	flags           serverFlags
	launches        []*launch
	mountPoints     map[string]bool // of mounts that belong to no launch
	addedMounts     []mount         // those that a patch or a setting adds to a launch
	talos           talosForms
	flagFindings    checker
	limitsAwaitFlag bool // there are limits that only a file flag can give to a server

	admissions []*text   // AdmissionConfigurations that are for the plugin
	nameless   []*text   // Configurations within a file that does not say where they are written
	reached    []*text   // what a flag or a path: leads to
	strays     []*text   // what none of them leads to, though the flags are all accounted for
	passedOver diag.List // limits that are not read, or not modelled

	sets       []*Set
	checks     []func()
	lastChecks []func() // of Configurations, once it is known which ones a path: names
	policies   []kuadrant.Document
	entryless  []*text   // AdmissionConfigurations that are for other plugins
	wired      bool      // something hands limits to the plugin
	absences   diag.List // reported only if no limits are found
}

// A layer is all the texts at one depth of a file, which share the size limit.
type layer struct {
	file  string
	depth int
}

// A scope is one document of a user's file, with all that is nested in it.
type scope struct{ flags serverFlags }

// An object is what the search needs to know of the Kubernetes object that it is in.
type object struct {
	holdsFiles string // its name, if it is a ConfigMap or a Secret
	isLimiter  bool   // it has been reported as one that is not modelled
}

func newSearch(given ...*text) *search {
	s := &search{
		given: given, contents: map[string][]byte{}, size: map[layer]*expansion{},
		mountPoints: map[string]bool{}, named: map[string][]*text{}, walked: map[*yaml.Node]bool{},
	}
	for _, t := range given {
		s.files = append(s.files, t.file)
		s.contents[t.file] = t.data
	}
	return s
}

// run returns the distinct sets in file order. There is at least one, if only to carry an error.
func (s *search) run() []*Set {
	for _, t := range s.given {
		s.scope, s.launch = &scope{}, &launch{}
		t.scope = s.scope
		s.named[filepath.Base(t.file)] = append(s.named[filepath.Base(t.file)], t)
		s.text(t)
	}
	s.wire()
	for _, check := range slices.Concat(s.checks, s.lastChecks) {
		check()
	}
	s.conclude()
	slices.SortStableFunc(s.sets, func(a, b *Set) int {
		return cmp.Or(slices.Index(s.files, a.File)-slices.Index(s.files, b.File), a.Line-b.Line)
	})
	s.talos.check(s.flagFindings)
	// These hold whichever set is chosen.
	sets, general := distinct(s.sets), slices.Concat(s.looseEnds(), s.passedOver)
	for _, set := range sets {
		set.general = general
	}
	return sets
}

func (s *search) newSet(file string, at *yaml.Node) checker {
	set := &Set{File: file, Line: at.Line}
	s.sets = append(s.sets, set)
	return checker{set: set, file: file}
}

// later queues the check of a set, which is given the flags that apply to it:
// its own document's, or if that has none, all that were found.
func (s *search) later(queue *[]func(), t *text, at *yaml.Node, check func(checker, serverFlags)) {
	c, scope := s.newSet(t.file, at), s.scope
	*queue = append(*queue, func() {
		c.unread = c.set.Unread
		if scope.flags != nil {
			check(c, scope.flags)
		} else {
			check(c, s.flags)
		}
	})
}

// parsed parses a text, unless that is done, and reports whether it is within the size limit.
func (s *search) parsed(c checker, t *text) bool {
	if t.documents != nil || t.broken != nil {
		return true
	}
	return c.withinSize(t.parse(s.sizeOf(t)))
}

func (s *search) sizeOf(t *text) *expansion {
	in := layer{t.file, t.depth()}
	if s.size[in] == nil {
		s.size[in] = &expansion{}
	}
	return s.size[in]
}

// withinSize records the size limit's error, if there is one.
func (c checker) withinSize(err error) bool {
	tooLarge, over := errors.AsType[diag.List](err)
	c.set.diagnostics = append(c.set.diagnostics, tooLarge...)
	return !over
}

// text searches a file, or a string that may hold one. Its content alone says what kind it is.
func (s *search) text(t *text) {
	content := t.String()
	likeYAML := container.LooksLikeYAML(content) ||
		strings.Contains(content, "Configuration") && (admissionFormat.accepts(t.data) || pluginFormat.accepts(t.data))
	if !likeYAML && s.container(t, content) {
		return
	}
	c := checker{set: &Set{File: t.file, Line: t.root().Line}}
	if !s.parsed(c, t) {
		s.sets = append(s.sets, c.set)
		return
	}
	root := t.root()
	if i := slices.IndexFunc(t.documents, func(n *yaml.Node) bool { return !yamlnode.IsNull(n) }); i >= 0 {
		root = t.documents[i]
	}
	unparsed := t.broken != nil && yamlnode.IsNull(root)
	switch {
	case !likeYAML && (t.broken != nil || isCode(root)):
		s.otherKind(t, content)
	case t.broken != nil && s.pageAfterAll(t, content):
	case t.excerpt && t.broken == nil && (len(t.documents) > 1 || nameInComment(root) != ""):
		s.documents(t, t.documents)
	case lostIndentation(root):
		s.newSet(t.file, root).fail(root, fault{rule: ruleSyntax, message: "nothing is indented under event_rate_limit, as happens when a page strips leading spaces",
			fix: "indent enabled and configuration under it, and the rest under configuration"})
	case isAdmissionFile(root) || unparsed && admissionFormat.accepts(t.data):
		s.admissionFile(t, root)
	case isConfigurationFile(root) || unparsed && pluginFormat.accepts(t.data):
		s.configurationFile(t, root)
	case t.broken != nil:
		s.notYAML(t)
	default:
		s.documents(t, t.documents)
	}
}

// documents walks these of a text's documents, and then those that are yet to be parsed.
func (s *search) documents(t *text, documents []*yaml.Node) {
	walk := func(document *yaml.Node) {
		if t.outer == nil {
			s.scope, s.launch = &scope{}, &launch{}
			clear(s.walked)
		}
		s.walk(t, document, nil, "")
	}
	for _, document := range documents {
		walk(document)
	}
	for t.rest != nil {
		switch document, err := t.next(s.sizeOf(t)); {
		case err != nil:
			s.newSet(t.file, document).withinSize(err)
			return
		case document != nil:
			walk(document)
		case t.broken != nil:
			s.newSet(t.file, t.root()).syntax(t, t.broken, "")
		}
	}
}

// notYAML reports the syntax error in a text that is meant as YAML, if it may hold limits.
func (s *search) notYAML(t *text) {
	if block := pastedBlock(t); block != nil {
		s.nested(block)
		return
	}
	content := t.String()
	if t.outer != nil && !holdsLimits().MatchString(content) {
		return
	}
	s.found(&s.lastChecks, t, t.root(), func(c checker) {
		if t.changed {
			c.fail(t.root(), changedByScript)
			return
		}
		c.unread = c.unread || t.excerpt
		problem, server := t.broken, ""
		if _, err := toJSON(t.data); err != nil && len(t.documents) == 0 {
			problem = err
			if _, verdict := decode[runtime.Object](admissionFormat, t.data); serverHeader().MatchString(content) {
				server = serverWords(verdict)
			}
		}
		c.syntax(t, problem, server)
	})
}

// nested searches a text within another.
func (s *search) nested(t *text) {
	promising := hasClue(t.data)
	if promising || strings.ContainsAny(t.name, "./") {
		s.keep(t)
	}
	if promising && t.depth() <= maxNesting {
		before := len(s.sets) + len(s.entryless)
		s.text(t)
		if len(s.sets)+len(s.entryless) == before {
			t.documents, t.broken, t.lines = nil, nil, nil // it is parsed again if a flag or a path: names it
		}
	}
}

// keep holds on to a text for any path: that names it.
func (s *search) keep(t *text) {
	t.scope, t.object = s.scope, s.object.holdsFiles
	if s.launch.confined {
		t.writer = s.launch
	}
	// One that is nothing but a placeholder says nothing of the file.
	if t.name != "" && !onlyPlaceholder().Match(t.data) {
		s.named[path.Base(t.name)] = append(s.named[path.Base(t.name)], t)
	}
}
