package config

import (
	"path"
	"slices"

	"go.yaml.in/yaml/v3"
)

// The functions here queue the checks of the server's own two files, wherever the search finds them.

// found queues the check of limits that no installer's rules cover.
func (s *search) found(queue *[]func(), t *text, at *yaml.Node, check func(checker)) {
	s.later(queue, t, at, func(c checker, _ serverFlags) {
		switch {
		case t.claimed:
		case s.isStray(t):
			s.strays = append(s.strays, t)
		default:
			c.unread = c.unread || s.readBy(c, t).unread
			check(c)
			if c.set.Policy != nil || t.reader != nil {
				s.checkSwitches(c, t, at)
			}
			s.limitsAwaitFlag = s.limitsAwaitFlag || c.set.failed() && slices.Contains(s.admissions, t)
		}
	})
}

func (s *search) admissionFile(t *text, root *yaml.Node) {
	alone := len(s.given) == 1 && t == s.given[0]
	if !alone && t.broken == nil && !contains(root, meansLimits) {
		s.entryless = append(s.entryless, t)
		s.documents(t, t.documents[1:])
		return
	}
	s.wired, s.admissions = true, append(s.admissions, t)
	s.found(&s.checks, t, root, func(c checker) {
		c.unread = c.unread || t.excerpt && (t.broken != nil || findAnyCase(root, "kind").key == nil)
		if t.outer != nil && t.outer.outer == nil && slices.Contains(t.outer.documents, root) {
			c.note("This is not the file's first document, so kube-apiserver must be given it in a file of its own.")
		}
		if s.admission(c, t); alone && !c.set.failed() {
			c.note("kube-apiserver starts on this file, as far as %s goes, "+
				"and enforces it if --%s lists the plugin.", pluginName, enableFlag)
		}
	})
}

func (s *search) configurationFile(t *text, root *yaml.Node) {
	if t.outer != nil && (t.name == "" || templateMark().MatchString(path.Base(t.name))) {
		s.nameless = append(s.nameless, t)
	}
	s.found(&s.lastChecks, t, root, func(c checker) {
		if t.outer == nil {
			c.note("This is a bare Configuration, taken as the file that an AdmissionConfiguration's path: names. "+
				"Given straight to --%s, it stops the server.", fileFlag)
		}
		c.unread = c.unread || t.excerpt && (t.broken != nil || !isConfiguration(root))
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
