package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/limiter"
)

// isPlugin reports whether a node is the plugin's entry in a list of plugins.
func isPlugin(entry *yaml.Node) bool { return scalar(get(entry, "name")) == pluginName }

// meansPlugin also takes a misspelt name.
func meansPlugin(entry *yaml.Node) bool {
	name := scalar(findAnyCase(entry, "name").value)
	if len(name) > 2*len(pluginName) {
		return false
	}
	_, likely := limiter.Nearest(name, []string{pluginName})
	return likely
}

// firstEntry returns the entry that counts, if there is one, and warns of the others.
func (c checker) firstEntry(list *yaml.Node) *yaml.Node {
	entries := items(list)
	counts := slices.IndexFunc(entries, isPlugin)
	if counts < 0 {
		return nil
	}
	for i, entry := range entries {
		if i != counts && meansPlugin(entry) {
			c.warn(entry, fault{rule: rulePluginTwice,
				message: fmt.Sprintf("this entry is ignored: only the first one named %s counts, on line %d", pluginName, entries[counts].Line),
				fix:     "move its limits into that entry's list, and remove it"})
		}
	}
	return entries[counts]
}

func (c checker) pluginAbsent(at, list *yaml.Node) {
	f := fault{rulePluginAbsent, "there is no entry named " + pluginName + ", so an API server with the plugin on will not start",
		noLimitsWords(nil), "add an entry with name: " + pluginName + " and its configuration; ratelab plan --emit writes one"}
	if i := slices.IndexFunc(items(list), meansPlugin); i >= 0 {
		at, f.fix = findAnyCase(items(list)[i], "name").value, "write name: "+pluginName+", in exactly this case"
	}
	c.fail(at, f)
}

// entry checks the limits that the plugin's entry holds, or else those in the file that it names.
func (s *search) entry(c checker, from *text, entry *yaml.Node, inline *text, target string) {
	at := cmp.Or(get(entry, "path"), entry)
	switch {
	case inline != nil:
		if target != "" {
			s.claim(from, at, target)
			c.warn(at, fault{rule: rulePathIgnored, message: "this file is never opened, because the entry also has a configuration, which wins",
				fix: "keep either path or configuration"})
		}
		c.configuration(inline)
	case target != "":
		s.follow(c, from, at, target)
	default:
		c.fail(entry, fault{ruleLimitsEmpty, "the " + pluginName + " entry has no configuration and no path, so the API server will not start",
			noLimitsWords(nil), "put the limits under the entry's configuration:, or name their file with path:"})
	}
}

// follow checks the Configuration in the file that a path names.
func (s *search) follow(c checker, from *text, at *yaml.Node, target string) {
	t := s.claim(from, at, target)
	if t != nil {
		s.checkMount(c, from, at, target, t)
	} else if t = s.open(c, from, at, target); t == nil {
		return
	}
	if s.parsed(c, t) {
		checker{c.set, t.file}.configuration(t)
	}
}

// claim returns the text that a path names, if the arguments themselves hold
// it. The same whole path comes first, and then the nearest by the same name.
func (s *search) claim(from *text, at *yaml.Node, target string) *text {
	var best *text
	var bestRank [3]int
	want := whole(from, target)
	for _, t := range s.named[path.Base(target)] {
		if t == from || t.outer == nil && t.file == from.file {
			continue
		}
		rank := [3]int{1, 1, max(t.origin.line-at.Line, at.Line-t.origin.line)}
		if t.name == want {
			rank[0] = 0
		}
		if t.scope == from.scope {
			rank[1] = 0
		}
		if best == nil || slices.Compare(rank[:], bestRank[:]) < 0 {
			best, bestRank = t, rank
		}
	}
	if best != nil {
		best.claimed = true
	}
	return best
}

// whole returns where a path leads on the node, as far as that is known.
func whole(from *text, target string) string {
	if path.IsAbs(target) {
		return path.Clean(target)
	}
	return path.Join(path.Dir(from.name), target)
}

func (s *search) checkMount(c checker, from *text, at *yaml.Node, target string, t *text) {
	if want := whole(from, target); path.IsAbs(want) && path.IsAbs(t.name) && want != t.name && !s.mounts[path.Dir(want)] && !s.mounts[want] {
		c.warn(at, fault{rule: rulePathMismatch,
			message: fmt.Sprintf("path leads to %s, but the limits are written to %s", shown(want, harmlessPath), shown(t.name, harmlessPath)),
			fix:     "make the two agree; unless a mount joins them, the API server will not start"})
	}
}

// open reads a path's file from disk. An absolute path is one on a node, so
// where it leads nowhere here, a file of that name beside this one stands in.
func (s *search) open(c checker, from *text, at *yaml.Node, target string) *text {
	dir, name := filepath.Dir(from.file), shown(target, harmlessPath)
	file, fix := filepath.Join(dir, target), "create it, or correct the path; a relative one starts at this file's folder"
	if path.IsAbs(target) || filepath.IsAbs(target) {
		file, fix = target, "run this on the node, or put a copy of that file beside this one"
		if _, err := os.Stat(target); err != nil {
			file = filepath.Join(dir, path.Base(target))
		}
	}
	var data []byte
	info, err := os.Stat(file)
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a regular file")
	} else if err == nil {
		data, err = readNamed(file)
	}
	if tooLarge, ok := errors.AsType[limiter.Diagnostics](err); ok {
		c.set.diagnostics = append(c.set.diagnostics, tooLarge...)
		return nil
	}
	switch {
	case err != nil && isTemplated(at):
		c.fail(at, unrendered)
		return nil
	case err != nil:
		c.fail(at, fault{rulePathMissing, fmt.Sprintf("the limits are in %s, which cannot be read (%v); without it the API server will not start", name, cause(err)),
			"Couldn't open admission plugin configuration " + name, fix})
		return nil
	case file != target && path.IsAbs(target):
		c.note("%s is not on this machine, so %s was read in its place.", name, file)
	default:
		c.note("The limits are in %s.", file)
	}
	for _, given := range s.given {
		if other, err := os.Stat(given.file); err == nil && os.SameFile(info, other) && given.file != from.file {
			given.claimed = true
			return given
		}
	}
	if !slices.Contains(s.files, file) {
		s.files = append(s.files, file)
	}
	return &text{file: file, data: data}
}
