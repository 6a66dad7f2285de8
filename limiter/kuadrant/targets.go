package kuadrant

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
)

const gatewayKind = "Gateway"

// A target is what a policy attaches to. The zero target is one that no policy names.
type target struct {
	kind, namespace, name string
	section               string // a listener or a route rule; empty for the whole
}

func (t target) whole() target {
	t.section = ""
	return t
}

func (t target) String() string {
	name := t.kind + " " + t.namespace + "/" + t.name
	switch {
	case t.section == "":
		return name
	case t.kind == gatewayKind:
		return "listener " + t.section + " of " + name
	}
	return "rule " + t.section + " of " + name
}

// A path is the most specific targets that a request passes.
type path struct{ gateway, route target }

// The attributes that say which path a request takes.
var pathAttributes = []string{"gateway", "listener", "route", "route.rule"}

// A level is the gateways, or the routes, that policies name.
type level struct {
	attribute, sectionAttribute string
	wholes                      []target
	sections                    map[target][]string
	byName                      map[string][]target // under each way to write one
}

func newLevel(attribute, sectionAttribute string) *level {
	return &level{attribute: attribute, sectionAttribute: sectionAttribute, sections: map[target][]string{}, byName: map[string][]target{}}
}

func (l *level) add(t target) {
	whole := t.whole()
	if _, known := l.sections[whole]; !known {
		l.wholes, l.sections[whole] = append(l.wholes, whole), nil
		for _, name := range whole.spellings() {
			l.byName[name] = append(l.byName[name], whole)
		}
	}
	if t.section != "" && !slices.Contains(l.sections[whole], t.section) {
		l.sections[whole] = append(l.sections[whole], t.section)
	}
}

// spellings lists the values by which traffic can name a target, shortest first.
func (t target) spellings() []string {
	return []string{t.name, t.namespace + "/" + t.name, t.kind + "/" + t.namespace + "/" + t.name}
}

// spell returns the shortest value that names a target and no other.
func (l *level) spell(t target) string {
	names := t.spellings()
	for len(names) > 1 && len(l.byName[names[0]]) > 1 {
		names = names[1:]
	}
	return names[0]
}

// targets lists every whole and every section.
func (l *level) targets() []target {
	var all []target
	for _, whole := range l.wholes {
		all = append(all, whole)
		for _, section := range l.sections[whole] {
			all = append(all, target{whole.kind, whole.namespace, whole.name, section})
		}
	}
	return all
}

// match returns the target that a sender's attributes name.
func (l *level) match(t *table, sender int32) (target, error) {
	name, _ := t.column(l.attribute).Value(sender)
	candidates := l.wholes
	if name != "" {
		candidates = l.byName[name]
	}
	if len(candidates) == 0 {
		return target{}, nil
	}
	if len(candidates) > 1 {
		var choices []string
		for _, candidate := range candidates {
			choices = append(choices, l.spell(candidate))
		}
		return target{}, ambiguous(l.attribute, name, choices, t.senders)
	}
	matched := candidates[0]
	section, _ := t.column(l.sectionAttribute).Value(sender)
	switch sections := l.sections[matched]; {
	case section == "" && len(sections) > 1:
		return target{}, ambiguous(l.sectionAttribute, "", sections, t.senders)
	case section == "" && len(sections) == 1:
		matched.section = sections[0]
	case slices.Contains(sections, section):
		matched.section = section
	}
	return matched, nil
}

func ambiguous(attribute, value string, choices []string, senders *limiter.Senders) error {
	fault := "leaves " + attribute + " unset"
	if value != "" {
		fault = fmt.Sprintf("has the %s %q", attribute, value)
	}
	fix := "set " + attribute + " under each stream's attributes"
	if senders.FromTrace {
		fix = fmt.Sprintf("give every row a %s (--column %[1]s=NAME maps a column)", attribute)
	}
	return fmt.Errorf("some of the traffic %s, which could mean %s: the policies name each of them\n  fix: %s, as one of those or as another that no policy names",
		fault, words.Printable(series(choices, "or")), fix)
}

// mostNamed is how many of one thing a message names before it only counts them.
const mostNamed = 8

// series lists words in a sentence.
func series(words []string, conjunction string) string {
	if len(words) > mostNamed {
		words = append(slices.Clone(words[:mostNamed]), fmt.Sprintf("%d more", len(words)-mostNamed))
	}
	return english.WordSeries(words, conjunction)
}

// A topology holds the policies by what they attach to.
type topology struct {
	gateways, routes *level
	attached         map[target][]*policy // oldest first
}

func newTopology(policies []*policy) *topology {
	t := &topology{newLevel("gateway", "listener"), newLevel("route", "route.rule"), map[target][]*policy{}}
	for _, p := range policies {
		if p.target.kind == gatewayKind {
			t.gateways.add(p.target)
		} else {
			t.routes.add(p.target)
		}
		t.attached[p.target] = append(t.attached[p.target], p)
	}
	for _, rivals := range t.attached {
		slices.SortFunc(rivals, compareAge)
	}
	return t
}

// compareAge takes a policy with no creationTimestamp to be applied now, and so the newest.
func compareAge(a, b *policy) int {
	byTime := a.created.Compare(b.created)
	if a.created.IsZero() || b.created.IsZero() {
		byTime = -byTime
	}
	return cmp.Or(byTime, strings.Compare(a.id(), b.id()))
}

// along lists one kind's policies on a path, from the least to the most specific.
func (t *topology) along(p path, kind string) []*policy {
	var policies []*policy
	for _, on := range slices.Compact([]target{p.gateway.whole(), p.gateway, p.route.whole(), p.route}) {
		for _, policy := range t.attached[on] {
			if policy.kind == kind {
				policies = append(policies, policy)
			}
		}
	}
	return policies
}
