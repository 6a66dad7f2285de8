package finder

import (
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/eventlimit/admission"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer/launch"
	"github.com/ratelab/ratelab/limiter/source"
)

// The functions here queue the checks of the server's own two files, wherever the search finds them.

// queueFile queues the check of limits that no installer's rules cover.
func (s *search) queueFile(queue *[]func(), t *source.Text, at *yaml.Node, check func(admission.Checker)) {
	s.queue(queue, t, at, func(c admission.Checker, _ launch.Flags) {
		switch {
		case t.Claimed:
		case s.isUnreached(t):
			s.unreached = append(s.unreached, t)
		default:
			c.Unread = c.Unread || s.readBy(c, t).Unread
			check(c)
			if c.Set.Policy != nil || s.use(t).reader != nil {
				s.checkFlagsFor(c, t, at)
			}
			s.limitsAwaitFlag = s.limitsAwaitFlag || c.Set.Failed() && slices.Contains(s.admissions, t)
		}
	})
}

func (s *search) admissionFile(t *source.Text, root *yaml.Node) {
	alone := len(s.Given()) == 1 && t == s.Given()[0]
	if !alone && t.SyntaxError == nil && !yamlnode.Contains(root, admission.IsForPlugin) {
		s.forOtherPlugins = append(s.forOtherPlugins, t)
		s.WalkDocuments(t, t.Documents[1:])
		return
	}
	s.pluginHasLimits, s.admissions = true, append(s.admissions, t)
	s.queueFile(&s.checks, t, root, func(c admission.Checker) {
		c.Unread = c.Unread || t.Excerpt && (t.SyntaxError != nil || yamlnode.FindAnyCase(root, "kind").Key == nil)
		if t.Outer != nil && t.Outer.Outer == nil && slices.Contains(t.Outer.Documents, root) {
			c.Note("This is not the file's first document, so kube-apiserver must be given it in a file of its own.")
		}
		s.checkAdmission(c, t)
		if alone && !c.Set.Failed() {
			c.Note("kube-apiserver starts on this file, as far as %s goes, "+
				"and enforces it if --%s lists the plugin.", admission.PluginName, launch.EnableFlag)
		}
	})
}

func (s *search) configurationFile(t *source.Text, root *yaml.Node) {
	if t.Outer != nil && (t.Name == "" || source.HasPlaceholder(path.Base(t.Name))) {
		s.nameless = append(s.nameless, t)
	}
	s.queueFile(&s.lastChecks, t, root, func(c admission.Checker) {
		if t.Outer == nil {
			c.Note("This is a bare Configuration, taken as the file that an AdmissionConfiguration's path: names. "+
				"Given straight to --%s, it stops the server.", launch.FileFlag)
		}
		c.Unread = c.Unread || t.Excerpt && (t.SyntaxError != nil || !admission.IsConfiguration(root))
		c.Configuration(t)
	})
	// If it is no server's file after all, any of its documents may be the one that is meant.
	if i := slices.Index(t.Documents, root); i >= 0 {
		before := len(s.Sets)
		s.WalkDocuments(t, t.Documents[i+1:])
		for _, set := range s.Sets[before:] {
			set.Unread = true
		}
	}
}

// bareList queues the check of a list of limits that no known installer has.
func (s *search) bareList(at *source.Location) {
	t, list := at.Text, at.Node
	s.queue(&s.lastChecks, t, list, func(c admission.Checker, _ launch.Flags) {
		if t.Claimed {
			return
		}
		c.Note("This is a list of limits without a header, taken as one that an installer wraps in a Configuration.")
		off := yamlnode.Find(at.ParentNode(), "enabled", "enable")
		c.Unread = c.Unread || yamlnode.IsFalse(off.Value)
		c.LimitList(list)
		if yamlnode.IsFalse(off.Value) {
			warnNotEnabled(c, off.Key, "set "+off.Key.Value+": true")
		}
	})
}

// checkWithoutEntry deals with an AdmissionConfiguration that leads to none of the limits beside it.
func (s *search) checkWithoutEntry(t *source.Text) {
	i := slices.IndexFunc(s.Sets, func(set *source.Set) bool { return set.Policy != nil })
	switch {
	case i < 0 && !s.HasDocuments():
		s.checkAdmission(s.readBy(s.newSet(t.File, t.Root()), t), t)
	case i >= 0 && s.flags.Enable():
		s.readBy(admission.NewChecker(s.Sets[i], t.File), t).PluginAbsent(t.Root(), nil)
	case i >= 0:
		admission.NewChecker(s.Sets[i], t.File).Warn(t.Root(), source.Problem{
			Rule: launch.RuleNotEnabled,
			Message: "this AdmissionConfiguration has no " + admission.PluginName + " entry, " +
				"so the limits beside it are never read",
			Fix: "add an entry with name: " + admission.PluginName + " and the path of the limits",
		})
	}
}

// checkAdmission checks an AdmissionConfiguration, and then the limits that it leads to.
func (s *search) checkAdmission(c admission.Checker, t *source.Text) {
	reader := s.use(t).reader
	c.NamedByFlag = reader != nil
	plugins, readable := c.Plugins(t)
	if !readable {
		return
	}
	// The server opens an entry only if its plugin is on.
	c.Unread = c.Unread || reader != nil && !reader.Flags.Enable()
	c.NamedByFlag = false
	if entry, found := c.EntryIn(t, plugins); found {
		s.checkEntry(c, t, entry)
	}
}
