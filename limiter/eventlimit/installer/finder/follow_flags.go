package finder

import (
	"bytes"
	"path"
	"slices"

	"github.com/ratelab/ratelab/internal/seal"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/limiter/eventlimit/admission"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer/launch"
	"github.com/ratelab/ratelab/limiter/source"
)

// The functions here follow each server's file flag to the file that it names, and say what that leaves unread.

// followFlags follows each file flag. It runs once all is searched, and before anything is checked.
func (s *search) followFlags() {
	launches := launch.MergeDropIns(s.servers)
	for _, l := range launches {
		flags := l.Flags
		if l.Installer == launch.Kubeadm || l.ConfigFile != "" {
			// These installers pass the flag themselves.
			flags = append(launch.Flags{{Name: launch.EnableFlag, Value: "NodeRestriction"}}, flags...)
		}
		launch.CheckFlags(s.flagChecker, flags)
	}
	s.servers = launch.Assemble(launches)
	for _, l := range s.servers {
		if named := l.Flags.Last(launch.FileFlag); named != nil {
			s.followFlag(l, named)
		}
	}
}

const (
	rke2OwnFile    = "/etc/rancher/rke2/rke2-pss.yaml"
	rke2OwnFileFix = "RKE2 rewrites that file, so copy it to /etc/rancher/rke2/admission.yaml, add the limits there, " +
		"and name the copy with " + launch.RKE2FileSetting + " in place of this flag"
)

func (s *search) followFlag(l *launch.Launch, named *launch.Flag) {
	c := admission.NewChecker(&source.Set{}, named.File)
	from, visible := s.originOf(c, l, named.At, path.Clean(named.Value))
	t := s.locate(named.File, l.Document, named.At, from, nil)
	if t == nil {
		t = s.unnamedAdmission(named)
	}
	if t == nil {
		return
	}
	l.File, l.FileReachesServer = t, s.samePath(c, named.At, launch.FileFlag, from, t) && visible
	if from.Path == rke2OwnFile && !slices.ContainsFunc(l.Flags, func(f launch.Flag) bool { return f.Fallback }) {
		l.FileReachesServer = false
		c.Warn(named.At, source.Problem{
			Rule:    RuleOverridden,
			Message: "RKE2 rewrites this file at each start, without any limits",
			Fix:     rke2OwnFileFix,
		})
	}
	if s.use(t).reader == nil || !s.use(t).reader.Flags.Enable() {
		s.use(t).reader = l
	}
	hasEntry := slices.Contains(s.admissions, t)
	if !hasEntry && slices.Contains(s.forOtherPlugins, t) && !l.Flags.Enable() {
		return // it is there for other plugins
	}
	s.flagChecker.Set.Diagnostics = append(s.flagChecker.Set.Diagnostics, c.Set.Diagnostics...)
	s.reached = append(s.reached, t)
	if !hasEntry && !t.Claimed {
		// It did not look like the plugin's AdmissionConfiguration, but the server will read it as one.
		t.Claimed, s.pluginHasLimits = true, true
		checker := s.readBy(s.newSet(t.File, t.Root()), t)
		s.checks = append(s.checks, func() {
			if s.Parse(checker.Checker, t) {
				s.checkAdmission(checker, t)
			}
		})
	}
}

// unnamedAdmission returns the one AdmissionConfiguration, if the flag may name it for all that the input says.
func (s *search) unnamedAdmission(named *launch.Flag) *source.Text {
	candidates := slices.DeleteFunc(slices.Clone(s.admissions), func(t *source.Text) bool {
		// The steps of a plan have its output saved under another name.
		planned := t.Outer == nil && installer.IsDestination(named.Value) && seal.Intact(t.Data)
		return t.HasFileName() && !planned && !source.HasPlaceholder(path.Base(named.Value))
	})
	if len(candidates) != 1 {
		return nil
	}
	return candidates[0]
}

// readBy returns a checker that speaks for the server only if the flags, where there are any, give it the text.
func (s *search) readBy(c admission.Checker, t *source.Text) admission.Checker {
	if s.use(t).reader != nil {
		c.Unread = !s.use(t).reader.FileReachesServer
	} else if l := s.serverFor(t); l != nil && (l.Flags.Last(launch.FileFlag) != nil || l.Complete) {
		c.Unread = true
	}
	return c
}

// serverFor returns the launch that a text is most likely meant for, or nil if the input has none.
func (s *search) serverFor(t *source.Text) *launch.Launch {
	if s.use(t).reader != nil {
		return s.use(t).reader
	}
	for _, suits := range []func(*launch.Launch) bool{
		func(l *launch.Launch) bool { return l.Document == s.use(t).document },
		func(l *launch.Launch) bool { return l.Flags.Enable() },
		func(*launch.Launch) bool { return true },
	} {
		if i := slices.IndexFunc(s.servers, suits); i >= 0 {
			return s.servers[i]
		}
	}
	return nil
}

