package buckets

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/limiter/eventlimit"
	"github.com/ratelab/ratelab/sim/plan/sizing"
)

// narrowTypes are added to a plan when they separate a flood from its neighbours.
var narrowTypes = []eventlimit.Type{eventlimit.User, eventlimit.SourceAndObject}

// ofGateway reports whether an attribute is one that a gateway's requests have.
func ofGateway(attribute string) bool {
	return strings.HasPrefix(attribute, "auth.") || strings.HasPrefix(attribute, "request.")
}

// clientIdentity names a sender in a report.
var clientIdentity = []string{"namespace", "user"}

// candidateTypes lists those that may be measured.
func (o Options) candidateTypes() []eventlimit.Type {
	if len(o.Types) > 0 {
		return append([]eventlimit.Type{eventlimit.Server}, o.Types...)
	}
	return eventlimit.Types
}

// reads reports whether the plan may read an attribute.
func (o Options) reads(attribute string) bool {
	var limits eventlimit.Policy
	for _, typ := range o.candidateTypes() {
		limits = append(limits, eventlimit.Limit{Type: typ})
	}
	return limits.Reads(attribute) || slices.Contains(clientIdentity, attribute)
}

// wantedTypes lists those that are sized whatever the floods are.
func (p *planner) wantedTypes() []eventlimit.Type {
	if len(p.Types) > 0 {
		return p.Types
	}
	// Tenants are kept apart by namespace, or by the next best key that the traffic has.
	tenant := eventlimit.Namespace
	if keyed := p.available(eventlimit.Types[1:]); len(keyed) > 0 {
		tenant = keyed[0].typ
	}
	return slices.DeleteFunc(slices.Clone(eventlimit.Types), func(typ eventlimit.Type) bool {
		wanted := typ == tenant || len(p.currentOf(typ)) > 0 || typ == eventlimit.Server && p.Ceiling > 0
		return !wanted
	})
}

// available leaves out the types that the traffic cannot answer for.
func (p *planner) available(types []eventlimit.Type) []*typeSizing {
	var sizings []*typeSizing
	for _, typ := range types {
		if s := p.sizings[typ]; s != nil {
			sizings = append(sizings, s)
		}
	}
	return sizings
}

// inOrder lists the plan's types: the current ones as the user has them, and then the new ones.
func (p *planner) inOrder(sized []*typeSizing) []eventlimit.Type {
	var types []eventlimit.Type
	for _, l := range p.current {
		if !slices.Contains(types, l.Type) {
			types = append(types, l.Type)
		}
	}
	for _, s := range sized {
		if !slices.Contains(types, s.typ) {
			types = append(types, s.typ)
		}
	}
	return types
}

// draftContainingFloods tries each narrow type on a flood that has a bucket of
// that type to itself, if the broader types do not separate the flood or let
// all of it through. A type that rejects none of a flood is dropped again.
func (p *planner) draftContainingFloods(ctx context.Context) (*Plan, error) {
	sized := p.available(p.wantedTypes())
	best, err := p.draft(ctx, sized)
	if err != nil || len(p.Types) > 0 {
		return best, err
	}
	for _, s := range p.available(narrowTypes) {
		mayHelp := func(f sizing.Flooder) bool {
			separated := slices.ContainsFunc(sized, func(other *typeSizing) bool { return p.alone(other, f) })
			return p.alone(s, f) && (!separated || slices.Contains(best.Uncontained, p.traffic.Streams[f.Stream]))
		}
		if slices.Contains(sized, s) || !slices.ContainsFunc(p.counts.Flooders, mayHelp) {
			continue
		}
		more := append(slices.Clone(sized), s)
		plan, err := p.draft(ctx, more)
		if err != nil {
			return nil, err
		}
		if plan.Proof.Rejected > best.Proof.Rejected {
			best, sized = plan, more
		}
	}
	return best, nil
}

// alone reports whether a flooder has a bucket of this type that no quiet event
// uses. That is no evidence if the traffic does not say what its key is.
func (p *planner) alone(s *typeSizing, f sizing.Flooder) bool {
	return !s.sharing.Shared(f.Sender) && hasAny(p.traffic.Senders, f.Sender, s.typ.Attributes())
}

// separates reports whether any of a stream's flood has a bucket of this type to itself.
func (p *planner) separates(s *typeSizing, stream string) bool {
	return slices.ContainsFunc(p.counts.Flooders, func(f sizing.Flooder) bool {
		return p.traffic.Streams[f.Stream] == stream && p.alone(s, f)
	})
}

// checkEvidence refuses traffic that is not made of Kubernetes events.
func (p *planner) checkEvidence() error {
	t := p.traffic
	if err := sizing.CheckEvidence(t, eventlimit.Kind); err != nil {
		return err
	}
	attributes := slices.Concat(t.Senders.InTrace, t.Senders.Attributes())
	fromGateway := t.HasTokens || slices.ContainsFunc(attributes, ofGateway)
	// Requests have users too, so a user is no sign of events.
	keyed := slices.Concat(eventlimit.Namespace.Attributes(), eventlimit.SourceAndObject.Attributes())
	switch {
	case slices.ContainsFunc(keyed, func(name string) bool { return slices.Contains(attributes, name) }):
		return nil
	case fromGateway:
		return fmt.Errorf("%s holds a gateway's requests, not Kubernetes events: it has no namespace, "+
			"source or object\n"+
			"  fix: give the Kuadrant policy to size, with --config policy.yaml", t.Name)
	case t.Senders.HasNoColumnFor(eventlimit.User.Attributes()...) && !slices.Contains(p.Types, eventlimit.Server):
		return fmt.Errorf("%s has none of the attributes that EventRateLimit keys on, such as namespace or user\n"+
			"  fix: if its rows are Kubernetes events, name the column with --column namespace=NAME, "+
			"or size only their total with --types Server; "+
			"if they are a gateway's requests, give the Kuadrant policy to size, with --config policy.yaml", t.Name)
	}
	return nil
}

// parseTypes reads the names of types, in any letter case.
func parseTypes(names []string) ([]eventlimit.Type, error) {
	var types []eventlimit.Type
	for _, name := range names {
		i := slices.IndexFunc(eventlimit.Types, func(t eventlimit.Type) bool {
			return strings.EqualFold(string(t), strings.TrimSpace(name))
		})
		if i < 0 {
			return nil, fmt.Errorf("--types: there is no type %q\n"+
				"  fix: choose from Server, Namespace, User and SourceAndObject", name)
		}
		if slices.Contains(types, eventlimit.Types[i]) {
			return nil, fmt.Errorf("--types names %s twice", eventlimit.Types[i])
		}
		types = append(types, eventlimit.Types[i])
	}
	return types, nil
}
