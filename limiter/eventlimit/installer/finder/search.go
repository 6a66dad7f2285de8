package finder

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/lazyregexp"
	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/eventlimit/admission"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer/launch"
	"github.com/ratelab/ratelab/limiter/source"
)

// A search finds the plugin's limits in the files of one argument, as a source.Visitor. It sees them all
// before it checks any, because a path: or a flag may refer to a part that comes later.
type search struct {
	*source.Search

	document  *launch.Document // the document being walked
	server    *launch.Launch   // the server whose flags are being walked
	enclosing []step           // what has been entered and not yet left

	named map[string][]*source.Text // by base name
	uses  map[*source.Text]*use

	flags           launch.Flags // of all the files
	servers         []*launch.Launch
	mountPoints     map[string]bool // of mounts that belong to no known server
	addedMounts     []launch.Mount  // those that a patch or a setting adds to a server
	talos           talosForms
	flagChecker     admission.Checker // collects what is wrong with the flags, whichever set is chosen
	limitsAwaitFlag bool              // there are limits that only a file flag can give to a server
	pluginHasLimits bool              // something hands limits to the plugin

	admissions      []*source.Text // AdmissionConfigurations that are for the plugin
	forOtherPlugins []*source.Text // AdmissionConfigurations that are not
	nameless        []*source.Text // Configurations within a file that does not say where they are written
	reached         []*source.Text // what a flag or a path: leads to
	unreached       []*source.Text // what none of them leads to, though the flags are all accounted for

	checks     []func()
	lastChecks []func() // of Configurations, once it is known which ones a path: names
}

// A step is a node or a file that the search is inside.
type step struct {
	outerServer   *launch.Launch
	installerKeys []string // those of this mapping that an installer's check reads
}

// A use says who writes a file, and who reads it.
type use struct {
	document *launch.Document // the one that holds it
	writer   *launch.Launch   // the container whose script writes it
	reader   *launch.Launch   // the server whose flag names it
}

func newSearch(files *source.Search) source.Visitor {
	return &search{
		Search:      files,
		named:       map[string][]*source.Text{},
		uses:        map[*source.Text]*use{},
		mountPoints: map[string]bool{},
		flagChecker: admission.NewChecker(&source.Set{}, ""),
	}
}

func (s *search) use(t *source.Text) *use {
	if s.uses[t] == nil {
		s.uses[t] = &use{}
	}
	return s.uses[t]
}

func (s *search) newSet(file string, at *yaml.Node) admission.Checker {
	return admission.Checker{Checker: s.NewSet(file, at)}
}

// queue adds a set, and queues its check. The check is given the flags that apply to the set:
// its own document's, or if that has none, all that were found.
func (s *search) queue(checks *[]func(), t *source.Text, at *yaml.Node, check func(admission.Checker, launch.Flags)) {
	c, document := s.newSet(t.File, at), s.document
	*checks = append(*checks, func() {
		c.Unread = c.Set.Unread
		if document.Flags != nil {
			check(c, document.Flags)
		} else {
			check(c, s.flags)
		}
	})
}

func (s *search) BeginDocument() { s.document, s.server = &launch.Document{}, &launch.Launch{} }

func (s *search) NoteFile(t *source.Text) {
	s.use(t).document = s.document
	if s.server.InContainer {
		s.use(t).writer = s.server
	}
	name := path.Base(t.Name)
	switch {
	case t.Outer == nil:
		name = filepath.Base(t.File)
	case t.Name == "" || t.IsPlaceholder():
		return
	}
	s.named[name] = append(s.named[name], t)
}

func (s *search) Decodes(t *source.Text) bool {
	return strings.Contains(t.String(), "Configuration") &&
		(admission.DecodesAsAdmission(t.Data) || admission.DecodesAsConfiguration(t.Data))
}

var serverHeader = lazyregexp.New(
	`(?m)^(?:\s*\{?\s*")?(?:kind\W+AdmissionConfiguration|apiVersion\W+eventratelimit\.)`)

func (s *search) TakeFile(t *source.Text, root *yaml.Node) bool {
	// The server's parser accepts a few texts that the one which keeps positions does not.
	unparsed := t.SyntaxError != nil && yamlnode.IsNull(root)
	switch {
	case lostIndentation(root):
		s.newSet(t.File, root).Fail(root, source.Problem{
			Rule:    source.RuleSyntax,
			Message: "nothing is indented under event_rate_limit, as happens when a page strips leading spaces",
			Fix:     "indent enabled and configuration under it, and the rest under configuration",
		})
	case admission.IsAdmissionFile(root) || unparsed && admission.DecodesAsAdmission(t.Data):
		s.admissionFile(t, root)
	case admission.IsConfigurationFile(root) || unparsed && admission.DecodesAsConfiguration(t.Data):
		s.configurationFile(t, root)
	default:
		return t.SyntaxError != nil && s.takeInvalidYAML(t)
	}
	return true
}

