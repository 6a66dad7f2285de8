package kuadrant

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
)

// Policies are the policies of one cluster, as a limiter.Policy.
type Policies struct {
	*Set
	rates [][]Rate // by limit
}

// A Set is all of some policies but their numbers. Copies made by With
// share it, and with it the work of binding.
type Set struct {
	*topology
	Policies   []*Policy
	Limits     []*Limit // in file order
	References []Reference
	Outcomes   *Outcomes // over every path
	resolved   resolutionCache
}

var Kinds = []string{RequestKind, TokenKind}

func newPolicies(policies []*Policy) *Policies {
	p := &Policies{Set: &Set{topology: newTopology(policies), Policies: policies, Outcomes: NewOutcomes()}}
	seen := map[*Expression]bool{}
	for _, policy := range policies {
		for _, l := range policy.Limits {
			var rates []Rate
			for _, r := range l.Rates {
				rates = append(rates, r.Rate)
			}
			l.Index, p.Limits, p.rates = len(p.Limits), append(p.Limits, l), append(p.rates, rates)
			for _, e := range slices.Concat(policy.When, l.When, l.Counters) {
				if !seen[e] {
					seen[e], p.References = true, append(p.References, e.References...)
				}
			}
		}
	}
	p.mergeOnEveryPath()
	p.nameLimits()
	return p
}

