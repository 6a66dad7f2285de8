package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
)

// GatewayKind is the kind of target that is not a route.
const GatewayKind = "Gateway"

// A Target is what a policy attaches to. The zero target is one that no policy names.
type Target struct {
	Kind, Namespace, Name string
	Section               string // a listener or a route rule; empty for the whole
}

func (t Target) whole() Target {
	t.Section = ""
	return t
}

func (t Target) String() string {
	name := t.Kind + " " + t.Namespace + "/" + t.Name
	switch {
	case t.Section == "":
		return name
	case t.Kind == GatewayKind:
		return "listener " + t.Section + " of " + name
	}
	return "rule " + t.Section + " of " + name
}

// A Path is the most specific targets that a request passes.
type Path struct{ Gateway, Route Target }

// A level is the gateways, or the routes, that policies name.
type level struct {
	attribute, sectionAttribute string
	wholes                      []Target
	sections                    map[Target][]string
	byName                      map[string][]Target // under each way to write one
}

func newLevel(attribute, sectionAttribute string) *level {
	return &level{attribute: attribute, sectionAttribute: sectionAttribute, sections: map[Target][]string{},
		byName: map[string][]Target{}}
}

func (l *level) add(t Target) {
	whole := t.whole()
	if _, known := l.sections[whole]; !known {
		l.wholes, l.sections[whole] = append(l.wholes, whole), nil
		for _, name := range whole.spellings() {
			l.byName[name] = append(l.byName[name], whole)
		}
	}
	if t.Section != "" && !slices.Contains(l.sections[whole], t.Section) {
		l.sections[whole] = append(l.sections[whole], t.Section)
	}
}

// spellings lists the values by which traffic can name a target, shortest first.
func (t Target) spellings() []string {
	return []string{t.Name, t.Namespace + "/" + t.Name, t.Kind + "/" + t.Namespace + "/" + t.Name}
}

// spell returns the shortest value that names a target and no other.
func (l *level) spell(t Target) string {
	names := t.spellings()
	for len(names) > 1 && len(l.byName[names[0]]) > 1 {
		names = names[1:]
	}
	return names[0]
}

// targets lists every whole and every section.
func (l *level) targets() []Target {
	var all []Target
	for _, whole := range l.wholes {
		all = append(all, whole)
		for _, section := range l.sections[whole] {
			all = append(all, Target{whole.Kind, whole.Namespace, whole.Name, section})
		}
	}
	return all
}

// match returns the target that a sender's attributes name.
func (l *level) match(t *expr.Table, sender int32) (Target, error) {
	name, _ := t.Column(l.attribute).Value(sender)
	candidates := l.wholes
	if name != "" {
		candidates = l.byName[name]
	}
	if len(candidates) == 0 {
		return Target{}, nil
	}
	if len(candidates) > 1 {
		var choices []string
		for _, candidate := range candidates {
			choices = append(choices, l.spell(candidate))
		}
		return Target{}, ambiguous(l.attribute, name, choices, t.Senders)
	}
	matched := candidates[0]
	section, _ := t.Column(l.sectionAttribute).Value(sender)
	switch sections := l.sections[matched]; {
	case section == "" && len(sections) > 1:
		return Target{}, ambiguous(l.sectionAttribute, "", sections, t.Senders)
	case section == "" && len(sections) == 1:
		matched.Section = sections[0]
	case slices.Contains(sections, section):
		matched.Section = section
	}
	return matched, nil
}

func ambiguous(attribute, value string, choices []string, senders *limiter.Senders) error {
	problem := "leaves " + attribute + " unset"
	if value != "" {
		problem = fmt.Sprintf("has the %s %q", attribute, value)
	}
	fix := "set " + attribute + " under each stream's attributes"
	if senders.FromTrace {
		fix = fmt.Sprintf("give every row a %s (--column %[1]s=NAME maps a column)", attribute)
	}
	return fmt.Errorf("some of the traffic %s, which could mean %s: the policies name each of them\n  fix: %s, as "+
		"one of those or as another that no policy names",
		problem, words.Printable(Series(choices, "or")), fix)
}

// MostNamed is how many of one thing a message names before it only counts them.
const MostNamed = 8

// Series lists words in a sentence.
func Series(words []string, conjunction string) string {
	if len(words) > MostNamed {
		words = append(slices.Clone(words[:MostNamed]), fmt.Sprintf("%d more", len(words)-MostNamed))
	}
	return english.WordSeries(words, conjunction)
}

// A topology holds the policies by what they attach to.
type topology struct {
	gateways, routes *level
	attached         map[Target][]*Policy // oldest first
}

func newTopology(policies []*Policy) *topology {
	t := &topology{newLevel("gateway", "listener"), newLevel("route", "route.rule"), map[Target][]*Policy{}}
	for _, p := range policies {
		if p.Target.Kind == GatewayKind {
			t.gateways.add(p.Target)
		} else {
			t.routes.add(p.Target)
		}
		t.attached[p.Target] = append(t.attached[p.Target], p)
	}
	for _, rivals := range t.attached {
		slices.SortFunc(rivals, compareAge)
	}
	return t
}

// compareAge takes a policy with no creationTimestamp to be applied now, and so the newest.
func compareAge(a, b *Policy) int {
	byTime := a.Created.Compare(b.Created)
	if a.Created.IsZero() || b.Created.IsZero() {
		byTime = -byTime
	}
	return cmp.Or(byTime, strings.Compare(a.ID(), b.ID()))
}

// along lists one kind's policies on a path, from the least to the most specific.
func (t *topology) along(p Path, kind string) []*Policy {
	var policies []*Policy
	for _, on := range slices.Compact([]Target{p.Gateway.whole(), p.Gateway, p.Route.whole(), p.Route}) {
		for _, policy := range t.attached[on] {
			if policy.Kind == kind {
				policies = append(policies, policy)
			}
		}
	}
	return policies
}

// PathOf returns a sender's path, and the name of the route that its counters belong to.
func (t *topology) PathOf(table *expr.Table, sender int32) (Path, string, error) {
	gateway, err := t.gateways.match(table, sender)
	if err != nil {
		return Path{}, "", err
	}
	route, err := t.routes.match(table, sender)
	if err != nil {
		return Path{}, "", err
	}
	if route != (Target{}) {
		return Path{gateway, route}, t.routes.spell(route), nil
	}
	name, _ := table.Column(t.routes.attribute).Value(sender)
	return Path{Gateway: gateway}, name, nil
}

// SharesTarget reports whether another policy of the same kind has the same target.
func (t *topology) SharesTarget(p *Policy) bool {
	return slices.ContainsFunc(t.attached[p.Target],
		func(other *Policy) bool { return other != p && other.Kind == p.Kind })
}
