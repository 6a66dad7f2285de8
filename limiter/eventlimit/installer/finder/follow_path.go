package finder

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
	"github.com/ratelab/ratelab/limiter/eventlimit/admission"
	"github.com/ratelab/ratelab/limiter/eventlimit/installer/launch"
	"github.com/ratelab/ratelab/limiter/source"
)

// follow checks the Configuration in the file that a path names.
func (s *search) follow(c admission.Checker, from *source.Text, at *yaml.Node, target string) {
	want, visible := launch.FileOrigin{Path: s.serverPath(from, target)}, true
	if !c.Unread {
		want, visible = s.originOf(c, s.use(from).reader, at, want.Path)
	}
	t := s.claim(from, at, want)
	switch {
	case t != nil:
		visible = s.samePath(c, at, "path", want, t) && visible
	case from.Outer != nil && len(s.nameless) == 1 && !source.Exists(onDisk(from, target)):
		t = s.nameless[0]
		t.Claimed = true
		c.Note("The Configuration on line %d is taken as the file that path: names.", t.Root().Line)
	default:
		t = s.open(c, from, at, target)
	}
	if t != nil && s.Parse(c.Checker, t) {
		s.reached = append(s.reached, t)
		c.Unread = c.Unread || !visible
		c.In(t.File).Configuration(t)
	}
}

// claim returns the text that an entry's path leads to, if the arguments themselves hold it.
func (s *search) claim(from *source.Text, at *yaml.Node, want launch.FileOrigin) *source.Text {
	t := s.locate(from.File, s.use(from).document, at, want, from)
	if t != nil {
		t.Claimed = true
	}
	return t
}

// locate returns the text that a node of a file names, if the arguments hold one. The same whole
// path comes first, and then the nearest by the same name.
func (s *search) locate(
	file string, in *launch.Document, at *yaml.Node, want launch.FileOrigin, except *source.Text,
) *source.Text {
	var best *source.Text
	var bestRank [3]int // lowest wins: another path, another document, lines away
	for _, t := range s.named[path.Base(want.Path)] {
		mounted := slices.Contains(want.Objects, t.Object) && t.Name == want.Path
		if t == except || t.Outer == nil && (t.File == file || s.wrapsFile(t)) ||
			want.Objects != nil && t.Object != "" && !mounted {
			continue
		}
		rank := [3]int{1, 1, max(t.StartLine()-at.Line, at.Line-t.StartLine())}
		if t.Name == want.Path {
			rank[0] = 0
		}
		if s.use(t).document == in {
			rank[1] = 0
		}
		if best == nil || slices.Compare(rank[:], bestRank[:]) < 0 {
			best, bestRank = t, rank
		}
	}
	return best
}

// wrapsFile reports whether a given file only carries the server's file, as a ConfigMap does.
func (s *search) wrapsFile(given *source.Text) bool {
	return slices.ContainsFunc(s.admissions, func(t *source.Text) bool { return t.File == given.File && t.Name != "" })
}

// serverPath returns the path that the server opens, as far as that is known.
func (s *search) serverPath(from *source.Text, target string) string {
	switch {
	case path.IsAbs(target):
		return path.Clean(target)
	case s.use(from).reader != nil && s.use(from).reader.FileReachesServer:
		return path.Join(path.Dir(s.use(from).reader.Flags.Last(launch.FileFlag).Value), target)
	}
	return path.Join(path.Dir(from.Name), target)
}

// samePath warns, and returns false, if a file is written to one path and looked for at another.
func (s *search) samePath(
	c admission.Checker, at *yaml.Node, setting string, want launch.FileOrigin, t *source.Text,
) bool {
	known := path.IsAbs(want.Path) && path.IsAbs(t.Name) && !source.HasPlaceholder(want.Path+t.Name)
	if !known || want.Path == t.Name || s.mountPoints[path.Dir(want.Path)] || s.mountPoints[want.Path] {
		return true
	}
	c.Warn(at, source.Problem{
		Rule: RulePathMismatch,
		Message: fmt.Sprintf("%s leads to %s, but the file is written to %s",
			setting, admission.SafePath(want.Path), admission.SafePath(t.Name)),
		Fix: "make the two agree; unless a mount joins them, the API server will not start",
	})
	return false
}

func isAbsolute(target string) bool { return path.IsAbs(target) || filepath.IsAbs(target) }