// mergeOnEveryPath merges the policies on every path. The files do not say which routes
// a gateway has, so any route may be on any gateway that they name.
func (s *Set) mergeOnEveryPath() {
	for _, gateway := range append(s.gateways.targets(), Target{}) {
		named := gateway != Target{} || len(s.gateways.wholes) == 0
		for _, route := range append(s.routes.targets(), Target{}) {
			for _, kind := range Kinds {
				e := merge(s.along(Path{gateway, route}, kind))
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

// nameLimits gives a repeated name #2 and so on, in file order, but leaves the plain name to a limit that displaces the others.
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

// Settings implements limiter.Policy. It leaves out limits that have no rates or are displaced everywhere.
func (p *Policies) Settings() []limiter.Setting {
	var settings []limiter.Setting
	for _, l := range p.Limits {
		if l.InForce && len(l.Rates) > 0 {
			settings = append(settings, p.setting(l))
		}
	}
	return settings
}

func (p *Policies) setting(l *Limit) limiter.Setting {
	var terms []string
	for _, r := range p.rates[l.Index] {
		amount := humanize.Comma(r.Limit)
		if len(terms) == 0 {
			amount = words.Count(r.Limit, map[bool]string{false: "request", true: "token"}[l.CountsTokens()])
		}
		terms = append(terms, amount+"/"+r.Window)
	}
	entry := struct {
		Type   string `json:"type"`
		Name   string `json:"name,omitempty"`
		Policy string `json:"policy"`
		Rates  []Rate `json:"rates,omitempty"`
	}{l.Policy.Kind, l.Key, l.Policy.ID(), p.rates[l.Index]}
	return limiter.Setting{
		Name: l.Name, Terms: strings.Join(terms, ", "), Source: l.Policy.ID(),
		Variables: l.Variables(), JSON: limiter.MustJSON(entry),
	}
}

// Summary implements limiter.Policy with which policies take effect, and which they displace.
func (p *Policies) Summary() []string {
	var sentences []string
	for _, policy := range p.Policies {
		if p.Outcomes.Applied[policy] {
			sentences = append(sentences, takesEffect(policy, func(l *Limit) bool { return l.InForce }))
		}
	}
	for _, d := range p.Outcomes.Displacements {
		sentences = append(sentences, d.String()+".")
	}
	if slices.ContainsFunc(p.Limits, func(l *Limit) bool { return l.InForce && l.CountsTokens() }) {
		sentences = append(sentences, "Tokens are charged when a response ends, so requests in flight can take a counter past its limit by any amount.")
	}
	return sentences
}

func takesEffect(p *Policy, inForce func(*Limit) bool) string {
	var names []string
	for _, l := range p.Limits {
		if inForce(l) {
			names = append(names, l.Name)
		}
	}
	scope := ""
	if p.Target.Kind == GatewayKind {
		scope = ", counted for each route"
	}
	return fmt.Sprintf("%s takes effect on %s%s: %s.", p, p.Target, scope, Series(names, "and"))
}

// Reads implements limiter.Policy.
func (p *Policies) Reads(attribute string) bool {
	switch normal(attribute) {
	case p.routes.attribute:
		return true // each route has counters of its own
	case p.gateways.attribute:
		return len(p.gateways.wholes) > 0
	case p.gateways.sectionAttribute:
		return len(p.gateways.targets()) > len(p.gateways.wholes)
	case p.routes.sectionAttribute:
		return len(p.routes.targets()) > len(p.routes.wholes)
	}
	return slices.ContainsFunc(p.References, func(r Reference) bool { return r.Reads(attribute) })
}

// Attributes lists the attributes that the policies' expressions name, sorted.
func (p *Policies) Attributes() []string {
	var names []string
	for _, r := range p.References {
		names = append(names, r.Name())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Kind implements limiter.Policy.
func (*Policies) Kind() *limiter.Kind { return Kind }

// Rates returns those of the limit with a name, or none.
func (p *Policies) Rates(name string) []Rate {
	if l := p.Named(name); l != nil {
		return slices.Clone(p.rates[l.Index])
	}
	return nil
}

// With implements limiter.Policy for "NAME.limit" and, to pick one of several rates, "NAME.WINDOW.limit".
func (p *Policies) With(path string, value int64) (limiter.Policy, error) {
	l, which, err := p.FindRate(path)
	if err != nil {
		return nil, err
	}
	if value < 0 {
		return nil, fmt.Errorf("%s cannot be %d: a limit is 0 or more", path, value)
	}
	changed := &Policies{p.Set, slices.Clone(p.rates)}
	changed.rates[l.Index] = slices.Clone(p.rates[l.Index])
	changed.rates[l.Index][which].Limit = value
	return changed, nil
}

// FindRate returns the limit, and which of its rates, that a path names.
func (s *Set) FindRate(path string) (*Limit, int, error) {
	name, ok := strings.CutSuffix(path, ".limit")
	l, length := s.Named(name), time.Duration(-1)
	if dot := strings.LastIndex(name, "."); l == nil && dot >= 0 {
		l = s.Named(name[:dot])
		var err error
		if length, err = time.ParseDuration(name[dot+1:]); err != nil {
			ok = false
		}
	}
	switch {
	case l == nil || len(l.Rates) == 0:
		var choices []string
		for _, l := range s.Limits {
			if l.InForce {
				choices = append(choices, l.Variables()...)
			}
		}
		return nil, 0, fmt.Errorf("%q names no rate of these policies: use %s", path, words.Printable(Series(choices, "or")))
	case !l.reachable:
		return nil, 0, fmt.Errorf("the limit %q of %s is displaced by another policy, so its numbers change nothing", l.Name, l.Policy)
	case ok && length < 0 && len(l.Rates) == 1:
		return l, 0, nil
	}
	which := slices.IndexFunc(l.Rates, func(r ListedRate) bool { return length >= 0 && r.Length == length.Truncate(time.Second) })
	if !ok || which < 0 {
		return nil, 0, fmt.Errorf("%q does not name one rate of the limit %q: use %s", path, l.Name, words.Printable(Series(l.Variables(), "or")))
	}
	return l, which, nil
}

func (s *Set) Named(name string) *Limit {
	if i := slices.IndexFunc(s.Limits, func(l *Limit) bool { return l.Name == name }); i >= 0 {
		return s.Limits[i]
	}
	return nil
}

// Variables lists what With takes for the limit.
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
