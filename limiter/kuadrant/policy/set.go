package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
)

// A Set is the policies of one cluster.
type Set struct {
	*topology
	Policies   []*Policy
	Limits     []*Limit         // in file order
	References []expr.Reference // every attribute that an expression reads
	Outcomes   *Outcomes        // over every path
}

// NewSet merges the policies on every path, and gives each limit its index and its name.
func NewSet(policies []*Policy) *Set {
	s := &Set{topology: newTopology(policies), Policies: policies, Outcomes: NewOutcomes()}
	seen := map[*expr.Expression]bool{}
	for _, p := range policies {
		for _, l := range p.Limits {
			l.Index = len(s.Limits)
			s.Limits = append(s.Limits, l)
		}
		for _, e := range p.Expressions() {
			if !seen[e] {
				seen[e] = true
				s.References = append(s.References, e.References...)
			}
		}
	}
	s.mergeOnEveryPath()
	s.nameLimits()
	return s
}

// EffectiveOn merges one kind's policies on a path.
func (s *Set) EffectiveOn(p Path, kind string) Effective { return merge(s.along(p, kind)) }

// mergeOnEveryPath merges the policies on every path. The files do not say which routes
// a gateway has, so any route may be on any gateway that they name.
func (s *Set) mergeOnEveryPath() {
	for _, gateway := range append(s.gateways.targets(), Target{}) {
		named := gateway != Target{} || len(s.gateways.wholes) == 0
		for _, route := range append(s.routes.targets(), Target{}) {
			for _, kind := range Kinds {
				e := s.EffectiveOn(Path{gateway, route}, kind)
				for _, l := range e.Limits {
					l.reachable, l.InForce = true, l.InForce || named
				}
				if !named {
					continue
				}
				s.Outcomes.Add(e)
				for _, loss := range e.losses {
					loss.limit.displaced = true
				}
			}
		}
	}
}

// nameLimits gives a repeated name #2 and so on, in file order, but leaves the plain name to a limit that displaces
// the others.
func (s *Set) nameLimits() {
	rank := func(l *Limit) int {
		return slices.Index([]bool{l.InForce && !l.displaced, l.InForce, true}, true)
	}
	ranked := slices.Clone(s.Limits)
	slices.SortStableFunc(ranked, func(a, b *Limit) int { return cmp.Compare(rank(a), rank(b)) })
	repeats, taken := map[string]int{}, map[string]bool{}
	for _, l := range ranked {
		for l.Name = l.Key; taken[l.Name]; {
			repeats[l.Key]++
			l.Name = fmt.Sprintf("%s#%d", l.Key, repeats[l.Key]+1)
		}
		taken[l.Name] = true
	}
}

// Reads reports whether an attribute bears on any limit.
func (s *Set) Reads(attribute string) bool {
	switch expr.Normalize(attribute) {
	case s.routes.attribute:
		return true // each route has counters of its own
	case s.gateways.attribute:
		return len(s.gateways.wholes) > 0
	case s.gateways.sectionAttribute:
		return len(s.gateways.targets()) > len(s.gateways.wholes)
	case s.routes.sectionAttribute:
		return len(s.routes.targets()) > len(s.routes.wholes)
	}
	return slices.ContainsFunc(s.References, func(r expr.Reference) bool { return r.Reads(attribute) })
}

// Attributes lists the attributes that the policies' expressions name, sorted.
func (s *Set) Attributes() []string {
	var names []string
	for _, r := range s.References {
		names = append(names, r.Name())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// FindRate returns the limit, and which of its rates, that a path names.
func (s *Set) FindRate(path string) (*Limit, int, error) {
	name, ok := strings.CutSuffix(path, ".limit")
	l, length := s.Named(name), time.Duration(-1)
	if dot := strings.LastIndex(name, "."); l == nil && dot >= 0 {
		l = s.Named(name[:dot])
		window, err := time.ParseDuration(name[dot+1:])
		length, ok = window, ok && err == nil
	}
	switch {
	case l == nil || len(l.Rates) == 0:
		var choices []string
		for _, l := range s.Limits {
			if l.InForce {
				choices = append(choices, l.Variables()...)
			}
		}
		return nil, 0, fmt.Errorf("%q names no rate of these policies: use %s", path,
			words.Printable(Series(choices, "or")))
	case !l.reachable:
		return nil, 0, fmt.Errorf("the limit %q of %s is displaced by another policy, so its numbers change nothing",
			l.Name, l.Policy)
	case ok && length < 0 && len(l.Rates) == 1:
		return l, 0, nil
	}
	which := slices.IndexFunc(l.Rates,
		func(r ListedRate) bool { return length >= 0 && r.Length == length.Truncate(time.Second) })
	if !ok || which < 0 {
		return nil, 0, fmt.Errorf("%q does not name one rate of the limit %q: use %s", path, l.Name,
			words.Printable(Series(l.Variables(), "or")))
	}
	return l, which, nil
}

// Named returns the limit with a name, or nil.
func (s *Set) Named(name string) *Limit {
	if i := slices.IndexFunc(s.Limits, func(l *Limit) bool { return l.Name == name }); i >= 0 {
		return s.Limits[i]
	}
	return nil
}

// Variables lists the paths by which FindRate knows its rates.
func (l *Limit) Variables() []string {
	if len(l.Rates) == 1 {
		return []string{l.Name + ".limit"}
	}
	var paths []string
	for _, r := range l.Rates {
		paths = append(paths, l.Name+"."+r.Window+".limit")
	}
	return paths
}

// BrokenBy returns a limit that keeps Limitador from loading any, if there is one.
func (s *Set) BrokenBy() *Limit {
	if i := slices.IndexFunc(s.Limits,
		func(l *Limit) bool { return l.BreaksLimitador && l.InForce && len(l.Rates) > 0 }); i >= 0 {
		return s.Limits[i]
	}
	return nil
}

// HoldsCredentials reports whether a credential is written in one of the policies' expressions.
func (s *Set) HoldsCredentials() bool {
	for _, p := range s.Policies {
		if slices.ContainsFunc(p.Expressions(), (*expr.Expression).HoldsCredentials) {
			return true
		}
	}
	return false
}
