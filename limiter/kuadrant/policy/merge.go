package policy

import (
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/limiter/kuadrant/expr"
)

// Effective is what one kind's policies on a path come to.
type Effective struct {
	Limits []*Limit
	Guard  *Policy // whose top-level when guards all the limits, if any does
	// UsagePointers are those of the dataExtraction that survives, if any does.
	UsagePointers []string
	losses        []loss
}

// A loss is a limit that another policy displaced.
type loss struct {
	limit *Limit
	to    *Policy
}

// merge starts from the most specific policy and folds in the earlier ones, whose mode decides each step.
func merge(policies []*Policy) Effective {
	var e Effective
	for _, p := range slices.Backward(policies) {
		switch {
		case len(e.Limits) == 0:
		case !p.Merges && p.Overrides:
			e.lose(p, e.Limits...)
			e.Limits, e.Guard, e.UsagePointers = nil, nil, nil
		case !p.Merges:
			e.lose(e.Limits[0].Policy, p.Limits...)
			continue
		}
		if len(p.When) > 0 && (e.Guard == nil || p.Overrides) {
			e.Guard = p
		}
		if p.UsagePointers != nil && (e.UsagePointers == nil || p.Overrides) {
			e.UsagePointers = p.UsagePointers
		}
		rivals := e.Limits
		for _, l := range p.Limits {
			switch i := slices.IndexFunc(rivals, func(rival *Limit) bool { return rival.Key == l.Key }); {
			case i < 0:
				e.Limits = append(e.Limits, l)
			case p.Overrides:
				e.lose(p, e.Limits[i])
				e.Limits[i] = l
			default:
				e.lose(e.Limits[i].Policy, l)
			}
		}
	}
	return e
}

func (e *Effective) lose(to *Policy, limits ...*Limit) {
	for _, l := range limits {
		e.losses = append(e.losses, loss{l, to})
	}
}

func (e *Effective) drawsOn(p *Policy) bool {
	return e.Guard == p || slices.ContainsFunc(e.Limits, func(l *Limit) bool { return l.Policy == p })
}

// Outcomes gathers what became of policies over many paths.
type Outcomes struct {
	Applied       map[*Policy]bool
	Displacements []*Displacement
	byRivals      map[[2]*Policy]*Displacement
	Guarded       [][2]*Policy // the first's top-level when guards the second's limits
	// Overlaps holds, for a token limit, another that applies to every request that it does on some path.
	Overlaps map[*Limit]*Limit
}

// A Displacement is one policy giving way to another, on at least one path.
type Displacement struct {
	Loser, Winner *Policy
	limits        []string // those that it lost
	Whole         bool     // nothing of it was left
}

// NewOutcomes returns the outcomes of no path.
func NewOutcomes() *Outcomes {
	return &Outcomes{
		Applied: map[*Policy]bool{}, byRivals: map[[2]*Policy]*Displacement{},
		Overlaps: map[*Limit]*Limit{},
	}
}

// Add takes in what became of the policies on one path.
func (o *Outcomes) Add(e Effective) {
	o.addOverlaps(e.Limits)
	for _, l := range e.Limits {
		o.Applied[l.Policy] = true
		pair := [2]*Policy{e.Guard, l.Policy}
		if e.Guard != nil && e.Guard != l.Policy && !slices.Contains(o.Guarded, pair) {
			o.Guarded = append(o.Guarded, pair)
		}
	}
	for _, loss := range e.losses {
		rivals := [2]*Policy{loss.limit.Policy, loss.to}
		d := o.byRivals[rivals]
		if d == nil {
			d = &Displacement{Loser: rivals[0], Winner: rivals[1], Whole: true}
			o.byRivals[rivals], o.Displacements = d, append(o.Displacements, d)
		}
		if !slices.Contains(d.limits, loss.limit.Key) {
			d.limits = append(d.limits, loss.limit.Key)
		}
		d.Whole = d.Whole && !e.drawsOn(d.Loser)
	}
}

// String says who displaced whom, where and why, as a clause.
func (d *Displacement) String() string {
	what := d.Loser.String()
	if !d.Whole {
		what = Series(d.limits, "and") + " of " + what
	}
	where, why := d.Winner.Target, "a more specific target wins"
	switch tied := d.Loser.Created.Equal(d.Winner.Created); {
	case d.Loser.Target == d.Winner.Target && d.Earlier() == d.Winner:
		why = "on one target the older override wins" + tieBreak(tied, "first")
	case d.Loser.Target == d.Winner.Target:
		why = "on one target the newer policy wins" + tieBreak(tied, "last")
	case d.Earlier() == d.Winner:
		where, why = d.Loser.Target, "overrides on "+d.Winner.Target.String()+" win"
	}
	return fmt.Sprintf("%s displaces %s on %s (%s)", d.Winner.ID(), what, where, why)
}

func tieBreak(tied bool, position string) string {
	if !tied {
		return ""
	}
	return ", or at equal ages the " + position + " by name"
}

func (t Target) depth() int {
	depth := min(1, len(t.Section))
	if t.Kind != GatewayKind {
		depth += 2
	}
	return depth
}

// Earlier returns the one of the two policies whose mode decided between them.
func (d *Displacement) Earlier() *Policy {
	if order := d.Loser.Target.depth() - d.Winner.Target.depth(); order < 0 || order == 0 &&
		compareAge(d.Loser, d.Winner) < 0 {
		return d.Loser
	}
	return d.Winner
}

// addOverlaps goes only by predicates that are spelled alike, so it finds no overlap that is not there.
func (o *Outcomes) addOverlaps(limits []*Limit) {
	if len(limits) == 0 || !limits[0].CountsTokens() {
		return
	}
	// A limit that covers another has no predicate, or starts with one of the other's.
	byFirstPredicate := map[*expr.Expression][]*Limit{}
	for _, l := range limits {
		var first *expr.Expression
		if len(l.When) > 0 {
			first = l.When[0]
		}
		if len(l.Rates) > 0 {
			byFirstPredicate[first] = append(byFirstPredicate[first], l)
		}
	}
	for _, l := range limits {
		covers := func(other *Limit) bool {
			lacks := func(e *expr.Expression) bool { return !slices.Contains(l.When, e) }
			return other != l && o.Overlaps[other] != l && !slices.ContainsFunc(other.When, lacks)
		}
		for _, first := range append([]*expr.Expression{nil}, l.When...) {
			i := slices.IndexFunc(byFirstPredicate[first], covers)
			if i >= 0 && len(l.Rates) > 0 && o.Overlaps[l] == nil {
				o.Overlaps[l] = byFirstPredicate[first][i]
			}
		}
	}
}