// onDisk returns the file that a path means here. An absolute path is one on a
// node, so where it leads nowhere, a file of that name beside this one stands in.
func onDisk(from *source.Text, target string) string {
	switch dir := filepath.Dir(from.File); {
	case !isAbsolute(target):
		return filepath.Join(dir, target)
	case !source.Exists(target):
		return filepath.Join(dir, path.Base(target))
	}
	return target
}

// open reads a path's file from disk.
func (s *search) open(c admission.Checker, from *source.Text, at *yaml.Node, target string) *source.Text {
	file, name := onDisk(from, target), admission.SafePath(target)
	fix := "create it, or correct the path; a relative one starts at this file's folder"
	if isAbsolute(target) {
		fix = "run this on the node, or put a copy of that file beside this one"
	}
	var data []byte
	info, err := os.Stat(file)
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	} else if err == nil {
		data, err = source.ReadFile(file)
	}
	if !c.WithinSize(err) {
		return nil
	}
	switch {
	case err != nil && source.IsTemplated(at):
		c.Fail(at, source.Unrendered)
		return nil
	case err != nil:
		f := source.Problem{
			Rule:    RulePathMissing,
			Message: fmt.Sprintf("the limits are in %s, which cannot be read here (%v)", name, source.RootCause(err)),
			Fix:     fix,
		}
		// Only beside the server's own file is this machine's answer the server's too.
		if from.Outer == nil && from.HasFileName() && admission.IsAdmissionFile(from.Root()) && !isAbsolute(target) {
			f.Message, f.Server = f.Message+c.StopsServer(), "Couldn't open admission plugin configuration "+name
		}
		c.Fail(at, f)
		return nil
	case file != target && path.IsAbs(target):
		c.Note("%s is not on this machine, so %s was read in its place.", name, file)
	default:
		c.Note("The limits are in %s.", file)
	}
	for _, given := range s.Given() {
		if other, err := os.Stat(given.File); err == nil && os.SameFile(info, other) && given.File != from.File {
			given.Claimed = true
			return given
		}
	}
	s.AddFile(file, data)
	return &source.Text{File: file, Data: data}
}

// checkEntry checks the limits that the plugin's entry holds, or else those in the file that it names.
func (s *search) checkEntry(c admission.Checker, from *source.Text, entry admission.Entry) {
	target := entry.Path
	at := cmp.Or(yamlnode.Get(entry.Node, "path"), entry.Node)
	switch {
	case entry.Inline != nil:
		if target != "" {
			s.claim(from, at, launch.FileOrigin{Path: s.serverPath(from, target)})
			c.Warn(at, source.Problem{
				Rule:    RulePathIgnored,
				Message: "this file is never opened, because the entry also has a configuration, which wins",
				Fix:     "keep either path or configuration",
			})
		}
		c.Configuration(entry.Inline)
	case target != "":
		s.follow(c, from, at, target)
	default:
		c.Fail(entry.Node, source.Problem{
			Rule:    admission.RuleLimitsEmpty,
			Message: "the " + admission.PluginName + " entry has no configuration and no path" + c.StopsServer(),
			Server:  admission.NoLimitsError,
			Fix:     "put the limits under the entry's configuration:, or name their file with path:",
		})
	}
}

// FileOrigin returns where the server gets a path from, and warns if it cannot see it.
func (s *search) originOf(
	c admission.Checker, l *launch.Launch, at *yaml.Node, target string,
) (from launch.FileOrigin, visible bool) {
	if l == nil || !path.IsAbs(target) || source.HasPlaceholder(target) {
		return launch.FileOrigin{Path: target}, true
	}
	from, mounted := launch.Resolve(slices.Concat(l.Mounts, s.addedMounts), target)
	writtenInContainer := func(t *source.Text) bool { return s.use(t).writer == l }
	named := l.Flags.Last(launch.FileFlag)
	fix := "mount it with an entry in the container's volumeMounts and one in the pod's volumes"
	switch {
	case mounted:
		return from, true
	case l.Installer == launch.Kubeadm:
		fix = "add its folder to apiServer.extraVolumes, as both hostPath and mountPath, with readOnly: true"
	case named.Fallback && target != path.Clean(named.Value):
		fix = "write the limits in the entry's configuration:, since RKE2 mounts only the file that its setting names"
	case !l.InContainer || slices.ContainsFunc(s.named[path.Base(target)], writtenInContainer):
		return from, true
	}
	c.Warn(at, source.Problem{
		Rule: RuleNotMounted,
		Message: "nothing here mounts " + admission.SafePath(target) +
			" in the API server's container, and the server does not start without it",
		Fix: fix,
	})
	return from, false
}
