package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ratelab/ratelab/limiter/eventlimit"
)

// narrowTypes are added to a plan when they separate a flood from its neighbours.
var narrowTypes = []eventlimit.Type{eventlimit.User, eventlimit.SourceAndObject}

// gatewayPrefixes start the attributes of a gateway's requests.
var gatewayPrefixes = []string{"auth.", "request."}

// clientIdentity names a sender in a report.
var clientIdentity = []string{"namespace", "user"}

// candidateTypes lists those that may be measured.
func (o Options) candidateTypes() []eventlimit.Type {
	if len(o.Types) > 0 {
		return append([]eventlimit.Type{eventlimit.Server}, o.Types...)
	}
	return eventlimit.Types
}

// Reads reports whether an EventRateLimit plan may read an attribute.
func (o Options) Reads(attribute string) bool {
	var limits eventlimit.Policy
	for _, typ := range o.candidateTypes() {
		limits = append(limits, eventlimit.Limit{Type: typ})
	}
	return limits.Reads(attribute) || slices.Contains(clientIdentity, attribute)
}

// wantedTypes lists those that are sized whatever the floods are.
func (p *bucketPlanner) wantedTypes() []eventlimit.Type {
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
func (p *bucketPlanner) available(types []eventlimit.Type) []*sizing {
	var sizings []*sizing
	for _, typ := range types {
		if s := p.sizings[typ]; s != nil {
			sizings = append(sizings, s)
		}
	}
	return sizings
}

// inOrder lists the plan's types: the current ones as the user has them, and then the new ones.
func (p *bucketPlanner) inOrder(sized []*sizing) []eventlimit.Type {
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
func (p *bucketPlanner) draftContainingFloods(ctx context.Context) (*Plan, error) {
	sized := p.available(p.wantedTypes())
	best, err := p.draft(ctx, sized)
	if err != nil || len(p.Types) > 0 {
		return best, err
	}
	for _, s := range p.available(narrowTypes) {
		mayHelp := func(f Flooder) bool {
			separated := slices.ContainsFunc(sized, func(other *sizing) bool { return p.alone(other, f) })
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
func (p *bucketPlanner) alone(s *sizing, f Flooder) bool {
	return !s.sharing.Shared(f.Sender) && hasAny(p.traffic.Senders, f.Sender, s.typ.Attributes())
}

// separates reports whether any of a stream's flood has a bucket of this type to itself.
func (p *bucketPlanner) separates(s *sizing, stream string) bool {
	return slices.ContainsFunc(p.counts.Flooders, func(f Flooder) bool {
		return p.traffic.Streams[f.Stream] == stream && p.alone(s, f)
	})
}

// checkEvidence refuses traffic that is not made of Kubernetes events.
func (p *bucketPlanner) checkEvidence() error {
	t := p.traffic
	if err := CheckNotSamples(t, eventlimit.Kind.CanRead); err != nil {
		return err
	}
	attributes := slices.Concat(t.Senders.InTrace, t.Senders.Attributes())
	fromGateway := t.HasTokens || slices.ContainsFunc(attributes, func(name string) bool {
		return slices.ContainsFunc(gatewayPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
	// Requests have users too, so a user is no sign of events.
	keyed := slices.Concat(eventlimit.Namespace.Attributes(), eventlimit.SourceAndObject.Attributes())
	switch {
	case slices.ContainsFunc(keyed, func(name string) bool { return slices.Contains(attributes, name) }):
		return nil
	case fromGateway:
		return fmt.Errorf("%s holds a gateway's requests, not Kubernetes events: it has no namespace, source or object\n"+
			"  fix: give the Kuadrant policy to size, with --config policy.yaml", t.Name)
	case t.Senders.HasNoColumnFor(eventlimit.User.Attributes()...) && !slices.Contains(p.Types, eventlimit.Server):
		return fmt.Errorf("%s has none of the attributes that EventRateLimit keys on, such as namespace or user\n"+
			"  fix: if its rows are Kubernetes events, name the column with --column namespace=NAME, or size only their total with --types Server; "+
			"if they are a gateway's requests, give the Kuadrant policy to size, with --config policy.yaml", t.Name)
	}
	return nil
}
