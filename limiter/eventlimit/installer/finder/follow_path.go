package config

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
)

// follow checks the Configuration in the file that a path names.
func (s *search) follow(c checker, from *text, at *yaml.Node, target string) {
	want, visible := source{path: whole(from, target)}, true
	if !c.unread {
		want, visible = s.source(c, from.reader, at, want.path)
	}
	t := s.claim(from, at, want)
	switch {
	case t != nil:
		visible = s.samePlace(c, at, "path", want, t) && visible
	case from.outer != nil && len(s.nameless) == 1 && !exists(onDisk(from, target)):
		t = s.nameless[0]
		t.claimed = true
		c.note("The Configuration on line %d is taken as the file that path: names.", t.root().Line)
	default:
		t = s.open(c, from, at, target)
	}
	if t != nil && s.parsed(c, t) {
		s.reached = append(s.reached, t)
		c.unread = c.unread || !visible
		c.in(t.file).configuration(t)
	}
}

// claim returns the text that an entry's path leads to, if the arguments themselves hold it.
func (s *search) claim(from *text, at *yaml.Node, want source) *text {
	t := s.locate(from.file, from.scope, at, want, from)
	if t != nil {
		t.claimed = true
	}
	return t
}

// locate returns the text that a place in a file names, if the arguments hold one. The same whole
// path comes first, and then the nearest by the same name.
func (s *search) locate(file string, in *scope, at *yaml.Node, want source, except *text) *text {
	var best *text
	var bestRank [3]int
	for _, t := range s.named[path.Base(want.path)] {
		mounted := slices.Contains(want.objects, t.object) && t.name == want.path
		if t == except || t.outer == nil && (t.file == file || s.wrapsFile(t)) ||
			want.objects != nil && t.object != "" && !mounted {
			continue
		}
		rank := [3]int{1, 1, max(t.origin.line-at.Line, at.Line-t.origin.line)}
		if t.name == want.path {
			rank[0] = 0
		}
		if t.scope == in {
			rank[1] = 0
		}
		if best == nil || slices.Compare(rank[:], bestRank[:]) < 0 {
			best, bestRank = t, rank
		}
	}
	return best
}

// wrapsFile reports whether a given file only carries the server's file, as a ConfigMap does.
func (s *search) wrapsFile(given *text) bool {
	return slices.ContainsFunc(s.admissions, func(t *text) bool { return t.file == given.file && t.name != "" })
}

// whole returns the path that the server opens, as far as that is known.
func whole(from *text, target string) string {
	switch {
	case path.IsAbs(target):
		return path.Clean(target)
	case from.reader != nil && from.reader.sure:
		return path.Join(path.Dir(from.reader.flags.last(fileFlag).value), target)
	}
	return path.Join(path.Dir(from.name), target)
}

// samePlace warns, and returns false, if a file is written to one path and looked for at another.
func (s *search) samePlace(c checker, at *yaml.Node, setting string, want source, t *text) bool {
	known := path.IsAbs(want.path) && path.IsAbs(t.name) && !templateMark().MatchString(want.path+t.name)
	if !known || want.path == t.name || s.mountPoints[path.Dir(want.path)] || s.mountPoints[want.path] {
		return true
	}
	c.warn(at, fault{rule: rulePathMismatch,
		message: fmt.Sprintf("%s leads to %s, but the file is written to %s",
			setting, shown(want.path, harmlessPath), shown(t.name, harmlessPath)),
		fix: "make the two agree; unless a mount joins them, the API server will not start"})
	return false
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
	if tooLarge, ok := errors.AsType[diag.List](err); ok {
		c.set.diagnostics = append(c.set.diagnostics, tooLarge...)
		return nil
	}
	switch {
	case err != nil && isTemplated(at):
		c.fail(at, unrendered)
		return nil
	case err != nil:
		f := fault{rule: rulePathMissing, fix: fix,
			message: fmt.Sprintf("the limits are in %s, which cannot be read here (%v)", name, cause(err))}
		// Only beside the server's own file is this machine's answer the server's too.
		if from.outer == nil && from.hasFileName() && isAdmissionFile(from.root()) && !isAbsolute(target) {
			f.message, f.server = f.message+c.stops(), "Couldn't open admission plugin configuration "+name
		}
		c.fail(at, f)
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
