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
	*shape
	rates [][]Rate // by limit
}

// A shape is all of some policies but their numbers. Copies made by With
// share it, and with it the work of binding.
type shape struct {
	*topology
	policies   []*policy
	limits     []*limit // in file order
	references []reference
	outcomes   *outcomes // over every path
	resolved   resolutionCache
}

var kinds = []string{RequestKind, TokenKind}

func newPolicies(policies []*policy) *Policies {
	p := &Policies{shape: &shape{topology: newTopology(policies), policies: policies, outcomes: newOutcomes()}}
	seen := map[*expression]bool{}
	for _, policy := range policies {
		for _, l := range policy.limits {
			var rates []Rate
			for _, r := range l.rates {
				rates = append(rates, r.Rate)
			}
			l.index, p.limits, p.rates = len(p.limits), append(p.limits, l), append(p.rates, rates)
			for _, e := range slices.Concat(policy.when, l.when, l.counters) {
				if !seen[e] {
					seen[e], p.references = true, append(p.references, e.references...)
				}
			}
		}
	}
	p.survey()
	p.nameLimits()
	return p
}

// survey merges the policies on every path. The files do not say which routes
// a gateway has, so any route may be on any gateway that they name.
func (s *shape) survey() {
	for _, gateway := range append(s.gateways.targets(), target{}) {
		named := gateway != target{} || len(s.gateways.wholes) == 0
		for _, route := range append(s.routes.targets(), target{}) {
			for _, kind := range kinds {
				e := merge(s.along(path{gateway, route}, kind))
				for _, l := range e.limits {
					l.reachable, l.inForce = true, l.inForce || named
				}
				if !named {
					continue
				}
				s.outcomes.add(e)
				for _, loss := range e.losses {
					loss.limit.displaced = true
				}
			}
		}
	}
}

// nameLimits gives a repeated name #2 and so on, in file order, but leaves the plain name to a limit that displaces the others.
func (s *shape) nameLimits() {
	rank := func(l *limit) int {
		return slices.Index([]bool{l.inForce && !l.displaced, l.inForce, true}, true)
	}
	ranked := slices.Clone(s.limits)
	slices.SortStableFunc(ranked, func(a, b *limit) int { return cmp.Compare(rank(a), rank(b)) })
	repeats, taken := map[string]int{}, map[string]bool{}
	for _, l := range ranked {
		for l.name = l.key; taken[l.name]; {
			repeats[l.key]++
			l.name = fmt.Sprintf("%s#%d", l.key, repeats[l.key]+1)
		}
		taken[l.name] = true
	}
}

// Settings implements limiter.Policy. It leaves out limits that have no rates or are displaced everywhere.
func (p *Policies) Settings() []limiter.Setting {
	var settings []limiter.Setting
	for _, l := range p.limits {
		if l.inForce && len(l.rates) > 0 {
			settings = append(settings, p.setting(l))
		}
	}
	return settings
}

func (p *Policies) setting(l *limit) limiter.Setting {
	var terms []string
	for _, r := range p.rates[l.index] {
		amount := humanize.Comma(r.Limit)
		if len(terms) == 0 {
			amount = words.Count(r.Limit, map[bool]string{false: "request", true: "token"}[l.countsTokens()])
		}
		terms = append(terms, amount+"/"+r.Window)
	}
	entry := struct {
		Type   string `json:"type"`
		Name   string `json:"name,omitempty"`
		Policy string `json:"policy"`
		Rates  []Rate `json:"rates,omitempty"`
	}{l.policy.kind, l.key, l.policy.id(), p.rates[l.index]}
	return limiter.Setting{
		Name: l.name, Terms: strings.Join(terms, ", "), Source: l.policy.id(),
		Variables: l.paths(), JSON: limiter.MustJSON(entry),
	}
}

