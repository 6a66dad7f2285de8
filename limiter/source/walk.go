package source

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/yamlnode"
)

// staleKeys hold what used to be: a server's copies of an object, and the lines that an Ansible task looks for.
var staleKeys = []string{
	"kubectl.kubernetes.io/last-applied-configuration", "managedFields", "appliedSpec", "failedSpec",
	"regexp", "search_string", "insertafter", "insertbefore",
}

// An object is what the search needs to know of the Kubernetes object that it is in.
type object struct {
	name       string // set if it is a ConfigMap or a Secret, whose keys are files
	unmodelled bool   // it has been reported as a rate limit that is not modelled
}

// walk offers a node to the readers and the visitors, and searches inside it if none takes it.
func (s *Search) walk(at *Location) {
	if at.Node.Kind == yaml.MappingNode && s.recognize(at) {
		return
	}
	at.Entries = yamlnode.Entries(at.Node)
	s.visit(at, s.visitors)
}

func (s *Search) recognize(at *Location) bool {
	for _, reader := range s.request.Readers {
		if reader.Recognizes != nil && reader.Recognizes(at.Node) {
			s.documents[reader] = append(s.documents[reader], Document{File: at.Text.File, Node: at.Node})
			return true
		}
	}
	return false
}

// visit has each visitor in turn enter a node, and then searches inside it.
func (s *Search) visit(at *Location, visitors []Visitor) {
	if len(visitors) > 0 {
		if taken := visitors[0].Enter(at); !taken {
			s.visit(at, visitors[1:])
		}
		visitors[0].Leave()
		return
	}
	switch at.Node.Kind {
	case yaml.ScalarNode:
		s.walkString(at)
	case yaml.MappingNode:
		s.walkMapping(at)
	case yaml.SequenceNode:
		for _, item := range yamlnode.Items(at.Node) {
			if s.firstVisit(item, false) {
				s.walk(&Location{Text: at.Text, Node: item, Parent: at, Key: at.Key})
			}
		}
	}
}

// walkString searches a string, which may hold a file.
func (s *Search) walkString(at *Location) {
	name, written := fileName(at), len(at.Node.Value)
	if written < shortestLimit && !strings.Contains(name, ".") || s.unpacked > yamlnode.MaxSize {
		return
	}
	inner := at.Text.Inside(at.Node, name)
	s.unpacked += max(0, len(inner.Data)-written)
	switch {
	case s.unpacked > yamlnode.MaxSize:
		s.NewSet(at.Text.File, at.Node).Fail(at.Node, Problem{
			Rule:    RuleTooLarge,
			Message: "with its gzipped strings unpacked, the file is over the limit of 16 MiB",
			Fix:     "cut out the part that holds the limits",
		})
	case inner.HasFileName():
		s.searchNestedFile(inner)
	default:
		s.SearchNested(inner)
	}
}

func (s *Search) walkMapping(at *Location) {
	outer := s.object
	if kind := yamlnode.TextAt(at.Node, "kind"); kind == "ConfigMap" || kind == "Secret" {
		s.object.name = yamlnode.TextAt(at.Node, "metadata.name")
	}
	s.noteUnmodelled(at)
	for _, entry := range at.Entries {
		key, value := entry.Key.Value, entry.Value
		taken := slices.ContainsFunc(s.visitors, func(v Visitor) bool { return v.TakeEntry(at, entry) })
		if taken || slices.Contains(staleKeys, key) || !s.firstVisit(value, entry.MergeKey != nil) {
			continue
		}
		if key == "contents" { // Butane has a file's text one level further down
			value = cmp.Or(yamlnode.Get(value, "inline"), value)
		}
		s.walk(&Location{Text: at.Text, Node: value, Parent: at, Key: key})
	}
	s.object = outer
}

// firstVisit keeps the walk from passing again through what an alias or a merge key repeats.
func (s *Search) firstVisit(n *yaml.Node, merged bool) bool {
	if n.Anchor == "" && !merged {
		return true
	}
	seen := s.walked[n]
	s.walked[n] = true
	return !seen
}

// AsFile takes a mapping as a file of its own, which whatever holds it will write out.
func (s *Search) AsFile(at *Location) *Text {
	t := TextOf(at.Text.File, at.Node)
	t.Outer, t.Name, t.Changed = at.Text, fileName(at), at.Text.Changed
	if at.Text.Excerpt && slices.Contains(at.Text.Documents, at.Node) {
		t.Name, t.Excerpt = NameInComment(at.Node), true
	}
	s.NoteFile(t)
	return t
}
