package plan

import (
	"context"
	"slices"

	"github.com/ratelab/ratelab/limiter/eventlimit"
)

// The types that every plan has, and those that it gets to separate a flood from its neighbours.
var broadTypes, narrowTypes = eventlimit.Types[:2], eventlimit.Types[2:]

func (o Options) askedTypes() []eventlimit.Type {
	if len(o.Types) > 0 {
		return o.Types
	}
	return broadTypes
}

func (o Options) candidateTypes() []eventlimit.Type {
	if len(o.Types) > 0 {
		return o.Types
	}
	return eventlimit.Types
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

// choose adds to the default types each narrower one in which some noisy
// sender has its bucket more to itself than in any broader one.
func (p *bucketPlanner) choose(extra []eventlimit.Type) []*sizing {
	chosen := p.available(p.askedTypes())
	if len(p.Types) > 0 {
		return chosen
	}
	for _, s := range p.available(narrowTypes) {
		if slices.Contains(extra, s.typ) || separatesMore(s, chosen) {
			chosen = append(chosen, s)
		}
	}
	return chosen
}

func separatesMore(s *sizing, than []*sizing) bool {
	for sender, t := range s.floods.bySender {
		share := t.aloneShare()
		if share > 0 && !slices.ContainsFunc(than, func(other *sizing) bool { return other.floods.bySender[sender].aloneShare() >= share }) {
			return true
		}
	}
	return false
}

func (t *track) aloneShare() float64 {
	alone, shared := t.count()
	return float64(alone) / float64(max(1, alone+shared))
}

// draftContaining also tries the narrower types on a flood that has buckets to
// itself and still fits them, as one that is spread over many namespaces may.
func (p *bucketPlanner) draftContaining(ctx context.Context) (*draft, error) {
	best, err := p.draft(ctx)
	if err != nil || len(p.Types) > 0 {
		return best, err
	}
	var extra []eventlimit.Type
	for _, s := range p.available(narrowTypes) {
		if slices.Contains(best.sizings, s) || !slices.ContainsFunc(best.Uncontained, func(stream string) bool { return p.separates(s, stream) }) {
			continue
		}
		d, err := p.draft(ctx, append(extra, s.typ)...)
		if err != nil {
			return nil, err
		}
		if len(d.Uncontained) < len(best.Uncontained) {
			best, extra = d, append(extra, s.typ)
		}
	}
	return best, nil
}

// separates reports whether any of a stream's floods has a bucket of this type to itself.
func (p *bucketPlanner) separates(s *sizing, stream string) bool {
	for _, t := range s.floods.byKey {
		if p.traffic.Streams[t.stream] == stream && t.aloneShare() > 0 {
			return true
		}
	}
	return false
}

// Reads reports whether an EventRateLimit plan may read an attribute.
func (o Options) Reads(attribute string) bool {
	var limits eventlimit.Policy
	for _, typ := range o.candidateTypes() {
		limits = append(limits, eventlimit.Limit{Type: typ})
	}
	return limits.Reads(attribute) || slices.Contains(clientIdentity, attribute)
}
