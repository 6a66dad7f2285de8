package config

import (
	"cmp"
	"errors"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant"
	"github.com/ratelab/ratelab/limiter/yamlnode"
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

	scope  *scope // the document being walked
	flags  serverFlags
	mounts map[string]bool
	named  map[string][]*text // by base name
	walked map[*yaml.Node]bool

	nameless []*text // Configurations within a file that does not say where they are written

	sets       []*Set
	checks     []func()
	lastChecks []func() // of Configurations, once it is known which ones a path: names
	policies   []kuadrant.Document
	entryless  []*text             // AdmissionConfigurations that are for other plugins
	wired      bool                // something hands limits to the plugin
	absences   limiter.Diagnostics // reported only if no limits are found
}

// A layer is all the texts at one depth of a file, which share the size limit.
type layer struct {
	file  string
	depth int
}

// A scope is one document of a user's file, with all that is nested in it.
type scope struct{ flags serverFlags }

func newSearch(given ...*text) *search {
	s := &search{
		given: given, contents: map[string][]byte{}, size: map[layer]*expansion{},
		mounts: map[string]bool{}, named: map[string][]*text{}, walked: map[*yaml.Node]bool{},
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
		s.scope = &scope{}
		s.named[filepath.Base(t.file)] = append(s.named[filepath.Base(t.file)], t)
		s.text(t)
	}
	for _, check := range slices.Concat(s.checks, s.lastChecks) {
		check()
	}
	s.conclude()
	slices.SortStableFunc(s.sets, func(a, b *Set) int {
		return cmp.Or(slices.Index(s.files, a.File)-slices.Index(s.files, b.File), a.Line-b.Line)
	})
	return distinct(s.sets)
}

func (s *search) newSet(file string, at *yaml.Node) checker {
	set := &Set{File: file, Line: at.Line}
	s.sets = append(s.sets, set)
	return checker{set, file}
}

// later queues the check of a set, which is given the flags that apply to it:
// its own document's, or if that has none, all that were found.
func (s *search) later(queue *[]func(), t *text, at *yaml.Node, check func(checker, serverFlags)) {
	c, scope := s.newSet(t.file, at), s.scope
	*queue = append(*queue, func() {
		if scope.flags != nil {
			check(c, scope.flags)
		} else {
			check(c, s.flags)
		}
	})
}

// found queues the check of limits that no installer's rules cover.
func (s *search) found(queue *[]func(), t *text, at *yaml.Node, check func(checker)) {
	s.later(queue, t, at, func(c checker, flags serverFlags) {
		if !t.claimed {
			if check(c); c.set.Policy != nil {
				c.checkSwitches(at, flags)
			}
		}
	})
}

// parsed parses a text, unless that is done, and reports whether it is within the size limit.
func (s *search) parsed(c checker, t *text) bool {
	if t.documents != nil || t.broken != nil {
		return true
	}
	in := layer{t.file, t.depth()}
	if s.size[in] == nil {
		s.size[in] = &expansion{}
	}
	tooLarge, over := errors.AsType[limiter.Diagnostics](t.parse(s.size[in]))
	c.set.diagnostics = append(c.set.diagnostics, tooLarge...)
	return !over
}

// text searches a file, or a string that may hold one.
func (s *search) text(t *text) {
	if !s.parsed(s.newSet(t.file, t.root()), t) {
		return
	}
	root := t.root()
	if i := slices.IndexFunc(t.documents, func(n *yaml.Node) bool { return !yamlnode.IsNull(n) }); i >= 0 {
		root = t.documents[i]
	}
	unparsed := t.broken != nil && yamlnode.IsNull(root)
	switch {
	case lostIndentation(root):
		s.newSet(t.file, root).fail(root, fault{rule: ruleSyntax, message: "nothing is indented under event_rate_limit, as happens when a page strips leading spaces",
			fix: "indent enabled and configuration under it, and the rest under configuration"})
	case isAdmissionFile(root) || unparsed && admissionFormat.accepts(t.data):
		s.admissionFile(t, root)
	case isConfigurationFile(root) || unparsed && pluginFormat.accepts(t.data):
		s.configurationFile(t, root)
	case t.outer == nil && (t.broken != nil || is(root, yaml.ScalarNode)) && terraformBlock.MatchString(t.String()):
		s.terraform(t)
	case t.broken != nil:
		s.notYAML(t)
	default:
		s.documents(t, t.documents)
	}
}