// isUnreached reports whether the flags lead to other files, and surely not to this one.
func (s *search) isUnreached(t *source.Text) bool {
	unaccounted := func(l *launch.Launch) bool { return l.File == nil && l.Flags.Enable() }
	if s.use(t).reader != nil || len(s.reached) == 0 || slices.ContainsFunc(s.servers, unaccounted) {
		return false
	}
	// What another document writes to its nodes may be another cluster's.
	return t.Outer == nil || t.Object != "" || slices.ContainsFunc(s.servers, func(l *launch.Launch) bool {
		return l.File != nil && (l.Document == s.use(t).document || s.use(l.File).document == s.use(t).document)
	})
}

// checkFlagsFor says if the input sets the server's admission flags, but not so that these limits are used.
func (s *search) checkFlagsFor(c admission.Checker, t *source.Text, at *yaml.Node) {
	l := s.serverFor(t)
	if l == nil {
		return
	}
	c.Unread = false
	s.limitsAwaitFlag = true
	named := l.Flags.Last(launch.FileFlag)
	if s.use(t).reader != nil && l.FileReachesServer {
		c.Note("This is taken as the file that --%s names at %s:%d.", launch.FileFlag, named.File, named.At.Line)
	}
	fix := "set " + launch.FileFlag + " to the AdmissionConfiguration's path"
	switch {
	case l.ConfigFile == "" &&
		!slices.ContainsFunc(l.Flags, func(f launch.Flag) bool { return !f.Patch && f.Name != launch.RuntimeFlag }):
	case !l.Flags.Enable():
		warnNotEnabled(c, at, "add "+admission.PluginName+" to the API server's "+launch.EnableFlag+
			", and keep it out of "+launch.DisableFlag)
	case named == nil && l.InContainer:
		c.Fail(at, source.Problem{
			Rule:    launch.RuleNotEnabled,
			Message: "the plugin is on, but no flag gives these limits to the API server" + c.StopsServer(),
			Server:  admission.NoLimitsError,
			Fix:     fix,
		})
	case named == nil:
		c.Warn(at, source.Problem{
			Rule:    launch.RuleNotEnabled,
			Message: "the file switches the plugin on, but never gives these limits to the API server",
			Fix:     fix + "; with the plugin on and no limits, the server will not start",
		})
	}
}

// flagDiagnostics returns what is wrong with the flags, and says which limits they do not lead to.
func (s *search) flagDiagnostics() diag.List {
	c := s.flagChecker
	for _, t := range s.unreached {
		if !slices.ContainsFunc(s.reached, func(copied *source.Text) bool { return sameText(copied, t) }) {
			c.In(t.File).Warn(t.Root(), source.Problem{
				Rule: launch.RuleNotEnabled,
				Message: "the flags lead the API server to another file, so this one is never read, " +
					"and was not checked",
				Fix: "move its limits into the file that " + launch.FileFlag + " names, or lint this one by itself",
			})
		}
	}
	for _, l := range s.servers {
		named := l.Flags.Last(launch.FileFlag)
		if named == nil || l.File != nil || l.Installer == launch.RKE {
			continue
		}
		if !s.limitsAwaitFlag && l.Installer != launch.Talos {
			continue
		}
		name := admission.SafePath(named.Value)
		from, _ := launch.Resolve(l.Mounts, path.Clean(named.Value))
		inMountedObject := func(t *source.Text) bool { return slices.Contains(from.Objects, t.Object) }
		if len(from.Objects) == 1 && slices.ContainsFunc(s.admissions, inMountedObject) {
			c.In(named.File).Fail(named.At, source.Problem{
				Rule: RulePathMissing,
				Message: "the ConfigMap or Secret that is mounted at " + name + " has no key for that " +
					"file" + c.StopsServer(),
				Fix: "make the file name in the flag and the key agree",
			})
			continue
		}
		fix := "put the limits in that file, keeping its other entries, and give ratelab a copy of it under that name"
		if from.Path == rke2OwnFile {
			fix = rke2OwnFileFix
		} else if l.Installer == launch.Talos {
			fix = "remove the flag; Talos writes the admission file and names it"
		}
		c.In(named.File).Warn(named.At, source.Problem{
			Rule: RulePathMismatch,
			Message: "the flag names " + name + ", which is not among these files, " +
				"so nothing shows that the API server reads these limits",
			Fix: fix,
		})
	}
	return c.Set.Diagnostics
}

func sameText(a, b *source.Text) bool {
	return bytes.Equal(bytes.TrimSpace(a.Data), bytes.TrimSpace(b.Data))
}
