package config

import (
	"bytes"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	forms "github.com/ratelab/ratelab/limiter/eventlimit/installer"
)

// The functions here follow each server's file flag to the file that it names, and say what that leaves unread.

// wire runs once all is walked, and before anything is checked.
func (s *search) wire() {
	s.flagFindings = checker{set: &Set{}}
	launches := mergeDropIns(s.launches)
	for _, l := range launches {
		flags := l.flags
		if l.by == byKubeadm || l.configFile != "" {
			// These installers pass the flag themselves.
			flags = append(serverFlags{{name: enableFlag, value: "NodeRestriction"}}, flags...)
		}
		s.flagFindings.checkFlags(flags)
	}
	s.launches = assemble(launches)
	for _, l := range s.launches {
		if named := l.flags.last(fileFlag); named != nil {
			s.followFlag(l, named)
		}
	}
}

const (
	rke2OwnFile    = "/etc/rancher/rke2/rke2-pss.yaml"
	rke2OwnFileFix = "RKE2 rewrites that file, so copy it to /etc/rancher/rke2/admission.yaml, add the limits there, " +
		"and name the copy with " + rke2FileSetting + " in place of this flag"
)

func (s *search) followFlag(l *launch, named *serverFlag) {
	c := checker{set: &Set{}, file: named.file}
	from, visible := s.source(c, l, named.at, path.Clean(named.value))
	t := s.locate(named.file, l.scope, named.at, from, nil)
	if t == nil {
		t = s.unnamedAdmission(named)
	}
	if t == nil {
		return
	}
	l.file, l.sure = t, s.samePlace(c, named.at, fileFlag, from, t) && visible
	if from.path == rke2OwnFile && !slices.ContainsFunc(l.flags, func(f serverFlag) bool { return f.fallback }) {
		l.sure = false
		c.warn(named.at, fault{rule: ruleOverridden,
			message: "RKE2 rewrites this file at each start, without any limits",
			fix:     rke2OwnFileFix})
	}
	if t.reader == nil || !t.reader.flags.enable() {
		t.reader = l
	}
	hasEntry := slices.Contains(s.admissions, t)
	if !hasEntry && slices.Contains(s.entryless, t) && !l.flags.enable() {
		return // it is there for other plugins
	}
	s.flagFindings.set.diagnostics = append(s.flagFindings.set.diagnostics, c.set.diagnostics...)
	s.reached = append(s.reached, t)
	if !hasEntry && !t.claimed {
		// It did not look like the plugin's AdmissionConfiguration, but the server will read it as one.
		t.claimed, s.wired = true, true
		judge := s.readBy(s.newSet(t.file, t.root()), t)
		s.checks = append(s.checks, func() {
			if s.parsed(judge, t) {
				s.admission(judge, t)
			}
		})
	}
}

// unnamedAdmission returns the one AdmissionConfiguration, if the flag may name it for all that the input says.
func (s *search) unnamedAdmission(named *serverFlag) *text {
	candidates := slices.DeleteFunc(slices.Clone(s.admissions), func(t *text) bool {
		// The steps of a plan have its output saved under another name.
		planned := t.outer == nil && forms.IsDestination(named.value) && forms.Sealed(t.data)
		return t.hasFileName() && !planned && !templateMark().MatchString(path.Base(named.value))
	})
	if len(candidates) != 1 {
		return nil
	}
	return candidates[0]
}

// readBy returns a checker that speaks for the server only if the flags, where there are any, give it the text.
func (s *search) readBy(c checker, t *text) checker {
	if t.reader != nil {
		c.unread = !t.reader.sure
	} else if l := s.launchFor(t); l != nil && (l.flags.last(fileFlag) != nil || l.complete) {
		c.unread = true
	}
	return c
}

// launchFor returns the launch that a text is most likely meant for, or nil if the input has none.
func (s *search) launchFor(t *text) *launch {
	if t.reader != nil {
		return t.reader
	}
	for _, suits := range []func(*launch) bool{
		func(l *launch) bool { return l.scope == t.scope },
		func(l *launch) bool { return l.flags.enable() },
		func(*launch) bool { return true },
	} {
		if i := slices.IndexFunc(s.launches, suits); i >= 0 {
			return s.launches[i]
		}
	}
	return nil
}

// isStray reports whether the flags lead to other files, and surely not to this one.
func (s *search) isStray(t *text) bool {
	unaccounted := func(l *launch) bool { return l.file == nil && l.flags.enable() }
	if t.reader != nil || len(s.reached) == 0 || slices.ContainsFunc(s.launches, unaccounted) {
		return false
	}
	// What another document writes to its nodes may be another cluster's.
	return t.outer == nil || t.object != "" || slices.ContainsFunc(s.launches, func(l *launch) bool {
		return l.file != nil && (l.scope == t.scope || l.file.scope == t.scope)
	})
}