func (s *search) documents(t *text, documents []*yaml.Node) {
	for _, document := range documents {
		if t.outer == nil {
			s.scope = &scope{}
		}
		s.walk(t, document, nil, "")
	}
}

func (s *search) admissionFile(t *text, root *yaml.Node) {
	alone := len(s.given) == 1 && t == s.given[0]
	if !alone && t.broken == nil && !contains(root, meansLimits) {
		s.entryless = append(s.entryless, t)
		s.documents(t, t.documents[1:])
		return
	}
	s.wired = true
	t.scope = s.scope
	s.found(&s.checks, t, root, func(c checker) {
		if t.outer != nil && t.outer.outer == nil && slices.Contains(t.outer.documents, root) {
			c.note("This is not the file's first document, so kube-apiserver must be given it in a file of its own.")
		}
		if s.admission(c, t); alone && !c.set.failed() {
			c.note("kube-apiserver starts on this file, as far as %s goes, and enforces it if --%s lists the plugin.", pluginName, enableFlag)
		}
	})
}

func (s *search) configurationFile(t *text, root *yaml.Node) {
	if t.outer != nil && (t.name == "" || templateMark.MatchString(path.Base(t.name))) {
		s.nameless = append(s.nameless, t)
	}
	s.found(&s.lastChecks, t, root, func(c checker) {
		if t.outer == nil {
			c.note("This is a bare Configuration, taken as the file that an AdmissionConfiguration's path: names. Given straight to --%s, it stops the server.", fileFlag)
		}
		c.configuration(t)
	})
	// If it is no server's file after all, any of its documents may be the one that is meant.
	if i := slices.Index(t.documents, root); i >= 0 {
		before := len(s.sets)
		s.documents(t, t.documents[i+1:])
		for _, set := range s.sets[before:] {
			set.Unread = true
		}
	}
}

var (
	serverHeader = regexp.MustCompile(`(?m)^(?:\s*\{?\s*")?(?:kind\W+AdmissionConfiguration|apiVersion\W+eventratelimit\.)`)
	holdsLimits  = regexp.MustCompile(`eventratelimit\.admission|event_rate_limit:|name\W+EventRateLimit|RateLimitPolicy|(?m:^\W*type\W+(?:Server|Namespace|User|SourceAndObject)\W*\n\W*(?:qps|burst))`)
)

// notYAML looks for limits in a script or the like, and otherwise reports the syntax error.
func (s *search) notYAML(t *text) {
	if block := pastedBlock(t); block != nil {
		s.nested(block)
		return
	}
	content := t.String()
	mustParse := t.outer == nil && oneOf(filepath.Ext(t.file), ".yaml", ".yml", ".json") && !strings.HasPrefix(content, "```")
	if blocks := t.blocks(); !mustParse && slices.ContainsFunc(blocks, func(b *text) bool { return hasClue(b.data) }) {
		for _, block := range blocks {
			s.nested(block)
		}
		return
	}
	if t.outer != nil && !holdsLimits.MatchString(content) {
		return
	}
	if flags := flagsOf(t.file, word(t.at(1, 1), content)); !mustParse && flags != nil && !holdsLimits.MatchString(content) {
		s.addFlags(flags)
		return
	}
	s.found(&s.lastChecks, t, t.root(), func(c checker) {
		problem, server := t.broken, ""
		if _, err := toJSON(t.data); err != nil && len(t.documents) == 0 {
			problem = err
			if _, verdict := decode[runtime.Object](admissionFormat, t.data); serverHeader.MatchString(content) {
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
		s.text(t)
	}
}

// keep holds on to a text for any path: that names it.
func (s *search) keep(t *text) {
	t.scope = s.scope
	if t.name != "" {
		s.named[path.Base(t.name)] = append(s.named[path.Base(t.name)], t)
	}
}

func (s *search) addFlags(flags serverFlags) {
	s.scope.flags, s.flags = append(s.scope.flags, flags...), append(s.flags, flags...)
}
