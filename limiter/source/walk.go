package config

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/limiter/kuadrant"
)

// staleKeys hold what used to be: a server's copies of an object, and the lines that an Ansible task looks for.
var staleKeys = []string{
	"kubectl.kubernetes.io/last-applied-configuration", "managedFields", "appliedSpec", "failedSpec",
	"regexp", "search_string", "insertafter", "insertbefore",
}

// walk searches a node, which holder has under a key.
func (s *search) walk(t *text, n, holder *yaml.Node, under string) {
	switch n.Kind {
	case yaml.ScalarNode:
		s.scalar(t, n, fileName(holder, under))
	case yaml.SequenceNode:
		if isList(n, under) {
			s.bareList(t, n, holder)
			return
		}
		s.addFlags(flagsOf(t.file, n))
		for _, item := range items(n) {
			if !s.isNew(item, false) {
				continue
			}
			var own *launch
			if under == "containers" {
				own = launchOfContainer(holder, item)
			}
			s.walkIn(own, t, item, n, under)
		}
	case yaml.MappingNode:
		s.mapping(t, n, holder, under)
	}
}

// walkIn is walk for a node that may start a launch of its own.
func (s *search) walkIn(own *launch, t *text, n, holder *yaml.Node, under string) {
	outer := s.launch
	s.launch = cmp.Or(own, outer)
	s.walk(t, n, holder, under)
	s.launch = outer
}

// scalar searches a string, which may be a file with that name.
func (s *search) scalar(t *text, n *yaml.Node, name string) {
	if flags := flagsOf(t.file, n); flags != nil {
		s.addFlags(flags)
		return
	}
	if len(n.Value) < shortestLimit && !strings.Contains(name, ".") || s.unpacked > maxSize {
		return
	}
	inner := t.inside(n, name)
	if s.unpacked += max(0, len(inner.data)-len(n.Value)); s.unpacked > maxSize {
		s.newSet(t.file, n).fail(n, fault{rule: ruleTooLarge, message: "with its gzipped strings unpacked, the file is over the limit of 16 MiB",
			fix: "cut out the part that holds the limits"})
		return
	}
	if inner.hasFileName() {
		s.apart(func() { s.nested(inner) })
	} else {
		s.nested(inner)
	}
}

// isNew keeps the walk from passing again through what an alias repeats.
func (s *search) isNew(n *yaml.Node, merged bool) bool {
	if n.Anchor == "" && !merged {
		return true
	}
	seen := s.walked[n]
	s.walked[n] = true
	return !seen
}

func (s *search) mapping(t *text, n, holder *yaml.Node, under string) {
	here, entries := site{search: s, text: t, node: n, under: under, launch: s.launch}, pairs(n)
	var taken []string
	switch in := installerOf(here, entries); {
	case in != nil:
		taken, s.wired = in.keys, true
		if in.name == byRKE {
			s.addFlags(rkeOwnFlag(here))
		}
		s.later(&s.checks, t, n, func(c checker, flags serverFlags) {
			here.checker, here.flags = c, flags
			in.check(here)
		})
	case kuadrant.IsPolicy(n):
		s.policies = append(s.policies, kuadrant.Document{File: t.file, Node: n})
		return
	case isAdmission(n):
		s.admissionFile(s.part(t, n, fileName(holder, under)), n)
		return
	case isConfiguration(n):
		s.configurationFile(s.part(t, n, fileName(holder, under)), n)
		return
	case isPlugin(n) && get(n, "configuration|config|path") != nil:
		s.wired = true
		s.later(&s.checks, t, n, func(c checker, _ serverFlags) {
			here.checker = c
			asEntry(here, n)
		})
		return
	}
	outer := s.object
	if kind := scalar(get(n, "kind")); kind == "ConfigMap" || kind == "Secret" {
		s.object.holdsFiles = scalar(get(n, "metadata.name"))
	}
	s.unmodelled(t, n, entries)
	s.addFlags(flagsOf(t.file, n))
	for _, p := range entries {
		s.noteSetting(here, p)
		switch key := p.key.Value; {
		case underKubeAPI(here) && misspellsRKEBlock(key):
			s.misspeltRKEBlock(t, p)
		case slices.Contains(taken, key) || slices.Contains(staleKeys, key) || !s.isNew(p.value, p.merge != nil):
		case key == "contents" && get(p.value, "inline") != nil: // Butane's
			s.walk(t, get(p.value, "inline"), n, key)
		default:
			s.walkIn(launchUnder(here, key, p.value), t, p.value, n, key)
		}
	}
	s.object = outer
}

// noteSetting notes an entry that says how a server is started, and is no flag.
func (s *search) noteSetting(here site, p pair) {
	s.launch.k3sSetting(here, p)
	s.talos.see(here, p)
	switch {
	case p.key.Value != "mountPath" || s.launch.confined:
	case here.under == "value" && scalar(here.get("hostPath")) != "": // a JSON patch of kubeadm's extraVolumes
		s.addedMounts = append(s.addedMounts, extraVolume(here.node))
	default:
		s.mountPoints[path.Clean(scalar(p.value))] = true
	}
}

// part takes a mapping as a file of that name.
func (s *search) part(t *text, n *yaml.Node, name string) *text {
	part := partOf(t.file, n)
	part.outer, part.name, part.changed = t, name, t.changed
	if t.excerpt && slices.Contains(t.documents, n) {
		part.name, part.excerpt = nameInComment(n), true
	}
	s.keep(part)
	return part
}

func (s *search) bareList(t *text, list, holder *yaml.Node) {
	s.later(&s.lastChecks, t, list, func(c checker, _ serverFlags) {
		if t.claimed {
			return
		}
		c.note("This is a list of limits without a header, taken as one that an installer wraps in a Configuration.")
		off := find(holder, "enabled", "enable")
		c.unread = c.unread || isFalse(off.value)
		c.list(list)
		if isFalse(off.value) {
			c.notEnabled(off.key, "set "+off.key.Value+": true")
		}
	})
}

// isConfiguration reports whether a mapping's header is meant as the plugin's.
func isConfiguration(n *yaml.Node) bool {
	return strings.HasPrefix(strings.ToLower(scalar(findAnyCase(n, "apiVersion").value)), "eventratelimit") ||
		oneOf(scalar(findAnyCase(n, "kind").value), pluginFormat.kind) && findAnyCase(n, "limits").key != nil
}

// isConfigurationFile also takes a file that holds limits and nothing else, but has lost its header.
func isConfigurationFile(root *yaml.Node) bool {
	limits := findAnyCase(root, "limits").value
	foreign := func(p pair) bool {
		return !oneOf(p.key.Value, configurationKeys...) && !oneOf(p.key.Value, limitKeys...) && !holdsAnchor(p.value)
	}
	return isConfiguration(root) || slices.ContainsFunc(append(items(limits), limits), isLimit) && !slices.ContainsFunc(pairs(root), foreign)
}

func hasRate(n *yaml.Node) bool { return findAnyCase(n, "qps", "burst").key != nil }

func isLimit(n *yaml.Node) bool {
	return hasRate(n) && oneOf(scalar(findAnyCase(n, "type").value), typeNames()...)
}

var limitsKey = pattern(`(?i)event.?rate.?limit`)

// isList reports whether a list is one of limits, by its items or by its key.
func isList(n *yaml.Node, under string) bool {
	return slices.ContainsFunc(items(n), func(item *yaml.Node) bool { return isLimit(item) || hasRate(item) && limitsKey().MatchString(under) })
}
