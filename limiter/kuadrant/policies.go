// Package kuadrant replays traffic through Kuadrant's rate limit policies, with the failure mode "allow".
//
// Package manifest reads the policies, and package policy merges them along each sender's path. Binding them to senders
// evaluates their CEL with package expr, once for each sender. That leaves a replay nothing to do but look up the
// counters of package counter.
package kuadrant

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"go.yaml.in/yaml/v3"

	"github.com/ratelab/ratelab/internal/diag"
	"github.com/ratelab/ratelab/internal/words"
	"github.com/ratelab/ratelab/limiter"
	"github.com/ratelab/ratelab/limiter/kuadrant/counter"
	"github.com/ratelab/ratelab/limiter/kuadrant/manifest"
	"github.com/ratelab/ratelab/limiter/kuadrant/policy"
)

// Policies are the policies of one cluster, as a limiter.Policy.
type Policies struct {
	*policy.Set
	rates    [][]counter.Rate // by limit
	resolved *resolutionCache // shared with the copies that With makes
}

// A Document is one policy and the file that holds it.
type Document = manifest.Document

// Rules names every rule that Read reports under.
var Rules = manifest.Rules

// IsPolicy reports whether a node is meant to be one of Kuadrant's rate limit policies.
func IsPolicy(node *yaml.Node) bool { return manifest.IsPolicy(node) }

// Read takes documents that are applied to one cluster. After an error, the Policies are unfit for a replay.
func Read(docs []Document) (*Policies, diag.List) {
	set, diagnostics := manifest.Read(docs)
	p := &Policies{Set: set, rates: make([][]counter.Rate, len(set.Limits)), resolved: &resolutionCache{}}
	for i, l := range set.Limits {
		for _, r := range l.Rates {
			p.rates[i] = append(p.rates[i], r.Rate)
		}
	}
	return p, diagnostics
}

// YAML returns the policies as documents to apply.
func (p *Policies) YAML() ([]byte, error) { return manifest.Write(p.Set, p.rates) }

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

func (p *Policies) setting(l *policy.Limit) limiter.Setting {
	var terms []string
	for _, r := range p.rates[l.Index] {
		amount := humanize.Comma(r.Limit)
		if len(terms) == 0 {
			amount = words.Count(r.Limit, unitOf(l))
		}
		terms = append(terms, amount+"/"+r.Window)
	}
	entry := struct {
		Type   string         `json:"type"`
		Name   string         `json:"name,omitempty"`
		Policy string         `json:"policy"`
		Rates  []counter.Rate `json:"rates,omitempty"`
	}{l.Policy.WrittenKind(), l.Key, l.Policy.ID(), p.rates[l.Index]}
	return limiter.Setting{
		Name: l.Name, Terms: strings.Join(terms, ", "), Source: l.Policy.ID(),
		Variables: l.Variables(), JSON: limiter.MustJSON(entry),
	}
}

// Summary implements limiter.Policy with which policies take effect, and which they displace.
func (p *Policies) Summary() []string {
	var sentences []string
	for _, each := range p.Policies {
		if p.Outcomes.Applied[each] {
			sentences = append(sentences, takesEffect(each, func(l *policy.Limit) bool { return l.InForce }))
			if each.Plans != nil {
				sentences = append(sentences, sharesCounters(each))
			}
			if each.UsagePointers != nil {
				sentences = append(sentences,
					each.String()+" has dataExtraction, a field that operators up to 1.5.2 lack.")
			}
		}
	}
	for _, d := range p.Outcomes.Displacements {
		sentences = append(sentences, d.String()+".")
	}
	if slices.ContainsFunc(p.Limits, func(l *policy.Limit) bool { return l.InForce && l.CountsTokens() }) {
		sentences = append(sentences, "Tokens are charged when a response ends, so requests in flight can take a "+
			"counter past its limit by any amount.")
	}
	return sentences
}

func takesEffect(p *policy.Policy, inForce func(*policy.Limit) bool) string {
	var names []string
	for _, l := range p.Limits {
		if inForce(l) {
			names = append(names, l.Name)
		}
	}
	scope := ""
	if p.Target.Kind == policy.GatewayKind {
		scope = ", counted for each route"
	}
	return fmt.Sprintf("%s takes effect on %s%s: %s.", p, p.Target, scope, policy.Series(names, "and"))
}

// Kind implements limiter.Policy.
func (*Policies) Kind() *limiter.Kind { return Kind }

// Rates returns those of the limit with a name, or none.
func (p *Policies) Rates(name string) []counter.Rate {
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
	changed := &Policies{Set: p.Set, rates: slices.Clone(p.rates), resolved: p.resolved}
	changed.rates[l.Index] = slices.Clone(p.rates[l.Index])
	changed.rates[l.Index][which].Limit = value
	return changed, nil
}

func sharesCounters(plans *policy.Policy) string {
	return fmt.Sprintf("%s counts all the users of a tier together: a plan has no counter for each user.", plans)
}

func unitOf(l *policy.Limit) string {
	if l.CountsTokens() {
		return "token"
	}
	return "request"
}