// takeInvalidYAML takes a fragment that can be read in part, or a file that the server has its own error for.
func (s *search) takeInvalidYAML(t *source.Text) bool {
	if block := pastedBlock(t); block != nil {
		s.SearchNested(block)
		return true
	}
	return serverHeader().MatchString(t.String()) && s.MayHoldLimits(t) &&
		s.Postpone(t, t.Root(), func(c source.Checker) { c.FailNotYAML(t, admission.DecodeError(t.Data)) })
}

func (s *search) Postpone(t *source.Text, at *yaml.Node, report func(source.Checker)) bool {
	s.queueFile(&s.lastChecks, t, at, func(c admission.Checker) { report(c.Checker) })
	return true
}

// EnterFile keeps the flags of a file within a file apart, unless a container runs that file.
func (s *search) EnterFile() {
	s.enclosing = append(s.enclosing, step{outerServer: s.server})
	if !s.server.Complete {
		s.server = &launch.Launch{}
	}
}

func (s *search) innermost() *step { return &s.enclosing[len(s.enclosing)-1] }

func (s *search) Leave() {
	s.server = s.innermost().outerServer
	s.enclosing = s.enclosing[:len(s.enclosing)-1]
}

func (s *search) Enter(at *source.Location) (taken bool) {
	s.enclosing = append(s.enclosing, step{outerServer: s.server})
	s.server = cmp.Or(launch.StartingAt(at), s.server)
	if admission.IsLimitList(at.Node, at.Key) {
		s.bareList(at)
		return true
	}
	if at.Node.Kind == yaml.MappingNode && s.takeMapping(at) {
		return true
	}
	flags := launch.FlagsOf(at.Text.File, at.Node)
	s.addFlags(flags)
	return flags != nil && at.Node.Kind == yaml.ScalarNode
}

func (s *search) siteAt(at *source.Location) site {
	return site{search: s, text: at.Text, node: at.Node, under: at.Key, server: s.server}
}

// takeMapping queues the check of any limits that a mapping holds, and reports whether it holds nothing else.
func (s *search) takeMapping(at *source.Location) bool {
	n := at.Node
	switch in := installerOf(s.siteAt(at), at.Entries); {
	case in != nil:
		s.innermost().installerKeys = in.keys
		if in.name == launch.RKE {
			s.addFlags(rkeOwnFlag(s.siteAt(at)))
		}
		s.queueSite(at, in.check)
		return false
	case admission.IsAdmission(n):
		s.admissionFile(s.AsFile(at), n)
	case admission.IsConfiguration(n):
		s.configurationFile(s.AsFile(at), n)
	case admission.IsPluginEntry(n) && yamlnode.Get(n, "configuration|config|path") != nil:
		s.queueSite(at, func(here site) { asEntry(here, n) })
	default:
		return false
	}
	return true
}

// queueSite queues the check of a mapping that hands limits to the plugin.
func (s *search) queueSite(at *source.Location, check func(site)) {
	s.pluginHasLimits = true
	here := s.siteAt(at)
	s.queue(&s.checks, at.Text, at.Node, func(c admission.Checker, flags launch.Flags) {
		here.Checker, here.flags = c, flags
		check(here)
	})
}

func (s *search) TakeEntry(mapping *source.Location, entry yamlnode.Entry) (taken bool) {
	here := s.siteAt(mapping)
	s.noteK3sSetting(here, entry)
	s.noteMountPath(here, entry)
	s.talos.note(here, entry)
	if underKubeAPI(here) && misspellsRKEBlock(entry.Key.Value) {
		s.misspeltRKEBlock(here.text, entry)
		return true
	}
	return slices.Contains(s.innermost().installerKeys, entry.Key.Value)
}

func (s *search) Finish() {
	s.followFlags()
	for _, check := range slices.Concat(s.checks, s.lastChecks) {
		check()
	}
	if len(s.forOtherPlugins) > 0 && !s.pluginHasLimits {
		s.checkWithoutEntry(s.forOtherPlugins[0])
	}
	s.talos.check(s.flagChecker)
	s.General = append(s.General, s.flagDiagnostics()...)
}

var templatedLimits = lazyregexp.New(`(?im)^[^#\n]*event.?rate.?limit.*?(\{\{|\{%|\$\{)`)

func (s *search) ExplainNoLimits(c source.Checker) bool {
	t := s.Given()[0]
	if mark := t.Find(templatedLimits); mark != nil && t.Language == source.YAML {
		c.Fail(mark, source.Unrendered)
		return true
	}
	for _, server := range s.servers {
		if flag, problem := launch.ExplainFlagsOnly(server); flag != nil {
			c.In(flag.File).Fail(flag.At, problem)
			return true
		}
	}
	if t.Language == source.YAML && source.FirstWithContent(t.Documents) == nil {
		empty := s.NoLimits()
		empty.Message = "the file is empty, and an API server that is given it will not start"
		empty.Server = admission.NoKindError
		c.Fail(t.At(1, 1), empty)
		return true
	}
	return false
}
