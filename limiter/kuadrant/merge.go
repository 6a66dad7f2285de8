package kuadrant

import (
	"fmt"
	"slices"

	"github.com/ratelab/ratelab/internal/diag"
)

// An effective policy is what one kind's policies on a path come to.
type effective struct {
	limits []*limit
	guard  *policy // whose top-level when guards all the limits, if any does
	losses []loss
}

// A loss is a limit that another policy displaced.
type loss struct {
	limit *limit
	to    *policy
}

// merge starts from the most specific policy and folds in the earlier ones, whose mode decides each step.
func merge(policies []*policy) effective {
	var e effective
	for _, p := range slices.Backward(policies) {
		switch {
		case len(e.limits) == 0:
		case !p.merges && p.overrides:
			e.lose(p, e.limits...)
			e.limits, e.guard = nil, nil
		case !p.merges:
			e.lose(e.limits[0].policy, p.limits...)
			continue
		}
		if len(p.when) > 0 && (e.guard == nil || p.overrides) {
			e.guard = p
		}
		rivals := e.limits
		for _, l := range p.limits {
			switch i := slices.IndexFunc(rivals, func(rival *limit) bool { return rival.key == l.key }); {
			case i < 0:
				e.limits = append(e.limits, l)
			case p.overrides:
				e.lose(p, e.limits[i])
				e.limits[i] = l
			default:
				e.lose(e.limits[i].policy, l)
			}
		}
	}
	return e
}

func (e *effective) lose(to *policy, limits ...*limit) {
	for _, l := range limits {
		e.losses = append(e.losses, loss{l, to})
	}
}

func (e *effective) draws(p *policy) bool {
	return e.guard == p || slices.ContainsFunc(e.limits, func(l *limit) bool { return l.policy == p })
}

// outcomes gathers what became of policies over many paths.
type outcomes struct {
	applied  map[*policy]bool
	defeats  []*defeat
	byRivals map[[2]*policy]*defeat
	guarded  [][2]*policy // the first's top-level when guards the second's limits
}

// A defeat is one policy giving way to another, on at least one path.
type defeat struct {
	loser, winner *policy
	limits        []string // those that it lost
	whole         bool     // nothing of it was left
}

func newOutcomes() *outcomes {
	return &outcomes{applied: map[*policy]bool{}, byRivals: map[[2]*policy]*defeat{}}
}

func (o *outcomes) add(e effective) {
	for _, l := range e.limits {
		o.applied[l.policy] = true
		if pair := [2]*policy{e.guard, l.policy}; e.guard != nil && e.guard != l.policy && !slices.Contains(o.guarded, pair) {
			o.guarded = append(o.guarded, pair)
		}
	}
	for _, loss := range e.losses {
		rivals := [2]*policy{loss.limit.policy, loss.to}
		d := o.byRivals[rivals]
		if d == nil {
			d = &defeat{loser: rivals[0], winner: rivals[1], whole: true}
			o.byRivals[rivals], o.defeats = d, append(o.defeats, d)
		}
		if !slices.Contains(d.limits, loss.limit.key) {
			d.limits = append(d.limits, loss.limit.key)
		}
		d.whole = d.whole && !e.draws(d.loser)
	}
}

// String says who displaced whom, where and why, as a clause.
func (d *defeat) String() string {
	what := d.loser.String()
	if !d.whole {
		what = series(d.limits, "and") + " of " + what
	}
	where, why := d.winner.target, "a more specific target wins"
	switch tied := d.loser.created.Equal(d.winner.created); {
	case d.loser.target == d.winner.target && d.earlier() == d.winner:
		why = "on one target the older override wins" + tieBreak(tied, "first")
	case d.loser.target == d.winner.target:
		why = "on one target the newer policy wins" + tieBreak(tied, "last")
	case d.earlier() == d.winner:
		where, why = d.loser.target, "overrides on "+d.winner.target.String()+" win"
	}
	return fmt.Sprintf("%s displaces %s on %s (%s)", d.winner.id(), what, where, why)
}

func tieBreak(tied bool, position string) string {
	if !tied {
		return ""
	}
	return ", or at equal ages the " + position + " by name"
}

func (t target) depth() int {
	depth := min(1, len(t.section))
	if t.kind != gatewayKind {
		depth += 2
	}
	return depth
}

func (r *reader) checkMerging(o *outcomes) {
	reported := map[*policy]bool{}
	for _, d := range o.defeats {
		if !d.whole || reported[d.loser] {
			continue
		}
		reported[d.loser] = true
		message, fix := d.String(), "remove one of the two, or combine their limits in one policy"
		if o.applied[d.loser] {
			message += "; it still applies elsewhere"
		} else {
			message += ", so none of its limits applies"
		}
		if first := d.earlier(); !first.merges {
			fix = fmt.Sprintf("to apply both, put the limits of %s under %s with `strategy: merge`", first.id(), map[bool]string{false: "defaults", true: "overrides"}[first.overrides])
		}
		r.report(diag.Warning, d.loser.place, ruleDisplaced, message, fix)
	}
	for _, pair := range o.guarded {
		r.report(diag.Warning, pair[0].whenAt, ruleMergedWhen,
			fmt.Sprintf("after merging, this when also guards the limits of %s, in place of any top-level when of its own", pair[1]),
			"move these predicates into each limit's own when")
	}
}

// earlier returns the policy whose mode decided the defeat.
func (d *defeat) earlier() *policy {
	if order := d.loser.target.depth() - d.winner.target.depth(); order < 0 || order == 0 && compareAge(d.loser, d.winner) < 0 {
		return d.loser
	}
	return d.winner
}