// Summary implements limiter.Policy with which policies take effect, and which they displace.
func (p *Policies) Summary() []string {
	var sentences []string
	for _, policy := range p.policies {
		if p.outcomes.applied[policy] {
			sentences = append(sentences, takesEffect(policy, func(l *limit) bool { return l.inForce }))
		}
	}
	for _, d := range p.outcomes.defeats {
		sentences = append(sentences, d.String()+".")
	}
	if slices.ContainsFunc(p.limits, func(l *limit) bool { return l.inForce && l.countsTokens() }) {
		sentences = append(sentences, "Tokens are charged when a response ends, so requests in flight can take a counter past its limit by any amount.")
	}
	return sentences
}

func takesEffect(p *policy, inForce func(*limit) bool) string {
	var names []string
	for _, l := range p.limits {
		if inForce(l) {
			names = append(names, l.name)
		}
	}
	scope := ""
	if p.target.kind == gatewayKind {
		scope = ", counted for each route"
	}
	return fmt.Sprintf("%s takes effect on %s%s: %s.", p, p.target, scope, series(names, "and"))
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
	return slices.ContainsFunc(p.references, func(r reference) bool { return r.reads(attribute) })
}

// Attributes lists the attributes that the policies' expressions name, sorted.
func (p *Policies) Attributes() []string {
	var names []string
	for _, r := range p.references {
		names = append(names, r.name())
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Kind implements limiter.Policy.
func (*Policies) Kind() *limiter.Kind { return Kind }

// Rates returns those of the limit with a name, or none.
func (p *Policies) Rates(name string) []Rate {
	if l := p.named(name); l != nil {
		return slices.Clone(p.rates[l.index])
	}
	return nil
}

// With implements limiter.Policy for "NAME.limit" and, to pick one of several rates, "NAME.WINDOW.limit".
func (p *Policies) With(path string, value int64) (limiter.Policy, error) {
	l, which, err := p.find(path)
	if err != nil {
		return nil, err
	}
	if value < 0 {
		return nil, fmt.Errorf("%s cannot be %d: a limit is 0 or more", path, value)
	}
	changed := &Policies{p.shape, slices.Clone(p.rates)}
	changed.rates[l.index] = slices.Clone(p.rates[l.index])
	changed.rates[l.index][which].Limit = value
	return changed, nil
}

// find returns the limit, and which of its rates, that a path names.
func (s *shape) find(path string) (*limit, int, error) {
	name, ok := strings.CutSuffix(path, ".limit")
	l, length := s.named(name), time.Duration(-1)
	if dot := strings.LastIndex(name, "."); l == nil && dot >= 0 {
		l = s.named(name[:dot])
		var err error
		if length, err = time.ParseDuration(name[dot+1:]); err != nil {
			ok = false
		}
	}
	switch {
	case l == nil || len(l.rates) == 0:
		var choices []string
		for _, l := range s.limits {
			if l.inForce {
				choices = append(choices, l.paths()...)
			}
		}
		return nil, 0, fmt.Errorf("%q names no rate of these policies: use %s", path, words.Printable(series(choices, "or")))
	case !l.reachable:
		return nil, 0, fmt.Errorf("the limit %q of %s is displaced by another policy, so its numbers change nothing", l.name, l.policy)
	case ok && length < 0 && len(l.rates) == 1:
		return l, 0, nil
	}
	which := slices.IndexFunc(l.rates, func(r rate) bool { return length >= 0 && r.Length == length.Truncate(time.Second) })
	if !ok || which < 0 {
		return nil, 0, fmt.Errorf("%q does not name one rate of the limit %q: use %s", path, l.name, words.Printable(series(l.paths(), "or")))
	}
	return l, which, nil
}

func (s *shape) named(name string) *limit {
	if i := slices.IndexFunc(s.limits, func(l *limit) bool { return l.name == name }); i >= 0 {
		return s.limits[i]
	}
	return nil
}

// paths lists what With takes for the limit.
func (l *limit) paths() []string {
	if len(l.rates) == 1 {
		return []string{l.name + ".limit"}
	}
	var paths []string
	for _, r := range l.rates {
		paths = append(paths, l.name+"."+r.Window+".limit")
	}
	return paths
}
