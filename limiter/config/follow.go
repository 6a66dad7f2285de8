package config

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/limiter"
)

// follow checks the Configuration in the file that a path names.
func (s *search) follow(c checker, from *text, at *yaml.Node, target string) {
	t := s.claim(from, at, target)
	switch {
	case t != nil:
		s.checkMount(c, from, at, target, t)
	case from.outer != nil && len(s.nameless) == 1 && !exists(onDisk(from, target)):
		t = s.nameless[0]
		t.claimed = true
		c.note("The Configuration on line %d is taken as the file that path: names.", t.root().Line)
	default:
		t = s.open(c, from, at, target)
	}
	if t != nil && s.parsed(c, t) {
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
	if want := whole(from, target); path.IsAbs(want) && path.IsAbs(t.name) && !templateMark.MatchString(want+t.name) && want != t.name && !s.mounts[path.Dir(want)] && !s.mounts[want] {
		c.warn(at, fault{rule: rulePathMismatch,
			message: fmt.Sprintf("path leads to %s, but the limits are written to %s", shown(want, harmlessPath), shown(t.name, harmlessPath)),
			fix:     "make the two agree; unless a mount joins them, the API server will not start"})
	}
}

func isAbsolute(target string) bool { return path.IsAbs(target) || filepath.IsAbs(target) }

// onDisk returns the file that a path means here. An absolute path is one on a
// node, so where it leads nowhere, a file of that name beside this one stands in.
func onDisk(from *text, target string) string {
	switch dir := filepath.Dir(from.file); {
	case !isAbsolute(target):
		return filepath.Join(dir, target)
	case !exists(target):
		return filepath.Join(dir, path.Base(target))
	}
	return target
}

// open reads a path's file from disk.
func (s *search) open(c checker, from *text, at *yaml.Node, target string) *text {
	file, name := onDisk(from, target), shown(target, harmlessPath)
	fix := "create it, or correct the path; a relative one starts at this file's folder"
	if isAbsolute(target) {
		fix = "run this on the node, or put a copy of that file beside this one"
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
		s.contents[file] = data
	}
	return &text{file: file, data: data}
}