// checkSwitches says if the input sets the server's admission flags, but not so that these limits are used.
func (s *search) checkSwitches(c checker, t *text, at *yaml.Node) {
	l := s.launchFor(t)
	if l == nil {
		return
	}
	c.unread = false
	s.limitsAwaitFlag = true
	named := l.flags.last(fileFlag)
	if t.reader != nil && l.sure {
		c.note("This is taken as the file that --%s names at %s:%d.", fileFlag, named.file, named.at.Line)
	}
	fix := "set " + fileFlag + " to the AdmissionConfiguration's path"
	switch {
	case l.configFile == "" &&
		!slices.ContainsFunc(l.flags, func(f serverFlag) bool { return !f.patch && f.name != runtimeFlag }):
	case !l.flags.enable():
		c.notEnabled(at, "add "+pluginName+" to the API server's "+enableFlag+", and keep it out of "+disableFlag)
	case named == nil && l.confined:
		c.fail(at, fault{ruleNotEnabled,
			"the plugin is on, but no flag gives these limits to the API server" + c.stops(),
			noLimitsWords(nil), fix})
	case named == nil:
		c.warn(at, fault{rule: ruleNotEnabled,
			message: "the file switches the plugin on, but never gives these limits to the API server",
			fix:     fix + "; with the plugin on and no limits, the server will not start"})
	}
}

// looseEnds returns what is wrong with the flags, and says which limits they do not lead to.
func (s *search) looseEnds() diag.List {
	c := s.flagFindings
	for _, t := range s.strays {
		if !slices.ContainsFunc(s.reached, func(copied *text) bool { return sameText(copied, t) }) {
			c.in(t.file).warn(t.root(), fault{rule: ruleNotEnabled,
				message: "the flags lead the API server to another file, so this one is never read, and was not checked",
				fix:     "move what matters into the file that " + fileFlag + " names, or lint this one by itself"})
		}
	}
	for _, l := range s.launches {
		named := l.flags.last(fileFlag)
		if named == nil || l.file != nil || l.by == byRKE || !s.limitsAwaitFlag && l.by != byTalos {
			continue
		}
		name := shown(named.value, harmlessPath)
		from, _ := resolve(l.mounts, path.Clean(named.value))
		if slices.ContainsFunc(s.admissions, func(t *text) bool { return slices.Contains(from.objects, t.object) }) &&
			len(from.objects) == 1 {
			c.in(named.file).fail(named.at, fault{rule: rulePathMissing,
				message: "the ConfigMap or Secret that is mounted at " + name + " has no key for that file" + c.stops(),
				fix:     "make the file name in the flag and the key agree"})
			continue
		}
		fix := "put the limits in that file, keeping its other entries, and give ratelab a copy of it under that name"
		if from.path == rke2OwnFile {
			fix = rke2OwnFileFix
		} else if l.by == byTalos {
			fix = "remove the flag; Talos writes the admission file and names it"
		}
		c.in(named.file).warn(named.at, fault{rule: rulePathMismatch, fix: fix,
			message: "the flag names " + name + ", which is not among these files, " +
				"so nothing shows that the API server reads these limits"})
	}
	return c.set.diagnostics
}

func sameText(a, b *text) bool { return bytes.Equal(bytes.TrimSpace(a.data), bytes.TrimSpace(b.data)) }

// flagsOnly explains a launch that has flags for the plugin and no limits.
func flagsOnly(l *launch) (*serverFlag, fault) {
	if file := l.flags.last(fileFlag); file != nil {
		return file, fault{rule: ruleFlagsOnly,
			fix: "give ratelab that file too, from a control plane node, as in a.yaml,b.yaml",
			message: "the API server's limits are not in this file: a flag says that they must be in " +
				shown(file.value, harmlessPath)}
	}
	f := fault{ruleFlagsOnly, "the plugin is on, and no file of limits is named, so the API server will not start",
		noLimitsWords(nil),
		"write an AdmissionConfiguration (ratelab plan --emit makes one), and name it with " + fileFlag}
	if l.partial {
		f.message = "the plugin is on, and no file of limits is named here; the API server does not start without one"
		f.server = ""
	}
	if l.by == byTalos {
		f.fix = "add the plugin's configuration; ratelab plan --emit --as talos writes it"
	}
	return l.flags.enabling(), f
}
